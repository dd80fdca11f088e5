"""A run's events with checkpoints, so that its state at any position is a short fold away."""

from collections.abc import Iterable
from copy import copy

from flipwatch.analysis.state import RunState
from flipwatch.model.events import Event
from flipwatch.model.limits import LimitChanges

_FIRST_SPACING = 1024
_MAX_CHECKPOINTS = 96


class Timeline:
    def __init__(self, what_if: LimitChanges | None = None) -> None:
        self.events: list[Event] = []
        self.latest = RunState(what_if)
        self._checkpoints = [copy(self.latest)]
        self._spacing = _FIRST_SPACING

    def extend(self, events: Iterable[Event]) -> None:
        for event in events:
            self.events.append(event)
            self.latest.apply(event)
            if len(self.events) % self._spacing == 0:
                self._checkpoints.append(copy(self.latest))
                if len(self._checkpoints) > _MAX_CHECKPOINTS:
                    self._checkpoints, self._spacing = self._checkpoints[::2], self._spacing * 2

    def state_at(self, position: int) -> RunState:
        """The state after the first `position` events. It is the caller's to keep or to fold further."""
        state = copy(self._checkpoints[position // self._spacing])
        return state.apply_all(self.events[state.position : position])
