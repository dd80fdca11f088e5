"""Token counts, and their price."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0, le=10**15)]
"""A token count in a row: anything else is damage, not spend."""


class Usage(Struct, frozen=True, omit_defaults=True, gc=False):
    """Four classes that never overlap. Output includes reasoning."""

    input: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    output: Count = 0
    cache_write_1h: Count = 0
    """The part of `cache_write` that is billed at the one-hour rate."""

    @property
    def context(self) -> int:
        return self.input + self.cache_read + self.cache_write

    def equivalent(self, cache_weight: float) -> float:
        return self.input + self.cache_write + self.output + cache_weight * self.cache_read

    def __bool__(self) -> bool:
        return bool(self.input or self.cache_read or self.cache_write or self.output)

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input + other.input,
            self.cache_read + other.cache_read,
            self.cache_write + other.cache_write,
            self.output + other.output,
            self.cache_write_1h + other.cache_write_1h,
        )

    def __sub__(self, other: Usage) -> Usage:
        """What this holds beyond `other`, class by class; never negative."""
        return Usage(
            max(self.input - other.input, 0),
            max(self.cache_read - other.cache_read, 0),
            max(self.cache_write - other.cache_write, 0),
            max(self.output - other.output, 0),
            max(self.cache_write_1h - other.cache_write_1h, 0),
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
