"""Start an agent under a keeper, with its output led to us."""

import errno
import os
import pty
import subprocess
import termios
import threading
import time
import tty
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from flipwatch.agents.launchers import MUST_BE_KILLED
from flipwatch.model.errors import UserError
from flipwatch.processes.keeper_link import KeeperLink
from flipwatch.processes.pipe import Pipe, Relay
from flipwatch.processes.process_tree import ProcessTree
from flipwatch.supervisor.agent.job import Invocation

# A program that finds a terminal flushes each line, but must not page or paint.
_PLAIN_TERMINAL = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_PAGER": "cat"}
_TERMINAL_SIZE = (50, 200)


@dataclass(frozen=True)
class Wiring:
    keeps_terminal: bool = False
    inherits_stdin: bool = False
    line_buffered: bool = False
    stdout: Relay | None = None
    stderr: Relay | None = None


class AgentProcess:
    def __init__(self, invocation: Invocation, cwd: Path, wiring: Wiring, wake: Callable[[], None]) -> None:
        self.started = time.time()
        self.exit_status: int | None = None
        self.stdout: Pipe | None = None
        self.stderr: Pipe | None = None
        self.environment = {**os.environ, **invocation.variables, "PWD": str(cwd)}
        marker = f"FLIPWATCH_RUN_{os.urandom(6).hex().upper()}"
        argv = invocation.command.argv
        with ExitStack() as theirs:
            options = self._connect(invocation, wiring, theirs, wake)
            group = os.getpgrp() if wiring.keeps_terminal else 0
            try:
                self._keeper = KeeperLink(
                    "launch",
                    marker,
                    str(group),
                    " ".join(MUST_BE_KILLED),
                    *argv,
                    cwd=cwd,
                    env=self.environment,
                    **options,
                )
            except (OSError, ValueError) as error:
                raise UserError(f"cannot start {argv[0]}: {getattr(error, 'strerror', error)}") from error
        self.processes = ProcessTree(psutil.Process(self._keeper.process.pid), marker)
        self.pid = self._keeper.receive() or -errno.ECHILD
        if self.pid < 0:
            self._keeper.release()
            raise UserError(f"cannot start {argv[0]}: {os.strerror(-self.pid)}")
        self._waiter = threading.Thread(target=self._await_exit, args=(wake,), daemon=True)
        self._waiter.start()

    @property
    def has_ended(self) -> bool:
        """The command has exited, or its keeper has been killed, in which case there is no exit status."""
        return not self._waiter.is_alive()

    def is_draining(self) -> bool:
        """Call once the command has ended: whether some of its output has yet to be taken."""
        pipes = [pipe for pipe in (self.stdout, self.stderr) if pipe]
        for pipe in pipes:
            pipe.close_when_drained()
        return any(pipe.is_open for pipe in pipes)

    def release(self) -> None:
        """Let whatever is still running outlive us."""
        self._waiter.join(1)
        self._keeper.release()

    def _await_exit(self, wake: Callable[[], None]) -> None:
        self.exit_status = self._keeper.receive()
        wake()

    def _connect(
        self, invocation: Invocation, wiring: Wiring, theirs: ExitStack, wake: Callable[[], None]
    ) -> dict[str, Any]:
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
        self.stdout = Pipe(our_stdout, wiring.stdout, wake)
        self.stderr = Pipe(our_stderr, wiring.stderr, wake)
        stdin = None if wiring.inherits_stdin else subprocess.DEVNULL
        return {
            "stdin": theirs.enter_context(invocation.stdin.open("rb")) if invocation.stdin else stdin,
            "stdout": stdout,
            "stderr": stderr,
            "start_new_session": True,
        }
