"""Start an agent under a keeper, with its output led to us."""

import asyncio
import errno
import os
import pty
import socket
import subprocess
import sys
import termios
import time
import tty
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from flipwatch.model.errors import UserError
from flipwatch.processes import keeper
from flipwatch.processes.pipe import LAST_OUTPUT_SECONDS, Pipe, Relay
from flipwatch.processes.process_tree import ProcessTree

# A program that finds a terminal flushes each line, but must not page or paint.
_PLAIN_TERMINAL = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_PAGER": "cat"}
_TERMINAL_SIZE = (50, 200)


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


@dataclass(frozen=True)
class Wiring:
    keeps_terminal: bool
    stdin: Path | None
    """None for our own."""
    line_buffered: bool
    stdout: Relay | None = None
    stderr: Relay | None = None


class AgentProcess:
    def __init__(self, cwd: Path, variables: Mapping[str, str], on_news: Callable[[], None]) -> None:
        """`on_news` is called when it prints, and when it ends."""
        self._cwd, self._on_news = cwd, on_news
        self.environment = {**os.environ, **variables, "PWD": str(cwd)}
        self._started, self._started_monotonic = time.time(), time.monotonic()
        self.pipes: list[Pipe] = []
        """Its stdout and stderr, unless it keeps the terminal."""

    async def start(self, argv: Sequence[str], wiring: Wiring, must_be_killed: Sequence[str]) -> None:
        marker = f"FLIPWATCH_RUN_{os.urandom(6).hex().upper()}"
        orders = marker, str(os.getpgrp() if wiring.keeps_terminal else 0), " ".join(must_be_killed)
        with ExitStack() as theirs:
            options = self._connect(wiring, theirs) | {"cwd": self._cwd, "env": self.environment}
            try:
                self._keeper = KeeperLink("launch", *orders, *argv, **options)
            except (OSError, ValueError) as error:
                raise UserError(f"cannot start {argv[0]}: {getattr(error, 'strerror', error)}") from error
        self.tree = ProcessTree(psutil.Process(self._keeper.process.pid), marker)
        self.pid = await self._keeper.receive() or -errno.ECHILD
        if self.pid < 0:
            self._keeper.close(in_good_order=True)
            raise UserError(f"cannot start {argv[0]}: {os.strerror(-self.pid)}")
        self._exit = asyncio.create_task(self._keeper.receive())
        self._exit.add_done_callback(lambda _: self._on_news())

    @property
    def age(self) -> float:
        return time.monotonic() - self._started_monotonic

    @property
    def started(self) -> float:
        """By the wall clock as it is now, if that has been set back since."""
        return min(self._started, time.time() - self.age)

    @property
    def has_ended(self) -> bool:
        return self._exit.done()

    @property
    def exit_status(self) -> int | None:
        """None while it runs, and if its keeper was killed."""
        return self._exit.result() if self._exit.done() else None

    async def drain(self) -> None:
        for pipe in self.pipes:
            pipe.is_draining = True
        if self.pipes:
            await asyncio.wait([pipe.closed for pipe in self.pipes], timeout=LAST_OUTPUT_SECONDS)

    async def close(self, in_good_order: bool) -> None:
        """In good order, whatever is still running outlives us."""
        self._exit.cancel()
        await asyncio.wait([self._exit])
        await asyncio.to_thread(self._keeper.close, in_good_order)
        for pipe in self.pipes:
            pipe.close()

    def _connect(self, wiring: Wiring, theirs: ExitStack) -> dict[str, Any]:
        if wiring.keeps_terminal:
            return {"process_group": 0}
        if wiring.line_buffered:
            our_stdout, stdout = pty.openpty()
            tty.setraw(stdout)
            termios.tcsetwinsize(stdout, _TERMINAL_SIZE)
            self.environment |= _PLAIN_TERMINAL
        else:
            our_stdout, stdout = os.pipe()
        our_stderr, stderr = os.pipe()
        theirs.callback(os.close, stdout)
        theirs.callback(os.close, stderr)
        ends = (our_stdout, wiring.stdout), (our_stderr, wiring.stderr)
        self.pipes = [Pipe(descriptor, relay, self._on_news) for descriptor, relay in ends]
        stdin = wiring.stdin and theirs.enter_context(wiring.stdin.open("rb"))
        return {"stdin": stdin, "stdout": stdout, "stderr": stderr, "start_new_session": True}
