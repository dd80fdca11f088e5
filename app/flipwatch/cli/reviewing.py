"""Carry out `replay`, `report` and `simulate`."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import click

from flipwatch import reports
from flipwatch.analysis.cost.what_if import first_stop
from flipwatch.analysis.state import RunState
from flipwatch.cli.outputs import check_outputs
from flipwatch.model.errors import UserError
from flipwatch.model.events import Event
from flipwatch.reports import simulation
from flipwatch.reports.narration import EXIT_STATUS
from flipwatch.runs.feed import Feed, open_replay
from flipwatch.settings.files import settings_for
from flipwatch.settings.schema import Settings


def open_source(source: str, flags: Settings) -> Feed:
    return open_replay(source, settings_for("review", flags, Path.cwd()).models)


def report(
    source: str, format: reports.Format, output: Path | None, with_content: bool, flags: Settings
) -> RunState:
    stream = _events(source, output, flags)
    events = list(stream) if format == "html" and with_content else []
    state = RunState(flags.limit_changes).apply_all(events or stream)
    _write(reports.render(state, format, with_content=with_content, width=_width(), events=events), output)
    return state


def simulate(source: str, as_json: bool, csv: Path | None, flags: Settings) -> None:
    state = RunState(flags.limit_changes).apply_all(_events(source, csv, flags))
    threshold = flags.limits.rotate_at
    if csv:
        _write(simulation.render(state, threshold, "csv"), csv)
    _write(simulation.render(state, threshold, "json" if as_json else "text", _width()), None)


def exit_status(state: RunState) -> int:
    """What `run` would have exited with, under the what-if if there is one."""
    if not state.what_if:
        return EXIT_STATUS.get(state.outcome, 0)
    if stop := first_stop(state):
        return EXIT_STATUS[stop.outcome]
    asked = state.what_if.named
    if asked.get("budget_usd") and state.spend.dollars is None:
        raise UserError("cannot check --budget-usd: the run's price is unknown; set it in flipwatch.toml")
    if asked.get("max_time") and state.elapsed is None:
        raise UserError("cannot check --max-time: the log has no times")
    is_lifted = state.outcome in ("limit", "oscillation") and not any(
        alert.stops and alert.outcome == state.outcome for alert in state.alerts
    )
    return 0 if is_lifted else EXIT_STATUS.get(state.outcome, 0)


def _events(source: str, output: Path | None, flags: Settings) -> Iterator[Event]:
    check_outputs([output], [Path(source), Path(source, "journal.jsonl")], Path.cwd())
    return open_source(source, flags).read(final=True)


def _width() -> int:
    return min(shutil.get_terminal_size((100, 24)).columns, 120)


def _write(text: str, output: Path | None) -> None:
    content = (text.removesuffix("\n") + "\n").encode()
    if not output:
        click.echo(content, nl=False)
        return
    try:
        output.write_bytes(content)
    except OSError as error:
        raise UserError(f"cannot write {output}: {error.strerror}") from error
