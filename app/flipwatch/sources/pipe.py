"""Drain one of the agent's output streams on a thread, so that the agent never waits for our analysis."""

import os
import select
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Queue

_READ_BYTES = 1 << 18
_MAX_WAITING_READS = 512
_MAX_DRAIN_SECONDS = 1.0


class Pipe:
    def __init__(self, descriptor: int, copy_to: int | None, wake: Callable[[], None]) -> None:
        self.copy_error: str | None = None
        self._descriptor, self._wake = descriptor, wake
        self._chunks: Queue[bytes] = Queue(_MAX_WAITING_READS)
        self._copy_to = copy_to
        self._close_at: float | None = None
        self._thread = threading.Thread(target=self._pump, daemon=True)
        self._thread.start()

    @property
    def is_open(self) -> bool:
        return self._thread.is_alive() or not self._chunks.empty()

    def take(self) -> bytes:
        return b"".join([self._chunks.get() for _ in range(self._chunks.qsize())])

    def close_when_drained(self) -> None:
        """The agent has ended, but something that it left running may hold the other end for ever."""
        self._close_at = self._close_at or time.monotonic() + _MAX_DRAIN_SECONDS

    def _pump(self) -> None:
        with suppress(OSError):  # a terminal signals its end with EIO
            while self._has_more() and (chunk := os.read(self._descriptor, _READ_BYTES)):
                self._chunks.put(chunk)
                self._wake()
                self._copy(chunk)
        os.close(self._descriptor)

    def _has_more(self) -> bool:
        while not select.select([self._descriptor], [], [], 0.25)[0]:
            if self._close_at:
                return False
        return not self._close_at or time.monotonic() < self._close_at

    def _copy(self, chunk: bytes) -> None:
        started = time.monotonic()
        try:
            while chunk and self._copy_to is not None:
                select.select([], [self._copy_to], [])
                chunk = chunk[os.write(self._copy_to, chunk) :]
        except OSError as error:
            self._copy_to, self.copy_error = None, error.strerror
        if self._close_at:
            self._close_at += time.monotonic() - started  # a slow reader still gets all of the output
