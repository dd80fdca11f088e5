"""The two ways in which a command talks to the user: a line on stderr, or the screen."""

import os
from contextlib import suppress

from flipwatch.analysis.state import RunState
from flipwatch.model.errors import UserError
from flipwatch.model.limits import LimitChanges
from flipwatch.model.text import plain
from flipwatch.runs.feed import Feed


def say(line: str) -> None:
    with suppress(OSError):  # a closed stderr must not change the exit status
        os.write(2, f"flipwatch: {plain(line)}\n".encode())


def show(feed: Feed, what_if: LimitChanges | None = None) -> RunState:
    if not os.isatty(1):
        raise UserError("the screen needs a terminal; `flipwatch report` works without one")
    if not os.isatty(0):  # it was the agent's
        os.dup2(os.open(os.ttyname(1), os.O_RDWR), 0)
    from flipwatch import tui

    return tui.view(feed, what_if)
