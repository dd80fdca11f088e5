"""Let a task sleep until there may be something for it to read."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from flipwatch.system.watchers import Watcher, folder_watcher

_GATHER_SECONDS = 0.002
_SHORTEST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 2.0
_POLL_SECONDS = 0.035


class Doorbell:
    """It rings when a watcher has news, or when another task rings it."""

    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher
        self._rung = asyncio.Event()
        self.rung_at = time.monotonic()

    def ring(self) -> None:
        self.rung_at = time.monotonic()
        self._rung.set()

    async def wait(self, seconds: float) -> None:
        loop, descriptor = asyncio.get_running_loop(), self.watcher.descriptor
        began = time.monotonic()
        if descriptor is not None:
            loop.add_reader(descriptor, self.ring)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._rung.wait()
        finally:
            if descriptor is not None:
                loop.remove_reader(descriptor)
        await asyncio.sleep(began + _GATHER_SECONDS - time.monotonic())  # a flood is read in batches
        self._rung.clear()


class LogDoorbell(Doorbell):
    """For the reader of some logs. What follows a write may be out of earshot, such as a subagent's new folder
    or a process's exit. So the reader also looks unasked: soon after a ring, and then ever more rarely.
    """

    def __init__(self) -> None:
        super().__init__(folder_watcher())

    def listen_to(self, logs: Iterable[Path]) -> None:
        self.watcher.add({f"{log.parent}/" for log in logs})

    async def wait(self, seconds: float = _LONGEST_PAUSE_SECONDS) -> None:
        pause = max(_SHORTEST_PAUSE_SECONDS, (time.monotonic() - self.rung_at) / 3)
        await super().wait(min(pause, _POLL_SECONDS if self.watcher.problem else seconds))
        self.watcher.take()
