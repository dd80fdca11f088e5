"""Take commands over a socket that only the user can reach."""

import asyncio
import socket
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from flipwatch.model.commands import AnyCommand, Command, Reply
from flipwatch.runs.store import StoredRun

_MAX_MESSAGE_BYTES = 8 << 20


class ControlSocket:
    """A socket's path may be about 100 bytes long, so it lives in /tmp and the run's folder links to it."""

    def __init__(self, run: StoredRun) -> None:
        self._link = run.socket_link
        self._path = Path(tempfile.mkdtemp(prefix="flipwatch-", dir="/tmp")) / "control.sock"
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(str(self._path))
        self._path.chmod(0o600)
        self._socket.listen()
        self._link.symlink_to(self._path)
        self._server: asyncio.Server | None = None

    async def serve(self, ask: Callable[[Command], Awaitable[Reply]]) -> None:
        async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with closing(writer), suppress(OSError, ValueError, RecursionError, asyncio.CancelledError):
                command = msgspec.json.decode(await reader.readline(), type=AnyCommand)
                writer.write(msgspec.json.encode(await ask(command)))

        self._server = await asyncio.start_unix_server(answer, sock=self._socket, limit=_MAX_MESSAGE_BYTES)

    def let_go(self) -> None:
        """For the viewer, once the supervisor has been forked off."""
        self._socket.close()

    def close(self) -> None:
        (self._server or self._socket).close()
        with suppress(OSError):
            self._link.unlink()
            self._path.unlink(missing_ok=True)
            self._path.parent.rmdir()
