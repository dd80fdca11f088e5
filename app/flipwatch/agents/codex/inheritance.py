"""Tell a thread's own rows from the history that a fork or a subagent copies from its parent."""

from flipwatch.agents.codex.rows import Payload, Row, created_at

_COPYING_SECONDS = 1.0


class Inheritance:
    """Copied rows are stamped anew, so their times alone say little."""

    def __init__(self, meta: Payload, at: float) -> None:
        self.has_parent = bool(meta.forked_from_id) or meta.is_subagent
        self._first_own_ordinal = meta.subagent_history_start_ordinal
        self._created = created_at(meta.id)
        self._copied_by = at + _COPYING_SECONDS
        self._copying = bool(meta.forked_from_id)

    def parent_follows(self) -> None:
        self.has_parent = self._copying = True

    def covers(self, row: Row, payload: Payload, at: float) -> bool:
        if self._first_own_ordinal is not None and row.ordinal is not None:
            return row.ordinal < self._first_own_ordinal
        if payload.type == "task_started" and self._created and (started := created_at(payload.turn_id)):
            self._copying = started < self._created and bool(self._copied_by)
            self._copied_by = float("inf") if self._copying else 0.0
        elif at > self._copied_by:  # versions without such ids: the copy is written in one burst
            self._copying = False
        return self._copying
