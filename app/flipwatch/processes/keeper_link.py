"""The supervisor's end of its line to a keeper."""

import socket
import subprocess
import sys
from contextlib import suppress
from typing import Any

from flipwatch.processes import keeper


class KeeperLink:
    def __init__(self, job: str, *arguments: str, **popen_options: Any) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", keeper.__name__, job, str(theirs.fileno()), *arguments]
            self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()], **popen_options)
        self._lines = self._socket.makefile("rb")

    def receive(self) -> int | None:
        """Wait for the keeper's next number. None if the keeper has gone."""
        with suppress(OSError, ValueError):
            return int(self._lines.readline())
        return None

    def release(self) -> None:
        with suppress(OSError):
            self._socket.sendall(keeper.RELEASE)
        self.process.wait()
        self._lines.close()
        self._socket.close()
