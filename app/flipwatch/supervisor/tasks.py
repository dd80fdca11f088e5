"""Tasks that last no longer than the run. If one of them fails, the run fails."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any


class Tasks:
    def __init__(self) -> None:
        self._group = asyncio.TaskGroup()
        self._started: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._group:
            yield
            for task in self._started:
                task.cancel()

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._started.add(task := self._group.create_task(work))
        task.add_done_callback(self._started.discard)
        return task
