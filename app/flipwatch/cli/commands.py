"""Every command's arguments and help. Each imports its work when it runs, so that none pays for another."""

from pathlib import Path
from typing import Literal, get_args

import click

from flipwatch.cli.options import with_flags
from flipwatch.model import commands
from flipwatch.model.text import encodable, plain
from flipwatch.model.units import parse_duration
from flipwatch.settings.schema import Settings

_Format = Literal["text", "json", "csv", "html"]
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
_SOURCE = click.argument("source", type=click.Path())
_FILE = click.Path(dir_okay=False, path_type=Path)
EXAMPLES = """\b
Examples:
  flipwatch demo
  flipwatch run --budget-tokens 2M -- claude -p "fix the race"
  flipwatch watch
  flipwatch replay last
"""


@click.group(
    invoke_without_command=True, epilog=EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="flipwatch", prog_name="flipwatch")
@click.pass_context
def flipwatch(context: click.Context) -> int | None:
    """Supervise long coding-agent runs. With no command, list runs and sessions."""
    if context.invoked_subcommand:
        return None
    from flipwatch.cli import listing

    return listing.browse()


@flipwatch.command(context_settings={"allow_interspersed_args": False})
@with_flags("limit", "launch", "output")
@click.option("--cwd", type=_FOLDER, default=".", metavar="DIR", help="The working tree.")
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def run(command: tuple[str, ...], cwd: Path, flags: Settings) -> int:
    """Start an agent and supervise it.

    \b
    Examples:
      flipwatch run --budget-tokens 2M -- claude -p "fix the race"
      flipwatch run --rotate-at auto --budget-usd 20 -- codex exec "port the parser"
      flipwatch run --headless --task-file task.md --agent-cmd "./agent.sh {task}"
      flipwatch run --interactive -- claude

    \b
    Exit status: 0 finished, 1 the agent failed, 2 bad usage, 11 a limit,
    12 oscillation or the edit limit, 13 killed by the user.
    """
    from flipwatch.cli.launching import launch

    return launch(command, cwd, flags)


@flipwatch.command()
@click.argument("source", required=False, type=click.Path())
@click.option("--pid", type=int, help="The agent's process.")
@with_flags("limit", "output")
def watch(source: str | None, pid: int | None, flags: Settings) -> int:
    """Attach to a running agent or run.

    With no SOURCE, this folder's. It only observes unless a limit is given.

    \b
    Examples:
      flipwatch watch
      flipwatch watch last
      flipwatch watch --pid 4242 --budget-tokens 500k
    """
    from flipwatch.cli.attaching import attach

    return attach(source, pid, flags)


@flipwatch.command()
@click.option("--headless", is_flag=True, default=None, help="No screen: progress goes to stderr.")
def demo(headless: bool | None) -> int:
    """Supervise a scripted agent; no account is needed.

    It really edits a throwaway repository, and it obeys k, p and r.
    """
    from flipwatch import demo
    from flipwatch.cli.launching import launch

    with demo.repository() as folder:
        return launch(demo.COMMAND, folder, Settings(**demo.FLAGS, headless=headless))


@flipwatch.command()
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


@flipwatch.command()
@_SOURCE
@click.option("--format", type=click.Choice(get_args(_Format)), default="text", show_default=True)
@click.option("-o", "--output", type=_FILE, help="Write there instead of to stdout.")
@click.option("--with-content", is_flag=True, help="Include prompts, output and file content.")
@click.option("--check", is_flag=True, help="Exit as `run` would have.")
@with_flags("limit")
def report(
    source: str,
    format: _Format,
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


@flipwatch.command()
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


def _complete_run(_context: click.Context, _parameter: click.Parameter, incomplete: str) -> list[str]:
    from flipwatch.runs.store import stored_runs

    return [name for name in ("last", *(run.id for run in stored_runs())) if name.startswith(incomplete)]


_RUN = click.argument("run", shell_complete=_complete_run)
_EPILOG = "RUN is a run's id, a prefix of one, or `last`: this folder's newest run."


@flipwatch.command(epilog=_EPILOG)
@_RUN
def kill(run: str) -> None:
    """Stop a run's agent and all that it started."""
    _send(run, commands.Kill())


@flipwatch.command(epilog=_EPILOG)
@_RUN
@click.option("--yes", is_flag=True, help="Pause even an attached agent that will then need `fg`.")
def pause(run: str, yes: bool) -> None:
    """Hold a run's agent until it is resumed."""
    _send(run, commands.Pause(caution_seen=yes))


@flipwatch.command(epilog=_EPILOG)
@_RUN
def resume(run: str) -> None:
    """Let a paused agent go on."""
    _send(run, commands.Resume())


@flipwatch.command(epilog=_EPILOG)
@_RUN
def rotate(run: str) -> None:
    """Move a run's agent to a fresh context, with a handoff."""
    _send(run, commands.Rotate())


@flipwatch.command(epilog=_EPILOG)
@_RUN
@click.argument("text", nargs=-1, required=True)
def say(run: str, text: tuple[str, ...]) -> None:
    """Put a message before a run's model, without a restart."""
    _send(run, commands.Say(encodable(" ".join(text))))


@flipwatch.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
def ls(as_json: bool) -> None:
    """List runs and agents' sessions, live ones first."""
    from flipwatch.cli import listing

    listing.print_json() if as_json else listing.print_table()


@flipwatch.command()
@click.option("--older-than", type=parse_duration, metavar="TIME", help="Only runs this old, such as 30d.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def prune(older_than: float | None, yes: bool) -> None:
    """Delete ended runs, after showing them and asking.

    Live runs and the agents' own logs are never touched.
    """
    from flipwatch.cli import listing

    listing.prune(older_than, yes)


def _send(name: str, command: commands.Command) -> None:
    from flipwatch.runs.live_run import send_to

    click.echo(plain(send_to(name, command)))
