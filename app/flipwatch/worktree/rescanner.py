"""Scans of new folders, and now and then of the whole tree, in case the watcher missed something."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from math import inf

from flipwatch.worktree.scanner import Scanner
from flipwatch.worktree.scope import Scope

_SHORTEST_REST_SECONDS = 30.0
_SHORTEST_HURRIED_REST_SECONDS = 0.1
# A rest lasts this many times as long as a sweep takes, which bounds the share of a core.
_REST_FACTOR = 1500
_HURRIED_REST_FACTOR = 15


class Rescanner:
    def __init__(self, scope: Scope, scanner: Scanner, started_at: float) -> None:
        self._scope, self._scanner = scope, scanner
        self.swept_at = started_at
        """When the last whole sweep began."""
        self._scans: deque[Iterator[None]] = deque()
        self._sweep: Iterator[None] | None = None
        self._cost = self._rested_since = 0.0
        self._hurried = True

    @property
    def under_way(self) -> bool:
        return bool(self._scans or self._sweep)

    @property
    def pause(self) -> float:
        """Seconds until the next whole sweep."""
        return self._rested_since + self._rest() - time.monotonic()

    def scan(self, folders: Iterable[str], not_before: float) -> None:
        self._scans.extend(self._scanner.scan(folder, not_before) for folder in folders)

    def hurry(self) -> None:
        """Sweep as soon as is affordable."""
        self._hurried = True

    def sweep_now(self) -> None:
        self._sweep = self._start_sweep()
        self.work(inf)

    def work(self, deadline: float) -> None:
        while self._scans and _exhaust(self._scans[0], deadline):
            self._scans.popleft()
        began = time.monotonic()
        if not self._sweep and self.pause <= 0:
            self._sweep = self._start_sweep()
        if self._sweep:
            if _exhaust(self._sweep, deadline):
                self._sweep = None
            self._rested_since = time.monotonic()
            self._cost += self._rested_since - began

    def _rest(self) -> float:
        if self._hurried:
            return max(_SHORTEST_HURRIED_REST_SECONDS, self._cost * _HURRIED_REST_FACTOR)
        return max(_SHORTEST_REST_SECONDS, self._cost * _REST_FACTOR)

    def _start_sweep(self) -> Iterator[None]:
        began, self._cost, self._hurried = time.time(), 0.0, False
        self._scope.reread_rules()
        yield from self._scanner.scan("", self.swept_at)
        self.swept_at = began


def _exhaust(work: Iterator[None], deadline: float) -> bool:
    return all(time.monotonic() < deadline for _ in work)
