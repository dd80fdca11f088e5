"""Carry commands to a supervisor and replies back, over a socket that only the user can reach."""

import socket
import tempfile
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue

import msgspec

from flipwatch.model.commands import RUN_HAS_ENDED, AnyCommand, Command, Reply
from flipwatch.runs.store import StoredRun

_MAX_MESSAGE_BYTES = 8 << 20
_TIMEOUT_SECONDS = 30


class Mailbox:
    """Commands wait here, from any thread, until the supervisor's loop answers them."""

    def __init__(self) -> None:
        self.wake = threading.Event()
        self._waiting: SimpleQueue[tuple[Command, Future[Reply]]] = SimpleQueue()
        self._closed = False

    def post(self, command: Command) -> Future[Reply]:
        """Safe in a signal handler."""
        reply: Future[Reply] = Future()
        self._waiting.put((command, reply))
        return reply

    def send(self, command: Command) -> Reply:
        reply = self.post(command)
        self.wake.set()
        with suppress(TimeoutError):
            return RUN_HAS_ENDED if self._closed else reply.result(_TIMEOUT_SECONDS)
        return Reply(False, "The supervisor did not answer.")

    def take(self) -> list[tuple[Command, Future[Reply]]]:
        return [self._waiting.get() for _ in range(self._waiting.qsize())]

    def close(self) -> None:
        self._closed = True
        for _, reply in self.take():
            reply.set_result(RUN_HAS_ENDED)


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

    def serve(self, mailbox: Mailbox) -> None:
        threading.Thread(target=self._accept, args=(mailbox,), daemon=True).start()

    def let_go(self) -> None:
        """For the viewer, once the supervisor has been forked off."""
        self._socket.close()

    def close(self) -> None:
        self._socket.close()
        with suppress(OSError):
            self._link.unlink()
            self._path.unlink()
            self._path.parent.rmdir()

    def _accept(self, mailbox: Mailbox) -> None:
        with suppress(OSError):
            while True:
                connection, _ = self._socket.accept()
                threading.Thread(target=_answer, args=(connection, mailbox), daemon=True).start()


def _answer(connection: socket.socket, mailbox: Mailbox) -> None:
    with connection, suppress(OSError, ValueError, RecursionError):
        connection.settimeout(_TIMEOUT_SECONDS)
        line = connection.makefile("rb").readline(_MAX_MESSAGE_BYTES)
        connection.sendall(msgspec.json.encode(mailbox.send(msgspec.json.decode(line, type=AnyCommand))))
