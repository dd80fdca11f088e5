"""Follow the size of the main thread's prompt."""

from copy import copy
from typing import Literal

from msgspec import Struct

from flipwatch.analysis.checkpoint import Copyable
from flipwatch.model.events import ModelCall, Prompt

Reset = Literal["compaction", "rotation", "session"]

_MOST_SUMMARY_CALLS = 3
_NOTABLE_MISS = 20_000


class ContextPoint(Struct, frozen=True, gc=False):
    size: int
    call: int
    """The call's index in `Spend.calls`."""
    reset: Reset | None = None
    """What replaced the history just before this call."""


class Pace(Copyable):
    """Running sums over the steps from one call to the next."""

    def __init__(self) -> None:
        self.steps = 0
        self.grown = self.carried = self.missed = 0.0

    def add(self, grown: float, carried: float, missed: float) -> None:
        """Of the `carried` tokens that the call before also sent, `missed` were not read from the cache."""
        self.steps += 1
        self.grown += grown
        self.carried += carried
        self.missed += missed


def cache_misses(call: ModelCall, carried: int) -> float:
    """How many of the `carried` tokens the call paid for in full."""
    usage = call.usage
    cached = usage.cache_read * call.prompt_size / usage.context if usage.context else 0
    return max(carried - cached, 0)


class Context(Copyable):
    def __init__(self) -> None:
        self.points: list[ContextPoint] = []
        self.peak: int | None = None
        self.floor: int | None = None
        """What a fresh context holds: the smallest first prompt of any session, or after any compaction."""
        self.model = ""
        self.pending_reset: Reset | None = None
        self.pace = Pace()
        self.restarts: list[int] = []
        """The index in `points` of the first call after each rotation."""
        self.summaries: set[int] = set()
        """The indexes of the calls that wrote the summary for a rotation, and did no work."""
        self.lost_caches: list[tuple[float, int]] = []
        """The tokens that a call paid for again in full, with its index in `Spend.calls`."""
        self._was_cached = False
        self._asked_at: int | None = None

    @property
    def last(self) -> int | None:
        return self.points[-1].size if self.points else None

    @property
    def growth_per_call(self) -> float | None:
        """The mean step from one call to the next, leaving out resets."""
        return self.pace.grown / self.pace.steps if self.pace.steps else None

    def reset(self, cause: Reset) -> None:
        asked_at, calls = self._asked_at, len(self.points)
        if cause == "rotation" and asked_at and calls - asked_at <= _MOST_SUMMARY_CALLS:
            self.summaries.update(range(asked_at, calls))
        if self.points and self.pending_reset != "rotation":
            self.pending_reset = cause

    def prompted(self, prompt: Prompt) -> None:
        # Our prompt at the start of a session is a handoff; any later one asks for a summary.
        under_way = self.pending_reset in (None, "compaction")
        self._asked_at = len(self.points) if prompt.from_flipwatch and under_way else None

    def add(self, call: ModelCall, index: int) -> ContextPoint:
        size, reset = call.prompt_size, self.pending_reset
        if reset or not self.points:
            self.floor = min(size, self.floor or size)
        elif size >= (carried := self.points[-1].size):
            missed = cache_misses(call, carried)
            if self._was_cached and missed >= max(carried / 2, _NOTABLE_MISS):
                self.lost_caches.append((missed, index))
            self.pace.add(size - carried, carried, missed)
        self._was_cached = self._was_cached or call.usage.cache_read > 0
        point = ContextPoint(size, index, reset)
        if reset == "rotation":
            self.restarts.append(len(self.points))
        self.points.append(point)
        self.peak = max(size, self.peak or 0)
        self.model, self.pending_reset = call.model, None
        return point


class Lanes(dict[int, Context]):
    """The contexts of the agents that work beside the main one."""

    def __missing__(self, lane: int) -> Context:
        return self.setdefault(lane, Context())

    def __copy__(self) -> "Lanes":
        return Lanes({lane: copy(context) for lane, context in self.items()})
