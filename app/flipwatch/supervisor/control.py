"""Take commands and the agents' hooks over two sockets that only the user can reach."""

import asyncio
import re
import shutil
import socket
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from pathlib import Path

import msgspec
import psutil

from flipwatch.agents.hooks import Answer, Counts, HookMessage
from flipwatch.agents.launcher import Launcher
from flipwatch.agents.launchers import agent_named
from flipwatch.model.commands import AnyCommand, Command, Reply
from flipwatch.model.errors import UserError
from flipwatch.runs.store import StoredRun
from flipwatch.supervisor.debug_log import report_failure
from flipwatch.system.sockets import peer_pid

AnswerHook = Callable[[Launcher, HookMessage[Counts], int], Awaitable[Answer]]

_MAX_MESSAGE_BYTES = 8 << 20
_REQUEST = re.compile(rb"POST /([\w-]+) .*?\ncontent-length: *(\d{1,9})\r", re.IGNORECASE | re.DOTALL)
_HUNG_UP = (OSError, EOFError, psutil.Error, asyncio.CancelledError)


class Sockets:
    """A socket's path may be about 100 bytes long, so they live in /tmp and the run's folder has a link."""

    def __init__(self, run: StoredRun) -> None:
        self._link = run.socket_link
        self._folder = Path(tempfile.mkdtemp(prefix="flipwatch-", dir="/tmp"))
        self.gate_path = self._folder / "gate.sock"
        self._control, self._gate = _listen(self._folder / "control.sock"), _listen(self.gate_path)
        self._link.symlink_to(self._folder / "control.sock")
        self._servers: list[asyncio.Server] = []

    async def serve(self, ask: Callable[[Command], Awaitable[Reply]], answer_hook: AnswerHook) -> None:
        async def on_command(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with closing(writer), suppress(ValueError, RecursionError, *_HUNG_UP):
                command = msgspec.json.decode(await reader.readline(), type=AnyCommand)
                writer.write(msgspec.json.encode(await ask(command)))

        async def on_hook(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with closing(writer), suppress(asyncio.LimitOverrunError, *_HUNG_UP):
                body = msgspec.json.encode(
                    await _relay(reader, peer_pid(writer.get_extra_info("socket")), answer_hook)
                )
                writer.write(
                    b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: %d\r\n\r\n%b"
                    % (len(body), body)
                )

        for listener, handler in ((self._control, on_command), (self._gate, on_hook)):
            self._servers.append(
                await asyncio.start_unix_server(handler, sock=listener, limit=_MAX_MESSAGE_BYTES)
            )

    def let_go(self) -> None:
        """For the viewer, once the supervisor has been forked off."""
        self._control.close()
        self._gate.close()

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        for server in self._servers:
            server.close()
        with suppress(OSError):
            self._link.unlink()


def _listen(path: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    path.chmod(0o600)
    listener.listen()
    return listener


async def _relay(reader: asyncio.StreamReader, sender: int, answer_hook: AnswerHook) -> object:
    """The shims speak HTTP, because Claude Code's can speak nothing else."""
    if not (request := _REQUEST.match(await reader.readuntil(b"\r\n\r\n"))):
        raise EOFError
    try:
        launcher = agent_named(request[1].decode())
        message = launcher.read_hook(await reader.readexactly(int(request[2])))
    except (ValueError, TypeError, UserError):  # a release that we do not understand is left to the signals
        report_failure("reading a hook's message")
        return {}
    answer, hang_up = (
        asyncio.ensure_future(answer_hook(launcher, message, sender)),
        asyncio.ensure_future(reader.read()),
    )
    try:
        await asyncio.wait([answer, hang_up], return_when=asyncio.FIRST_COMPLETED)
    finally:
        hang_up.cancel()
        answer.cancel()  # a call whose agent has stopped waiting must not count as started
    return launcher.spell_answer(await answer, message)
