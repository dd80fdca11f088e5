"""Note what enters the main thread's context, by size alone."""

import re
from functools import lru_cache

from msgspec import Struct

from flipwatch.analysis.checkpoint import Copyable
from flipwatch.analysis.context import ContextPoint
from flipwatch.model.events import ToolCall

CHARACTERS_PER_TOKEN = 2.7
"""Code and tool output are denser than prose."""
_JUMPS_KEPT = 3

Origin = tuple[str, str]
"""A tool's name or a kind of message, and the file if there is one."""


class Arrival(Struct, frozen=True, gc=False):
    call: ToolCall
    path: str
    tokens: float


class FileRead(Struct, frozen=True, gc=False):
    path: str
    call: int
    """The index in `Spend.calls` of the main call that asked for it."""
    again: bool
    """It was last read before a rotation."""


class Jump(Struct, frozen=True, gc=False):
    before: ContextPoint
    after: ContextPoint
    cause: Arrival | None

    @property
    def tokens(self) -> int:
        return self.after.size - self.before.size


@lru_cache(maxsize=256)
def _searches(tool: str) -> bool:
    return bool(re.search("grep|glob|search|find", tool, re.IGNORECASE))


def names_a_file(call: ToolCall) -> bool:
    """Whether the call's target is one path, as opposed to a command, a pattern or a list of paths."""
    return call.kind in ("read", "edit") and not _searches(call.name) and ", " not in call.target


class Contents(Copyable):
    def __init__(self) -> None:
        self.opening: ContextPoint | None = None
        """The first call since the history was last replaced."""
        self.characters: dict[Origin, int] = {}
        """What came between that call and the latest."""
        self.written = 0
        """How many of those characters the model wrote."""
        self.jumps: list[Jump] = []
        """The largest steps of the whole run, the largest first."""
        self.reads: list[FileRead] = []
        self._unsent: list[tuple[Origin, int, int]] = []
        self._largest: Arrival | None = None
        self._early: Arrival | None = None
        self._latest = ContextPoint(0, 0)
        self._rotations = 0
        self._last_read: dict[str, int] = {}

    def add(self, name: str, path: str = "", *, written: int = 0, received: int = 0) -> None:
        if self.opening:
            self._unsent.append(((name, path), written, received))

    def add_result(self, call: ToolCall, path: str, characters: int) -> None:
        self.add(call.name, path, written=call.size, received=characters)
        tokens = (call.size + characters) / CHARACTERS_PER_TOKEN
        if self._largest is None or tokens > self._largest.tokens:
            self._largest = Arrival(call, path, tokens)
        if path and call.kind == "read":
            again = self._last_read.get(path, self._rotations) < self._rotations
            self.reads.append(FileRead(path, self._latest.call, again))
            self._last_read[path] = self._rotations

    def send(self, point: ContextPoint) -> None:
        """Note a main call, whose prompt holds everything that was added before it."""
        step, largest = point.size - self._latest.size, self._largest
        self._rotations += point.reset == "rotation"
        if point.reset or not self.opening:
            self.opening, self.characters, self.written = point, {}, 0
        else:
            for origin, written, received in self._unsent:
                self.characters[origin] = self.characters.get(origin, 0) + written + received
                self.written += written
            if len(self.jumps) < _JUMPS_KEPT or step > self.jumps[-1].tokens:
                self._keep_jump(step, point)
        # Some agents log a call's usage after its tools' results, so a result too large for this step
        # may explain the next.
        self._early = largest if largest and (largest.tokens > 2 * step or point is self.opening) else None
        self._unsent, self._largest, self._latest = [], None, point

    def _keep_jump(self, step: int, point: ContextPoint) -> None:
        suspects = [each for each in (self._largest, self._early) if each and each.tokens >= step / 8]
        cause = min(suspects, key=lambda each: abs(each.tokens - step), default=None)
        jumps = sorted([*self.jumps, Jump(self._latest, point, cause)], key=lambda jump: -jump.tokens)
        self.jumps = jumps[:_JUMPS_KEPT]
