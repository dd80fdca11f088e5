"""Drain the agent's output on threads, so that neither it nor the limits wait for our analysis."""

import os
import select
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from queue import Queue

_READ_BYTES = 1 << 18
_MAX_WAITING_READS = 512
_MAX_DRAIN_SECONDS = 1.0
_MAX_UNSENT_BYTES = 4 << 20


class Relay:
    """Passes output on to one of our own descriptors, in order. The process exits once all of it is out."""

    def __init__(self, descriptor: int) -> None:
        self.error: str | None = None
        self._descriptor = descriptor
        self._sender = ThreadPoolExecutor(1)
        self._latest: Future[None] = self._sender.submit(self._send, b"")
        self._taken = self._sent = 0

    @property
    def is_behind(self) -> bool:
        return self._taken - self._sent > _MAX_UNSENT_BYTES

    def send(self, chunk: bytes) -> None:
        self._taken += len(chunk)
        self._latest = self._sender.submit(self._send, chunk)

    def catch_up(self, seconds: float) -> None:
        wait([self._latest], seconds)

    def _send(self, chunk: bytes) -> None:
        rest = chunk
        try:
            while rest and not self.error:
                select.select([], [self._descriptor], [])
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError as error:
            self.error = error.strerror
        self._sent += len(chunk)


class Pipe:
    def __init__(self, descriptor: int, relay: Relay | None, wake: Callable[[], None]) -> None:
        self._descriptor, self._relay, self._wake = descriptor, relay, wake
        self._chunks: Queue[bytes] = Queue(_MAX_WAITING_READS)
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
                if self._relay:
                    self._relay.send(chunk)
                while self._relay and self._relay.is_behind and not self._close_at:
                    self._relay.catch_up(0.05)  # a slow reader slows the agent, as it would without us
        os.close(self._descriptor)

    def _has_more(self) -> bool:
        while not select.select([self._descriptor], [], [], 0.25)[0]:
            if self._close_at:
                return False
        return not self._close_at or time.monotonic() < self._close_at
