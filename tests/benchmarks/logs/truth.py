"""What a correct reader finds in the generated logs."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


class Usage(NamedTuple):
    """Four classes that never overlap, named as in flipwatch's report."""

    input: int
    cache_read: int
    cache_write: int
    output: int

    @property
    def context(self) -> int:
        return self.input + self.cache_read + self.cache_write


@dataclass
class Truth:
    logs: list[str] = field(default_factory=list)
    bytes: int = 0
    calls: int = 0
    compactions: int = 0
    tokens: dict[str, int] = field(default_factory=lambda: dict.fromkeys(Usage._fields, 0))
    context_peak: int = 0
    edits: Counter[str] = field(default_factory=Counter)  # by absolute path

    def add_call(self, usage: Usage) -> None:
        self.calls += 1
        self.context_peak = max(self.context_peak, usage.context)
        for name, count in usage._asdict().items():
            self.tokens[name] += count
