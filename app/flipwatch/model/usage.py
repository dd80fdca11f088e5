"""Token counts, and their price."""

from __future__ import annotations

from functools import cache
from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0, le=10**15)]
"""A token count in a row: anything else is damage, not spend."""
_MOST_DOLLARS = 1e9
Dollars = Annotated[float, Meta(ge=0, le=_MOST_DOLLARS)]


def logged_dollars(cost: object) -> float | None:
    """A cost that a row may hold in any form. A bad one must not lose the row's tokens."""
    return float(cost) if isinstance(cost, int | float) and 0 <= cost <= _MOST_DOLLARS else None


@cache
def tier_named(*names: str | None) -> str:
    """The first that is not the standard tier of service, whatever its vendor calls that; or else nothing."""
    return next((name for name in names if name and name not in ("standard", "default", "auto")), "")


class Usage(Struct, frozen=True, omit_defaults=True, gc=False):
    """Four classes that never overlap. Output includes reasoning."""

    input: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    output: Count = 0
    cache_write_1h: Count = 0
    """The part of `cache_write` that is billed at the one-hour rate."""
    web_searches: Count = 0
    """Searches that the provider ran, and bills on top of the tokens."""

    @property
    def context(self) -> int:
        return self.input + self.cache_read + self.cache_write

    def equivalent(self, cache_weight: float) -> float:
        return self.input + self.cache_write + self.output + cache_weight * self.cache_read

    def __bool__(self) -> bool:
        return bool(self.input or self.cache_read or self.cache_write or self.output or self.web_searches)

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input + other.input,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.output + other.output,
            self.cache_write_1h + other.cache_write_1h,
            self.web_searches + other.web_searches,
        )

    def __sub__(self, other: Usage) -> Usage:
        """What this holds beyond `other`, class by class; never negative."""
        return Usage(
            max(self.input - other.input, 0),
            max(self.cache_read - other.cache_read, 0),
            max(self.cache_write - other.cache_write, 0),
            max(self.output - other.output, 0),
            max(self.cache_write_1h - other.cache_write_1h, 0),
            max(self.web_searches - other.web_searches, 0),
        )

    def __or__(self, other: Usage) -> Usage:
        """The larger count of each class."""
        return self + (other - self)


class Rates(Struct, frozen=True, gc=False):
    """Dollars per million tokens, for calls whose context is larger than `above`."""

    input: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    output: float
    above: int = -1

    def cost(self, usage: Usage) -> float:
        return (
            self.input * usage.input
            + self.cache_read * usage.cache_read
            + self.cache_write * (usage.cache_write - usage.cache_write_1h)
            + self.cache_write_1h * usage.cache_write_1h
            + self.output * usage.output
        ) / 1e6
