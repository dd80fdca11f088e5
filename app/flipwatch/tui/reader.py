"""Fold a feed away from the screen, and hand the screen a frozen snapshot for each frame."""

import asyncio
import time
from array import array
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice

from flipwatch.analysis.state import RunState
from flipwatch.analysis.timeline import Timeline
from flipwatch.model.events import Edit, Event, LimitsSet
from flipwatch.model.limits import LimitChanges
from flipwatch.runs.feed import Feed
from flipwatch.tui.transcript import Transcript

_PROGRESS_SECONDS = 0.3
_FIRST_BATCH, _BATCH = 200, 1000
"""Events folded in one go. The first figures wait for the one, and quitting for the other."""
_LONGEST_GAP_SECONDS = 10.0
_SHORTEST_GAP_SECONDS = 0.001
_UNTIMED_GAP_SECONDS = 0.5


@dataclass(frozen=True)
class Snapshot:
    """A run up to `latest.position`. The reader appends to the lists in here, so read no further."""

    timeline: Timeline
    transcript: Transcript
    busy_time: Sequence[float]
    """Seconds up to each position, with idle gaps cut short: the axis of the heatmap and the timeline."""
    last_edit: int
    """The position of the agent's latest edit."""
    live: bool
    loading: float | None
    """The share that has been read of what was waiting at the start; None once all of it has."""

    @property
    def latest(self) -> RunState:
        return self.timeline.latest

    @property
    def loaded(self) -> bool:
        return self.loading is None

    @property
    def running(self) -> bool:
        return self.live and not self.latest.end


class Reader:
    def __init__(self, feed: Feed, what_if: LimitChanges | None = None) -> None:
        self._feed, self._timeline, self._transcript = feed, Timeline(what_if), Transcript()
        self._busy_time = array("d", [0.0])
        self._last_edit = -1
        self._last_at = self._progress_at = 0.0
        self._loaded = self._has_limits = False
        self.first = self._snapshot()

    async def snapshots(self) -> AsyncIterator[Snapshot]:
        """Nothing is read while the caller is busy with a snapshot, so the screen sets the pace."""
        in_thread = partial(asyncio.get_running_loop().run_in_executor, ThreadPoolExecutor(1))
        batches, shown = self._fold_batches(), self.first
        self._timeline = self._timeline.fork()
        while True:
            caught_up = await in_thread(next, batches)
            self._loaded = self._loaded or (caught_up and not self._awaits_history())
            snapshot = self._snapshot()
            has_news = (snapshot.latest.position, snapshot.loaded) != (shown.latest.position, shown.loaded)
            if has_news and ((caught_up and self._loaded) or self._progress_is_due()):
                yield snapshot
                # The snapshot keeps the state and the fold goes on in a copy, so no frame waits for copying.
                shown, self._timeline = snapshot, await in_thread(self._timeline.fork)
            if caught_up:
                if not snapshot.running:
                    return
                await self._feed.wait()

    def _snapshot(self) -> Snapshot:
        live, loading = self._feed.live, None if self._loaded else self._feed.progress
        return Snapshot(self._timeline, self._transcript, self._busy_time, self._last_edit, live, loading)

    def _awaits_history(self) -> bool:
        """After attaching, the agent's past comes in pieces, and the limits mark its end."""
        state = self._timeline.latest
        attaching = bool(state.run and state.run.attached and not self._has_limits)
        return self._feed.live and not state.end and (attaching or not state.position)

    def _progress_is_due(self) -> bool:
        """The few events that introduce a run do not hold back the frame with its first figures."""
        if (due := time.monotonic() >= self._progress_at) and self._timeline.latest.position >= _FIRST_BATCH:
            self._progress_at = time.monotonic() + _PROGRESS_SECONDS
        return due

    def _fold_batches(self) -> Iterator[bool]:
        """Each step folds one batch, and yields whether that was all that the feed had."""
        while True:
            events, caught_up = self._feed.read(final=not self._feed.live), False
            while not caught_up:
                size = _FIRST_BATCH if self._timeline.latest.position < _FIRST_BATCH else _BATCH
                self._fold(batch := list(islice(events, size)))
                yield (caught_up := len(batch) < size)

    def _fold(self, batch: list[Event]) -> None:
        start = self._timeline.latest.position
        self._timeline.extend(batch)
        self._transcript.extend(batch, start, self._timeline.latest.alerts)
        for position, event in enumerate(batch, start):
            gap = _SHORTEST_GAP_SECONDS if self._last_at or event.at else _UNTIMED_GAP_SECONDS
            if event.at > self._last_at:
                gap += min(event.at - (self._last_at or event.at), _LONGEST_GAP_SECONDS)
                self._last_at = event.at
            self._busy_time.append(self._busy_time[-1] + gap)
            if type(event) is Edit and event.author == "agent":
                self._last_edit = position
            elif type(event) is LimitsSet:
                self._has_limits = True
