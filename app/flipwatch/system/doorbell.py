"""Let a task sleep until there may be something for it to read."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from flipwatch.system.watchers import Watcher, folder_watcher

_GATHER_SECONDS = 0.002
_SHORTEST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 5.0
_POLL_SECONDS = 0.035


class Doorbell:
    """It rings when a watcher has news, or when another task rings it."""

    def __init__(self) -> None:
        self._rung = asyncio.Event()

    def ring(self) -> None:
        self._rung.set()

    async def wait(self, seconds: float | None, watchers: Iterable[Watcher] = ()) -> None:
        loop, began = asyncio.get_running_loop(), time.monotonic()
        descriptors = [watcher.descriptor for watcher in watchers if watcher.descriptor is not None]
        for descriptor in descriptors:
            loop.add_reader(descriptor, self.ring)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._rung.wait()
        finally:
            for descriptor in descriptors:
                loop.remove_reader(descriptor)
        await asyncio.sleep(began + _GATHER_SECONDS - time.monotonic())  # a flood is read in batches
        self._rung.clear()


class LogDoorbell(Doorbell):
    """For the reader of some logs. Not all can be heard, such as a subagent's new folder or a process's exit.

    So the reader also looks unasked: soon after any sign of life, and then ever more rarely.
    """

    def __init__(self) -> None:
        super().__init__()
        self.watcher = folder_watcher()
        self._logs: set[Path] = set()
        self._stirred_at = time.monotonic()

    def listen_to(self, logs: Iterable[Path]) -> None:
        if new := set(logs) - self._logs:
            self._logs |= new
            self.watcher.add({f"{log.resolve().parent}/" for log in new})

    def stir(self) -> None:
        self._stirred_at = time.monotonic()

    def ring(self) -> None:
        self.stir()
        super().ring()

    async def wait_for_logs(self, is_hurried: bool = False) -> None:
        pause = max(_SHORTEST_PAUSE_SECONDS, (time.monotonic() - self._stirred_at) / 3)
        longest = _POLL_SECONDS if is_hurried or self.watcher.problem else _LONGEST_PAUSE_SECONDS
        await self.wait(min(pause, longest), [self.watcher])
        self.watcher.take()
