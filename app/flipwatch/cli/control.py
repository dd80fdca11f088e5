"""The commands that steer a live run from another terminal or a script."""

import time

import click

from flipwatch.model import commands
from flipwatch.model.errors import UserError
from flipwatch.model.text import plain


def _complete_run(_context: click.Context, _parameter: click.Parameter, incomplete: str) -> list[str]:
    from flipwatch.runs.store import stored_runs

    return [name for name in ("last", *(run.id for run in stored_runs())) if name.startswith(incomplete)]


_RUN = click.argument("run", shell_complete=_complete_run)
_EPILOG = "RUN is a run's id, a prefix of one, or `last`: this folder's newest run."
_END_WAIT_SECONDS = 15


@click.command(epilog=_EPILOG)
@_RUN
def kill(run: str) -> None:
    """Stop a run's agent and all that it started."""
    _send(run, commands.Kill())


@click.command(epilog=_EPILOG)
@_RUN
@click.option("--yes", is_flag=True, help="Pause even an attached agent that will then need `fg`.")
def pause(run: str, yes: bool) -> None:
    """Freeze a run's agent."""
    _send(run, commands.Pause(caution_seen=yes))


@click.command(epilog=_EPILOG)
@_RUN
def resume(run: str) -> None:
    """Let a paused agent go on."""
    _send(run, commands.Resume())


@click.command(epilog=_EPILOG)
@_RUN
def rotate(run: str) -> None:
    """Move a run's agent to a fresh context, with a handoff."""
    _send(run, commands.Rotate())


def _send(name: str, command: commands.Command) -> None:
    from flipwatch.runs.live_run import send
    from flipwatch.runs.store import find_run

    if not (run := find_run(name)):
        raise UserError(f"there is no run {name}; `flipwatch ls` lists them")
    reply = send(run, command)
    deadline = time.monotonic() + _END_WAIT_SECONDS
    while reply.ok and isinstance(command, commands.Kill) and run.is_live() and time.monotonic() < deadline:
        time.sleep(0.02)  # so that a script finds the journal and the report complete
    if not reply.ok:
        raise UserError(reply.text)
    click.echo(plain(reply.text))
