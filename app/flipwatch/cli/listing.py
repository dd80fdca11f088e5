"""List stored runs and sessions, let the user pick one, and delete old runs."""

import os
import shutil
import time
from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path

import click
import msgspec

from flipwatch.cli.terminal import say, show
from flipwatch.model.errors import UserError
from flipwatch.model.text import encodable, one_line
from flipwatch.model.units import counted, format_duration, format_size
from flipwatch.pricing.prices import ModelSettings
from flipwatch.reports.wording import short_cost
from flipwatch.runs.catalog import Entry, entries, summaries, summarise
from flipwatch.runs.feed import open_replay
from flipwatch.runs.names import unread_stores
from flipwatch.runs.store import stored_runs
from flipwatch.settings.files import settings_for
from flipwatch.settings.schema import Settings

_NOTHING_YET = 'No runs or sessions yet. Try `flipwatch demo`, or `flipwatch run -- claude -p "your task"`.'
_COLUMNS = "{:<8} {:<11} {:<11} {:>6} {:>6} {:>7} {:>7} {:>6} "
_HEADINGS = ("ID", "STATE", "AGENT", "AGE", "TOKENS", "COST", "CONTEXT", "ALERTS")
_NARROWEST_FOLDER = 10


def browse() -> int:
    """Let the user pick a run or a session, and open it."""
    if not os.isatty(1):
        print_table()
        return 0
    from flipwatch import tui
    from flipwatch.cli.attaching import attach

    _name_unread_stores()
    models = _own_prices()
    entry = tui.pick(partial(summarise, models=models))
    if entry and entry.live:
        return attach(entry.source, None, Settings())
    if entry:
        show(open_replay(entry.source, models))
    return 0


def _own_prices() -> Mapping[str, ModelSettings]:
    try:
        return settings_for("review", Settings(), Path.cwd()).models
    except UserError as error:
        say(f"using list prices, because of {error}")
        return {}


def _name_unread_stores() -> None:
    for sentence in unread_stores():
        say(one_line(sentence, 1000))


def print_json() -> None:
    _name_unread_stores()
    rows = list(map(_facts, summaries(entries(), _own_prices())))
    click.echo(msgspec.json.format(msgspec.json.encode(rows)))


def _facts(entry: Entry) -> dict[str, object]:
    names = [field.name for field in fields(entry) if field.name not in ("source", "summarised")]
    return {name: getattr(entry, name) for name in names} | {"path": encodable(str(entry.path))}


def print_table() -> None:
    _name_unread_stores()
    if not (found := entries()):
        click.echo(_NOTHING_YET)
        return
    click.echo(_COLUMNS.format(*_HEADINGS) + "FOLDER")
    for entry in summaries(found, _own_prices()):
        row = _COLUMNS.format(
            one_line(entry.short_id),
            "session" if entry.outcome == "unknown" and entry.kind == "session" else entry.outcome,
            one_line(entry.agent, 11),
            " ".join(format_duration(max(0, time.time() - entry.modified)).split()[:2]),
            "?" if entry.equivalent is None else format_size(entry.equivalent),
            short_cost(entry.cost_usd, entry.known_cost_usd, "?"),
            "?" if entry.context is None else format_size(entry.context),
            entry.alerts or "",
        )
        place = one_line(entry.problem or entry.folder, 1000)
        room = max(shutil.get_terminal_size().columns - len(row), _NARROWEST_FOLDER)
        click.echo(row + (f"…{place[1 - room :]}" if os.isatty(1) and len(place) > room else place))


def prune(older_than: float | None, yes: bool) -> None:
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
