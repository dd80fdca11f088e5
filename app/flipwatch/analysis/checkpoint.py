"""Cheap copies of the fold's parts, so that a replay can seek."""

from copy import copy
from typing import Self


class Copyable:
    """Copies one level down. A list, set or dict in a subclass must hold only immutable values."""

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = {
            name: copy(value) if isinstance(value, _MUTABLE) else value for name, value in vars(self).items()
        }
        return twin

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(copy(other)) == vars(copy(self))


_MUTABLE = (list, set, dict, Copyable)
