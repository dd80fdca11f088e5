"""Watch an attached agent from inside the viewer, and store nothing."""

import asyncio
import logging
import os
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from flipwatch.analysis.state import RunState
from flipwatch.model.commands import Command, Reply
from flipwatch.model.events import Control, Event
from flipwatch.pricing.prices import PriceList
from flipwatch.runs.store import state_folder
from flipwatch.settings.schema import Settings
from flipwatch.supervisor.agent.supervised import SupervisedAgent
from flipwatch.supervisor.debug_log import keep_debug_log
from flipwatch.supervisor.decisions import Interrupted
from flipwatch.supervisor.recorder import Recorder
from flipwatch.supervisor.supervisor import Places, Supervisor

_UNAVAILABLE: dict[Control, str] = {
    "budget": "This view only observes. Start `flipwatch watch` with a limit to enforce one.",
    "keep": "Restoring a version needs a journal. Start `flipwatch watch` with a limit to keep one.",
}


class ObservingFeed:
    """The supervisor has its own loop on a thread, so that a slow frame does not hold it up."""

    live, outlives_viewer = True, False

    def __init__(self, agent: SupervisedAgent, settings: Settings) -> None:
        self.progress, self._agent = 0.0, agent
        self._batches: deque[tuple[Sequence[Event], float]] = deque()
        self._wake_viewer: Callable[[], object] = lambda: None
        self._scratch = tempfile.TemporaryDirectory(prefix="flipwatch-")
        id = os.urandom(4).hex()
        places = Places(Path(self._scratch.name), state_folder() / "handoffs" / id, [state_folder()])
        recorder = Recorder([], [self._take], PriceList(settings.models))
        self._supervisor = Supervisor(agent, recorder, settings, places)
        keep_debug_log(state_folder() / "debug.log", logging.ERROR)
        self._loop = asyncio.new_event_loop()
        self._run = asyncio.run_coroutine_threadsafe(self._supervisor.run(id, _UNAVAILABLE), self._loop)
        threading.Thread(target=self._loop.run_forever, name="supervisor", daemon=True).start()

    def read(self, final: bool = False) -> Iterator[Event]:
        for _ in range(len(self._batches)):
            batch, self.progress = self._batches.popleft()
            yield from batch

    async def wait(self) -> None:
        loop, news = asyncio.get_running_loop(), asyncio.Event()
        self._wake_viewer = lambda: loop.call_soon_threadsafe(news.set)
        if not self._batches:
            await news.wait()

    def send(self, command: Command) -> Reply:
        async def ask() -> Reply:
            return await self._supervisor.ask(command)

        return asyncio.run_coroutine_threadsafe(ask(), self._loop).result()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._supervisor.ask, Interrupted("The viewer was closed."))
        self._run.result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._scratch.cleanup()

    def _take(self, batch: Sequence[Event], _state: RunState) -> None:
        self._batches.append((batch, self._agent.logs.progress))
        with suppress(RuntimeError):  # the viewer's loop has closed
            self._wake_viewer()
