"""The moment of the run that is on screen, and how it moves."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from flipwatch.analysis.state import RunState
from flipwatch.tui.reader import Snapshot

_SPEEDS = (1, 2, 5, 10, 30, 100, 300)


class Playhead:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.past: RunState | None = None
        """None while it follows the run. Each move makes a new one, so a dialog can keep it."""
        self._time = 0.0
        self.playing = False
        self.speed = 10

    @property
    def state(self) -> RunState:
        return self.past or self.snapshot.latest

    @property
    def end(self) -> int:
        return self.snapshot.latest.position

    @property
    def in_present(self) -> bool:
        return self.snapshot.running and not self.past

    def share_at(self, position: int) -> float:
        busy_time = self.snapshot.busy_time
        return busy_time[position] / busy_time[self.end] if self.end else 1.0

    def seek(self, position: int) -> None:
        """At or beyond the end, follow the run."""
        if position >= self.end:
            self.past, self.playing = None, False
        else:
            self.past = self.snapshot.timeline.state_at(position, near=self.past)
            self._time = self.snapshot.busy_time[position]

    def seek_share(self, share: float) -> None:
        self.seek(bisect_left(range(self.end + 1), share, key=self.share_at))

    def step(self, direction: int) -> None:
        """To just before the next or the previous model call; by event where the source has no calls."""
        calls, position = self.snapshot.latest.spend.calls, self.state.position
        self.playing = False
        if not calls:
            self.seek(max(0, position + direction))
        elif direction > 0:
            index = bisect_right(calls, position, key=lambda charge: charge.position)
            self.seek(calls[index].position if index < len(calls) else self.end)
        else:
            index = bisect_left(calls, position, key=lambda charge: charge.position)
            self.seek(calls[index - 1].position if index else 0)

    def neighbour(self, positions: Sequence[int], direction: int) -> int:
        """The index of the next or the previous of some rising event positions, wrapping around."""
        shown = self.state.position - 1
        index = bisect_right(positions, shown) if direction > 0 else bisect_left(positions, shown) - 1
        return index % len(positions)

    def toggle(self) -> None:
        if not self.past:
            self.seek(0)
        self.playing = bool(self.past) and not self.playing

    def change_speed(self, direction: int) -> None:
        self.speed = _SPEEDS[max(0, min(_SPEEDS.index(self.speed) + direction, len(_SPEEDS) - 1))]

    def advance(self, seconds: float) -> None:
        time = self._time + seconds * self.speed
        self.seek(bisect_right(self.snapshot.busy_time, time) - 1)
        self._time = time
