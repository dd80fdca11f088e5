"""The commands that read a run afterwards: replay, report and simulate."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from flipwatch.cli.options import LIMITS, settings_options
from flipwatch.model.errors import UserError
from flipwatch.settings.config import configured, given, limits_from

if TYPE_CHECKING:
    from flipwatch.analysis.state import RunState
    from flipwatch.model.limits import Limits
    from flipwatch.runs.feed import Feed

_SOURCE = click.argument("source", type=click.Path())
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@_SOURCE
@settings_options(LIMITS)
def replay(source: str, **flags: Any) -> None:
    """Scrub through a run in the same screen.

    SOURCE is a run's id, `last`, a journal or an agent's own log. Limits are a what-if.

    \b
    Examples:
      flipwatch replay last
      flipwatch replay session.jsonl --budget-tokens 1M
    """
    from flipwatch.cli.terminal import show

    show(_open(source), _what_if(flags))


@click.command()
@_SOURCE
@click.option(
    "--format", type=click.Choice(["text", "json", "csv", "html"]), default="text", show_default=True
)
@click.option("-o", "--output", type=_FILE, help="Write there instead of to stdout.")
@click.option("--with-content", is_flag=True, help="Include prompts, output and file content.")
@click.option("--check", is_flag=True, help="Exit as `run` would have.")
@settings_options(LIMITS)
def report(
    source: str,
    format: Literal["text", "json", "csv", "html"],
    output: Path | None,
    with_content: bool,
    check: bool,
    **flags: Any,
) -> int:
    """Print a post-mortem.

    SOURCE is a run's id, `last`, a journal or an agent's own log. Limits are a what-if.

    \b
    Examples:
      flipwatch report last
      flipwatch report last --format html -o run.html
      flipwatch report session.jsonl --check --budget-tokens 150k
    """
    from flipwatch import reports
    from flipwatch.analysis.state import RunState

    _protect(source, output)
    stream = _open(source).read(final=True)
    events = list(stream) if format == "html" and with_content else []
    state = RunState(_what_if(flags)).apply_all(events or stream)
    _write(reports.render(state, format, with_content=with_content, width=_width(), events=events), output)
    return _status_of_check(state) if check else 0


@click.command()
@_SOURCE
@settings_options({"--rotate-at SIZE|auto": "The threshold to try.  [default: the best one found]"})
@settings_options({"--cache-weight X": LIMITS["--cache-weight X"]})
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table and a plot.")
@click.option("--csv", type=_FILE, help="Also write each call's actual and simulated cost there.")
def simulate(source: str, as_json: bool, csv: Path | None, **flags: Any) -> None:
    """Show what rotation would have saved.

    \b
    Examples:
      flipwatch simulate last
      flipwatch simulate session.jsonl --rotate-at 120k --json
    """
    from flipwatch.analysis.state import RunState
    from flipwatch.reports import simulation

    _protect(source, csv)
    what_if = _what_if(flags)
    state = RunState(what_if).apply_all(_open(source).read(final=True))
    threshold = what_if.rotate_at if what_if else None
    if csv:
        _write(simulation.render(state, threshold, "csv"), csv)
    _write(simulation.render(state, threshold, "json" if as_json else "text", _width()), None)


def _open(source: str) -> Feed:
    from flipwatch.runs.opening import open_replay

    return open_replay(source, configured({}, Path.cwd())[0]["models"])


def _what_if(flags: dict[str, Any]) -> Limits | None:
    return limits_from(values) if (values := given(flags)) else None


def _status_of_check(state: RunState) -> int:
    from flipwatch.reports.narration import EXIT_STATUS

    if not state.what_if:
        return EXIT_STATUS.get(state.outcome, 0)
    if state.first_stop:
        return EXIT_STATUS[state.first_stop.outcome]
    if state.limits.budget_usd and state.spend.dollars is None:
        raise UserError("cannot check --budget-usd: the run's price is unknown; set it in flipwatch.toml")
    if state.limits.max_time and state.elapsed is None:
        raise UserError("cannot check --max-time: the log has no times")
    was_stopped_by_its_own_limits = state.outcome in ("limit", "oscillation")
    return 0 if was_stopped_by_its_own_limits else EXIT_STATUS.get(state.outcome, 0)


def _protect(source: str, output: Path | None) -> None:
    from flipwatch.cli.outputs import check_outputs

    check_outputs([output], [Path(source), Path(source, "journal.jsonl")], Path.cwd())


def _width() -> int:
    return min(shutil.get_terminal_size((100, 24)).columns, 120)


def _write(text: str, output: Path | None) -> None:
    text = text if text.endswith("\n") else text + "\n"
    if not output:
        click.echo(text.encode(), nl=False)
        return
    try:
        output.write_bytes(text.encode())
    except OSError as error:
        raise UserError(f"cannot write {output}: {error.strerror}") from error
