"""Put an agent's terminal back in order after we have frozen or killed it."""

import os
import termios
from contextlib import suppress
from typing import Any, BinaryIO, Self

import psutil

# Mouse, focus and paste reports off; keyboard protocols off; main screen; cursor shown; plain colours.
_RESET = (
    b"\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[?2026l"
    b"\x1b[<u\x1b[>4m\x1b[?1047l\x1b[?25h\x1b[0m\r\n\x1b[J"
)


class Terminal:
    """A terminal's modes as they are now. It may be closed at any time."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._modes: list[Any] = []
        with suppress(OSError, termios.error), self._open() as terminal:
            self._modes = termios.tcgetattr(terminal)

    @classmethod
    def of(cls, process: psutil.Process) -> Self | None:
        with suppress(psutil.Error):
            return cls(path) if (path := process.terminal()) else None
        return None

    def restore_modes(self) -> None:
        """This also drops unread keys, so that a half-typed prompt does not reach the shell as a command."""
        with suppress(OSError, termios.error), self._open() as terminal:
            if self._modes:
                termios.tcsetattr(terminal, termios.TCSAFLUSH, self._modes)

    def reset_screen(self) -> None:
        with suppress(OSError), self._open() as terminal:
            terminal.write(_RESET)

    def _open(self) -> BinaryIO:
        return os.fdopen(os.open(self._path, os.O_WRONLY | os.O_NOCTTY), "wb", buffering=0)


class ShellJob:
    """An agent that is a shell's foreground job. Freezing it hands its terminal to that shell, until `fg`."""

    CAUTION = (
        "Pausing hands the agent's terminal back to your shell, where whatever you type runs as a command."
        " To resume, run `fg` there."
    )

    terminal: Terminal | None = None
    """As it was before the first freeze."""

    @classmethod
    def of(cls, process: psutil.Process) -> Self | None:
        """A shell notices only its own children stopping, and puts those in a group apart from its own."""
        with suppress(psutil.Error, OSError):
            pid, parent = process.pid, process.ppid()
            shares_session = process.terminal() and os.getsid(pid) == os.getsid(parent)
            if shares_session and os.getpgid(pid) != os.getpgid(parent):
                return cls()
        return None

    def restore_terminal(self) -> None:
        """The shell has set its own modes meanwhile, and the agent does not know that it was away."""
        if self.terminal:
            self.terminal.restore_modes()
