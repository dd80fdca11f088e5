"""Follow the size of the main thread's prompt."""

from typing import Literal

from msgspec import Struct

from flipwatch.analysis.checkpoint import Copyable
from flipwatch.events import ModelCall

Reset = Literal["compaction", "rotation", "session"]


class ContextPoint(Struct, frozen=True, gc=False):
    size: int
    call: int
    """The call's index in `Spend.calls`."""
    reset: Reset | None = None
    """What replaced the history just before this call."""


class Context(Copyable):
    def __init__(self) -> None:
        self.points: list[ContextPoint] = []
        self.peak: int | None = None
        self.floor: int | None = None
        """The smallest first prompt of any session: what a fresh context holds."""
        self.model = ""
        self.pending_reset: Reset | None = None
        self._grown = self._steps = 0

    @property
    def last(self) -> int | None:
        return self.points[-1].size if self.points else None

    @property
    def growth_per_call(self) -> float | None:
        """The mean step from one call to the next, leaving out resets."""
        return self._grown / self._steps if self._steps else None

    def reset(self, cause: Reset) -> None:
        if self.points and self.pending_reset != "rotation":
            self.pending_reset = cause

    def add(self, call: ModelCall, index: int) -> None:
        size, reset = call.prompt_size, self.pending_reset
        if not self.points or reset in ("rotation", "session"):
            self.floor = min(size, self.floor or size)
        elif reset is None and (step := size - self.points[-1].size) >= 0:
            self._grown += step
            self._steps += 1
        self.points.append(ContextPoint(size, index, reset))
        self.peak = max(size, self.peak or 0)
        self.model, self.pending_reset = call.model, None
