"""What a run may spend, and what happens when it does."""

from collections.abc import Mapping
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

Action = Literal["warn", "pause", "rotate", "kill"]

BACKSTOP_TOKENS = 5_000_000
WARNING_SHARE = 0.8


class Limits(Struct, frozen=True):
    budget_tokens: int | None = None
    """In equivalent tokens: fresh input + cache writes + output + `cache_weight` x cache reads."""
    cache_weight: float = 0.1
    budget_usd: float | None = None
    max_time: float | None = None
    """In seconds."""
    max_edits_per_file: int | None = None
    on_budget: Action = "kill"
    on_oscillation: Action = "warn"
    rotate_at: int | Literal["auto"] | None = None
    max_rotations: int = 50

    @property
    def capped(self) -> bool:
        return any((self.budget_tokens, self.budget_usd, self.max_time, self.max_edits_per_file))


class LimitChanges(Struct, frozen=True):
    """New values for some limits, by name. The others stay as they are."""

    named: Mapping[str, Any]

    def __bool__(self) -> bool:
        return bool(self.named)

    def over(self, limits: Limits) -> Limits:
        return replace(limits, **self.named)
