"""The commands that read a run afterwards: replay, report and simulate."""

from pathlib import Path
from typing import Literal

import click

from flipwatch.cli.options import with_flags
from flipwatch.settings.schema import Settings

_SOURCE = click.argument("source", type=click.Path())
_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@_SOURCE
@with_flags("limit")
def replay(source: str, flags: Settings) -> None:
    """Scrub through a run in the same screen.

    SOURCE is a run's id, `last`, a journal or an agent's own log. Limits are a what-if.

    \b
    Examples:
      flipwatch replay last
      flipwatch replay session.jsonl --budget-tokens 1M
    """
    from flipwatch.cli import reviewing, terminal

    terminal.show(reviewing.open_source(source, flags), flags.limit_changes)


@click.command()
@_SOURCE
@click.option(
    "--format", type=click.Choice(["text", "json", "csv", "html"]), default="text", show_default=True
)
@click.option("-o", "--output", type=_FILE, help="Write there instead of to stdout.")
@click.option("--with-content", is_flag=True, help="Include prompts, output and file content.")
@click.option("--check", is_flag=True, help="Exit as `run` would have.")
@with_flags("limit")
def report(
    source: str,
    format: Literal["text", "json", "csv", "html"],
    output: Path | None,
    with_content: bool,
    check: bool,
    flags: Settings,
) -> int:
    """Print a post-mortem.

    SOURCE is a run's id, `last`, a journal or an agent's own log. Limits are a what-if.

    \b
    Examples:
      flipwatch report last
      flipwatch report last --format html -o run.html
      flipwatch report session.jsonl --check --budget-tokens 150k
    """
    from flipwatch.cli import reviewing

    state = reviewing.report(source, format, output, with_content, flags)
    return reviewing.exit_status(state) if check else 0


@click.command()
@_SOURCE
@with_flags("rotate_at", "cache_weight", rotate_at="The threshold to try.  [default: the best one found]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table and a plot.")
@click.option("--csv", type=_FILE, help="Also write each call's actual and simulated cost there.")
def simulate(source: str, as_json: bool, csv: Path | None, flags: Settings) -> None:
    """Show what rotation would have saved.

    \b
    Examples:
      flipwatch simulate last
      flipwatch simulate session.jsonl --rotate-at 120k --json
    """
    from flipwatch.cli import reviewing

    reviewing.simulate(source, as_json, csv, flags)
