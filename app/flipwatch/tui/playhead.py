"""The moment of the run that is on screen, and how it moves."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from flipwatch.analysis.state import RunState
from flipwatch.tui.run_history import RunHistory

_SPEEDS = (1, 2, 5, 10, 30, 100, 300)
_FOLD_RATHER_THAN_SEEK = 1000


class Playhead:
    def __init__(self, history: RunHistory) -> None:
        self._history = history
        self._past: RunState | None = None
        self._time = 0.0
        self.playing = False
        self.speed = 10

    @property
    def in_past(self) -> bool:
        return self._past is not None

    @property
    def state(self) -> RunState:
        """Hold the history's lock while reading it."""
        return self._past or self._history.timeline.latest

    @property
    def position(self) -> int:
        return self.state.position

    def share_at(self, position: int) -> float:
        busy_time = self._history.busy_time
        return busy_time[position] / busy_time[-1] if busy_time[-1] else 1.0

    def seek(self, position: int) -> None:
        """At or beyond the end, follow the run."""
        timeline = self._history.timeline
        with self._history.lock:
            if position >= self._history.length:
                self._past, self.playing = None, False
                return
            if self._past and 0 <= position - self._past.position < _FOLD_RATHER_THAN_SEEK:
                self._past.apply_all(timeline.events[self._past.position : position])
            else:
                self._past = timeline.state_at(position)
            self._time = self._history.busy_time[position]

    def seek_share(self, share: float) -> None:
        self.seek(bisect_left(range(self._history.length + 1), share, key=self.share_at))

    def step(self, direction: int) -> None:
        """To just before the next or the previous model call; by event where the source has no calls."""
        calls, position = self._history.timeline.latest.spend.calls, self.position
        self.playing = False
        if not calls:
            self.seek(max(0, position + direction))
        elif direction > 0:
            index = bisect_right(calls, position, key=lambda charge: charge.position)
            self.seek(calls[index].position if index < len(calls) else self._history.length)
        else:
            index = bisect_left(calls, position, key=lambda charge: charge.position)
            self.seek(calls[index - 1].position if index else 0)

    def neighbour(self, positions: Sequence[int], direction: int) -> int:
        """The index of the next or the previous of some rising event positions, wrapping around."""
        shown = self.position - 1
        index = bisect_right(positions, shown) if direction > 0 else bisect_left(positions, shown) - 1
        return index % len(positions)

    def toggle(self) -> None:
        if not self.in_past:
            self.seek(0)
        self.playing = self.in_past and not self.playing

    def change_speed(self, direction: int) -> None:
        self.speed = _SPEEDS[max(0, min(_SPEEDS.index(self.speed) + direction, len(_SPEEDS) - 1))]

    def advance(self, seconds: float) -> None:
        time = self._time + seconds * self.speed
        self.seek(bisect_right(self._history.busy_time, time) - 1)
        self._time = time
