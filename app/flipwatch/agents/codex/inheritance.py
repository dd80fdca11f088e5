"""Tell a thread's own rows from the history that a fork or a subagent copies from its parent."""

import math

from flipwatch.agents.codex.rows import Payload, Row, created_at

_COPYING_SECONDS = 1.0


class Inheritance:
    """Copied rows are stamped anew, so their times alone say little."""

    def __init__(self, meta: Payload, at: float) -> None:
        self.has_parent = bool(meta.forked_from_id) or meta.is_subagent
        self._first_own_ordinal = meta.subagent_history_start_ordinal
        self._created = created_at(meta.id)
        self._copied_by = at + _COPYING_SECONDS
        self._copying = self._is_fork = bool(meta.forked_from_id)
        self._has_own_turn = False

    def parent_follows(self) -> None:
        self.has_parent = self._copying = self._is_fork = True

    def covers(self, row: Row, payload: Payload, at: float) -> bool:
        if self._first_own_ordinal is not None and row.ordinal is not None:
            return row.ordinal < self._first_own_ordinal
        if payload.type == "task_started" and self._created and (started := created_at(payload.turn_id)):
            self._has_own_turn |= started >= self._created
            self._copying = not self._has_own_turn
            if self._is_fork:
                self._copied_by = math.inf
        elif at > self._copied_by:  # without better evidence: the copy is written in one burst
            self._copying = False
        return self._copying
