"""The commands that supervise: run, watch and demo."""

from pathlib import Path

import click

from flipwatch.cli.options import with_flags
from flipwatch.settings.schema import Settings

_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command(context_settings={"allow_interspersed_args": False})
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


@click.command()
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


@click.command()
@click.option("--headless", is_flag=True, default=None, help="No screen: progress goes to stderr.")
def demo(headless: bool | None) -> int:
    """Supervise a scripted agent; no account is needed.

    It really edits a throwaway repository, and it obeys k, p and r.
    """
    from flipwatch import demo
    from flipwatch.cli.launching import launch

    with demo.repository() as folder:
        return launch(demo.COMMAND, folder, Settings(**demo.FLAGS, headless=headless))
