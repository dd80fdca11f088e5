"""Follow a live run's journal, and send commands to its supervisor."""

import shutil
import socket
import time
from collections.abc import Iterator

import msgspec

from flipwatch.model.commands import RUN_HAS_ENDED, Command, Kill, Reply
from flipwatch.model.errors import UserError
from flipwatch.model.events import Event, RunEnded, Trouble
from flipwatch.runs.feed import with_an_end
from flipwatch.runs.journal import read_journal
from flipwatch.runs.names import run_named
from flipwatch.runs.store import StoredRun
from flipwatch.system.doorbell import LogDoorbell

_ANSWER_SECONDS = 30


class LiveRun:
    live = outlives_viewer = True

    def __init__(self, run: StoredRun) -> None:
        self._run, self._log, self._doorbell = run, read_journal(run.journal), LogDoorbell()
        self._doorbell.listen_to([run.journal])
        self._ended = self._disk_was_full = False

    @property
    def progress(self) -> float:
        return self._log.progress

    def read(self, final: bool = False) -> Iterator[Event]:
        if self._ended:
            return
        is_live = self._run.is_live()
        if is_live and not self._disk_was_full and shutil.disk_usage(self._run.folder).free == 0:
            self._disk_was_full = True  # the journal cannot tell us this itself
            yield Trouble(time.time(), "The disk is full, so this view may fall behind. Limits still hold.")
        for event in self._log.read() if is_live else with_an_end(self._log.read()):
            self._ended = self._ended or isinstance(event, RunEnded)
            yield event

    async def wait(self) -> None:
        await self._doorbell.wait_for_logs()

    def send(self, command: Command) -> Reply:
        return send(self._run, command)

    def close(self) -> None:
        self._doorbell.watcher.close()


def send(run: StoredRun, command: Command) -> Reply:
    if not run.is_live():
        return RUN_HAS_ENDED
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_ANSWER_SECONDS)
            connection.connect(str(run.socket_link.readlink()))
            connection.sendall(msgspec.json.encode(command) + b"\n")
            answer = connection.makefile("rb").read()
            return msgspec.json.decode(answer, type=Reply) if answer else RUN_HAS_ENDED
    except (OSError, ValueError) as error:
        return Reply(False, f"Cannot reach the supervisor: {error}")


def send_to(name: str, command: Command) -> str:
    """Command the run that has this name. A kill returns once the journal and the report are complete."""
    run = run_named(name)
    if not (reply := send(run, command)).ok:
        raise UserError(reply.text)
    deadline = time.monotonic() + _ANSWER_SECONDS
    while isinstance(command, Kill) and run.is_live() and time.monotonic() < deadline:
        time.sleep(0.02)
    return reply.text
