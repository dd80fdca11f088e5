"""The supervisor's end of its line to a keeper."""

import asyncio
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
        self._socket.setblocking(False)

    async def receive(self) -> int | None:
        """Wait for the keeper's next number. None if the keeper has gone."""
        with suppress(OSError, ValueError):
            return int(await asyncio.get_running_loop().sock_recv(self._socket, keeper.NUMBER_BYTES))
        return None

    def close(self, in_good_order: bool) -> None:
        """Blocks until the keeper has gone."""
        with suppress(OSError):
            if in_good_order:
                self._socket.sendall(keeper.RELEASE)
            self._socket.shutdown(socket.SHUT_WR)
        self.process.wait()
        self._socket.close()
