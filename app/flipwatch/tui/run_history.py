"""Follow a feed on a worker thread, and keep what the screen needs to show any moment of it."""

import threading
import time
from array import array
from collections.abc import Callable
from copy import copy
from itertools import islice

from flipwatch.analysis.state import RunState
from flipwatch.analysis.timeline import Timeline
from flipwatch.model.events import Edit, Event, LimitsSet
from flipwatch.model.limits import LimitChanges
from flipwatch.runs.feed import Feed
from flipwatch.tui.transcript import Transcript

_POLL_SECONDS = 0.015
_QUIET_POLL_SECONDS = 0.035
_QUIET_AFTER_SECONDS = 2.0
_PROGRESS_SECONDS = 0.3
_BATCH = 200
_LONGEST_GAP_SECONDS = 10.0
_SHORTEST_GAP_SECONDS = 0.001
_UNTIMED_GAP_SECONDS = 0.5


class RunHistory:
    def __init__(self, feed: Feed, what_if: LimitChanges | None = None) -> None:
        self.feed = feed
        self.lock = threading.RLock()
        """Hold it to read `timeline.latest` as a whole. The lists here only grow, and need no lock."""
        self.timeline = Timeline(what_if)
        self.transcript = Transcript(self.timeline.latest)
        self.busy_time = array("d", [0.0])
        """Seconds up to each position, with idle gaps cut short: the axis of the heatmap and the timeline."""
        self.edit_positions: list[int] = []
        self.backlog: int | None = None
        """How many events were waiting at the start; None until all of them are read."""
        self._last_at = self._progress_at = 0.0
        self._has_limits = False
        self._stopped = threading.Event()

    @property
    def length(self) -> int:
        return len(self.busy_time) - 1

    @property
    def running(self) -> bool:
        return self.feed.live and not self.timeline.latest.end

    def snapshot(self) -> RunState:
        with self.lock:
            return copy(self.timeline.latest)

    def stop(self) -> None:
        self._stopped.set()

    def follow(self, changed: Callable[[], object]) -> None:
        """Returns when the feed has ended or `stop` is called."""
        told, told_at = 0, time.monotonic()
        while True:
            self._drain(changed)
            if self.backlog is None and not self._awaits_history:
                self.backlog, told = self.length, -1
            if told != self.length and (self.backlog is not None or self._progress_is_due()):
                told, told_at = self.length, time.monotonic()
                changed()
            quiet = time.monotonic() - told_at > _QUIET_AFTER_SECONDS
            if not self.running or self._stopped.wait(_QUIET_POLL_SECONDS if quiet else _POLL_SECONDS):
                return

    @property
    def _awaits_history(self) -> bool:
        """After attaching, the agent's past comes in pieces, and the limits mark its end."""
        run = self.timeline.latest.run
        return self.running and (not self.length or bool(run and run.attached and not self._has_limits))

    def _progress_is_due(self) -> bool:
        """The few events that introduce a run do not hold back the frame with its first figures."""
        if (due := time.monotonic() >= self._progress_at) and self.length >= _BATCH:
            self._progress_at = time.monotonic() + _PROGRESS_SECONDS
        return due

    def _drain(self, changed: Callable[[], object]) -> None:
        events = self.feed.read(final=not self.feed.live)
        while not self._stopped.is_set() and (batch := list(islice(events, _BATCH))):
            with self.lock:
                self._add(batch)
            if len(batch) == _BATCH and self._progress_is_due():
                changed()

    def _add(self, batch: list[Event]) -> None:
        start = self.length
        self.timeline.extend(batch)
        self.transcript.extend(batch, start)
        for position, event in enumerate(batch, start):
            gap = _SHORTEST_GAP_SECONDS if self._last_at or event.at else _UNTIMED_GAP_SECONDS
            if event.at > self._last_at:
                gap += min(event.at - (self._last_at or event.at), _LONGEST_GAP_SECONDS)
                self._last_at = event.at
            self.busy_time.append(self.busy_time[-1] + gap)
            if type(event) is Edit and event.author == "agent":
                self.edit_positions.append(position)
            elif type(event) is LimitsSet:
                self._has_limits = True
