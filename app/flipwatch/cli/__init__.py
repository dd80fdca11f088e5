"""The command line."""

import atexit
import gc
import os
import sys

import click

from flipwatch.cli.commands import flipwatch
from flipwatch.model.errors import UserError
from flipwatch.model.text import one_line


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
