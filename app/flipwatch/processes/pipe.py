"""Take a process's output as it comes, and pass it on, so that neither waits for our analysis."""

import asyncio
import os
import select
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

_READ_BYTES = 1 << 18
_MAX_WAITING_CHUNKS = 512
_MAX_UNSENT_BYTES = 4 << 20
_OPENING_BYTES = 4096
_RETRY_SECONDS = 0.01
LAST_OUTPUT_SECONDS = 0.25
"""How long we wait for it. Something that the agent left running may hold a pipe for ever."""


class Relay:
    """Writes to one of our own descriptors, in order. That can block, so it has a thread.

    The process exits only once all of it is out.
    """

    def __init__(self, descriptor: int) -> None:
        self.error: str | None = None
        self._descriptor = descriptor
        self._sender = ThreadPoolExecutor(1, "relay")
        self._latest: Future[None] | None = None
        self._taken = self._sent = 0

    @property
    def is_behind(self) -> bool:
        return self._taken - self._sent > _MAX_UNSENT_BYTES

    def send(self, chunk: bytes) -> None:
        self._taken += len(chunk)
        self._latest = self._sender.submit(self._send, chunk)

    async def catch_up(self) -> None:
        if self._latest:
            await asyncio.wait([asyncio.wrap_future(self._latest)], timeout=LAST_OUTPUT_SECONDS)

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
    def __init__(self, descriptor: int, relay: Relay | None, on_output: Callable[[], None]) -> None:
        self._descriptor, self._relay, self._on_output = descriptor, relay, on_output
        self._chunks: deque[bytes] = deque()
        self._loop = asyncio.get_running_loop()
        self.closed: asyncio.Future[None] = self._loop.create_future()
        self.opening = b""
        self.is_draining = False
        """The writer has ended, so there is nobody left to slow down."""
        self._listen()

    def take(self) -> bytes:
        """Any one thread may call this."""
        return b"".join([self._chunks.popleft() for _ in range(len(self._chunks))])

    def close(self) -> None:
        if not self.closed.done():
            self._loop.remove_reader(self._descriptor)
            os.close(self._descriptor)
            self.closed.set_result(None)

    def _listen(self) -> None:
        if not self.closed.done():
            self._loop.add_reader(self._descriptor, self._read)

    def _read(self) -> None:
        is_behind = len(self._chunks) > _MAX_WAITING_CHUNKS or (self._relay and self._relay.is_behind)
        if is_behind and not self.is_draining:  # a slow reader slows the agent, as it would without us
            self._loop.remove_reader(self._descriptor)
            self._loop.call_later(_RETRY_SECONDS, self._listen)
            return
        try:
            chunk = os.read(self._descriptor, _READ_BYTES)
        except OSError:  # a terminal signals its end with EIO
            chunk = b""
        if not chunk:
            self.close()
            return
        self._chunks.append(chunk)
        self.opening += chunk[: _OPENING_BYTES - len(self.opening)]
        self._on_output()
        if self._relay:
            self._relay.send(chunk)
