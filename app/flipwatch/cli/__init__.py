"""The command line. Each command imports what it needs when it runs, so that none pays for another."""

import atexit
import gc
import os
import sys

import click

from flipwatch.cli import control, live, postmortem, runs
from flipwatch.model.errors import UserError
from flipwatch.model.text import one_line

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


for command in (
    *(live.run, live.watch, live.demo),
    *(postmortem.replay, postmortem.report, postmortem.simulate),
    *(control.kill, control.pause, control.resume, control.rotate),
    *(runs.ls, runs.prune),
):
    flipwatch.add_command(command)


def main() -> None:
    gc.set_threshold(50_000)  # imports and folds make many objects and few cycles
    atexit.register(gc.freeze)  # nor need the exit look for any
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)  # a closed stdin, stdout or stderr must not become one of our files
    os.close(spare)
    try:
        sys.exit(flipwatch.main(prog_name="flipwatch", standalone_mode=False))
    except (UserError, OSError, click.ClickException) as error:
        message = error.format_message() if isinstance(error, click.ClickException) else str(error)
        click.echo(f"flipwatch: {one_line(message, 1000)}", err=True)
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
