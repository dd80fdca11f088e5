"""The commands that list and delete stored runs."""

from __future__ import annotations

import os
import shutil
import time
from dataclasses import fields
from typing import TYPE_CHECKING

import click
import msgspec

from flipwatch.model.text import encodable, one_line
from flipwatch.model.units import counted, format_dollars, format_duration, format_size, parse_duration

if TYPE_CHECKING:
    from flipwatch.runs.catalog import Entry

_NOTHING_YET = 'No runs or sessions yet. Try `flipwatch demo`, or `flipwatch run -- claude -p "your task"`.'
_COLUMNS = "{:<8} {:<11} {:<11} {:>6} {:>6} {:>7} {:>7} {:>6} "
_NARROWEST_FOLDER = 10


def browse() -> int:
    """Let the user pick a run or a session, and open it."""
    if not os.isatty(1):
        _print_table()
        return 0
    from flipwatch import tui
    from flipwatch.cli.attaching import attach
    from flipwatch.cli.terminal import show
    from flipwatch.runs.catalog import recording_of

    if not (entry := tui.pick()):
        return 0
    if entry.live:
        return attach(entry.source, None, {})
    show(recording_of(entry))
    return 0


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
def ls(as_json: bool) -> None:
    """List runs and agents' sessions, live ones first."""
    if not as_json:
        _print_table()
        return
    from flipwatch.runs.catalog import entries, summarise

    click.echo(msgspec.json.format(msgspec.json.encode([_facts(summarise(entry)) for entry in entries()])))


def _facts(entry: Entry) -> dict[str, object]:
    names = [field.name for field in fields(entry) if field.name not in ("source", "summarised")]
    return {name: getattr(entry, name) for name in names} | {"path": encodable(str(entry.path))}


def _print_table() -> None:
    from flipwatch.runs.catalog import entries, summarise

    if not (found := entries()):
        click.echo(_NOTHING_YET)
        return
    click.echo(
        _COLUMNS.format("ID", "STATE", "AGENT", "AGE", "TOKENS", "COST", "CONTEXT", "ALERTS") + "FOLDER"
    )
    for entry in map(summarise, found):
        row = _COLUMNS.format(
            one_line(entry.short_id),
            "session" if entry.outcome == "unknown" and entry.kind == "session" else entry.outcome,
            one_line(entry.agent, 11),
            " ".join(format_duration(max(0, time.time() - entry.modified)).split()[:2]),
            "?" if entry.equivalent is None else format_size(entry.equivalent),
            "?" if entry.cost_usd is None else format_dollars(entry.cost_usd),
            "?" if entry.context is None else format_size(entry.context),
            entry.alerts or "",
        )
        place = one_line(entry.problem or entry.folder, 1000)
        room = max(shutil.get_terminal_size().columns - len(row), _NARROWEST_FOLDER)
        click.echo(row + (f"…{place[1 - room :]}" if os.isatty(1) and len(place) > room else place))


@click.command()
@click.option(
    "--older-than",
    type=parse_duration,
    metavar="TIME",
    help="Only runs that ended this long ago, such as 30d.",
)
@click.option("--yes", is_flag=True, help="Do not ask.")
def prune(older_than: float | None, yes: bool) -> None:
    """Delete ended runs, after showing them and asking.

    Live runs and the agents' own logs are never touched.
    """
    from flipwatch.runs.store import stored_runs

    ages = {run: time.time() - run.journal.stat().st_mtime for run in stored_runs() if not run.is_live()}
    doomed = sorted((run for run in ages if ages[run] >= (older_than or 0)), key=ages.__getitem__)
    if not doomed:
        click.echo("There is nothing to delete.")
        return
    for run in doomed:
        size = sum(path.lstat().st_size for path in run.folder.rglob("*"))
        click.echo(
            one_line(f"{run.id}: {format_size(size)}B, {format_duration(ages[run])} old, {run.folder}")
        )
    if not (yes or click.confirm(f"Delete {counted(len(doomed), 'run')}?")):
        click.echo("Nothing was deleted.")
        return
    for run in doomed:
        shutil.rmtree(run.folder)
    click.echo(f"Deleted {counted(len(doomed), 'run')}.")
