"""Watch an attached agent from inside the viewer, and store nothing."""

import asyncio
import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

from flipwatch.model.commands import Command, Reply
from flipwatch.model.events import Control, Event
from flipwatch.runs.store import state_folder
from flipwatch.settings.schema import Settings
from flipwatch.supervisor.agent.supervised import SupervisedAgent
from flipwatch.supervisor.command_handler import Interrupt
from flipwatch.supervisor.control import Mailbox
from flipwatch.supervisor.recorder import Recorder
from flipwatch.supervisor.supervision import Supervision


class ObservingFeed:
    live, outlives_viewer = True, False

    def __init__(self, subject: SupervisedAgent, settings: Settings) -> None:
        self.progress = 0.0
        self._batches: SimpleQueue[tuple[Sequence[Event], float]] = SimpleQueue()
        self._mailbox = Mailbox()
        self._scratch = tempfile.TemporaryDirectory(prefix="flipwatch-")
        id = os.urandom(4).hex()
        unavailable: dict[Control, str] = {
            "budget": "This view only observes. Start `flipwatch watch` with a limit to enforce one.",
            "keep": "Restoring a version needs a journal. Start `flipwatch watch` with a limit to keep one.",
        }
        supervision = Supervision(
            id,
            subject,
            Recorder([], [lambda batch, _: self._batches.put((batch, subject.progress))], settings.models),
            self._mailbox,
            settings.limits,
            Path(self._scratch.name),
            state_folder() / "handoffs" / id,
            [state_folder()],
            settings.warnings,
            unavailable,
        )
        self._pool = ThreadPoolExecutor(1)
        self._running = self._pool.submit(supervision.run)

    def read(self, final: bool = False) -> Iterator[Event]:
        if self._running.done():
            self._running.result()
        for _ in range(self._batches.qsize()):
            batch, self.progress = self._batches.get()
            yield from batch

    async def wait(self) -> None:
        await asyncio.sleep(0.02)

    def send(self, command: Command) -> Reply:
        return self._mailbox.send(command)

    def close(self) -> None:
        self._mailbox.post(Interrupt("The viewer was closed."))
        self._pool.shutdown()
        self._scratch.cleanup()
