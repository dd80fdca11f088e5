"""A run's events with checkpoints, so that its state at any position is a short fold away."""

from collections.abc import Iterable
from copy import copy
from typing import Self

from flipwatch.analysis.state import RunState
from flipwatch.model.events import Event
from flipwatch.model.limits import LimitChanges

_FIRST_SPACING = 1024
_MAX_CHECKPOINTS = 96


class Timeline:
    def __init__(self, what_if: LimitChanges | None = None) -> None:
        self.events: list[Event] = []
        self.latest = RunState(what_if)
        self._checkpoints: tuple[RunState, ...] = (copy(self.latest),)
        self._spacing = _FIRST_SPACING

    def extend(self, events: Iterable[Event]) -> None:
        for event in events:
            self.events.append(event)
            self.latest.apply(event)
            if len(self.events) % self._spacing == 0:
                self._checkpoints += (copy(self.latest),)
                if len(self._checkpoints) > _MAX_CHECKPOINTS:
                    self._checkpoints, self._spacing = self._checkpoints[::2], self._spacing * 2

    def fork(self) -> Self:
        """A timeline to extend in place of this one, which stays as it is, but for its growing `events`."""
        twin = copy(self)
        twin.latest = copy(self.latest)
        return twin

    def state_at(self, position: int, near: RunState | None = None) -> RunState:
        """A new state, after the first `position` events. One from a little earlier shortens the fold."""
        start = self._checkpoints[position // self._spacing]
        if near and start.position < near.position <= position:
            start = near
        return copy(start).apply_all(self.events[start.position : position])
