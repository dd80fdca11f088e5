"""What a run may spend, and what happens when it does."""

from typing import Literal

from msgspec import Struct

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
