"""Follow a session, with its subagents, in OpenCode's database."""

from __future__ import annotations

import heapq
import time
from collections.abc import Iterable, Iterator
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from flipwatch.agents.opencode.database import (
    BusyError,
    parse,
    snapshot,
    stored_sessions,
    tables_in,
    write_ahead_log,
)
from flipwatch.agents.opencode.messages import WholeMessages
from flipwatch.agents.opencode.thread import Message, Part, Stream, Thread
from flipwatch.agents.stored import modified_time
from flipwatch.logs.decoder import MALFORMED
from flipwatch.logs.estimator import Estimator
from flipwatch.model.events import Damage, Event, SessionStarted

if TYPE_CHECKING:
    from sqlite3 import Connection

_SETTLING_SECONDS = 1.0
"""A commit shows a moment after its write, and file times are coarse, so a recent change is read again."""

_NEW_PARTS = "SELECT rowid, id FROM part WHERE session_id = ? AND rowid >= ? ORDER BY rowid"
_PART = """
    SELECT message_id, coalesce(CAST(time_created AS REAL), 0) / 1000, coalesce(CAST(data AS BLOB), x'')
    FROM part WHERE id = ?
"""
_MESSAGE = """
    SELECT id, coalesce(CAST(time_created AS REAL), 0) / 1000, coalesce(CAST(time_updated AS REAL), 0) / 1000,
        coalesce(CAST(data AS BLOB), x'')
    FROM message WHERE
"""


class _Followed:
    """The main session or a subagent's."""

    def __init__(self, thread: Thread, created: float) -> None:
        self.thread, self._created = thread, created
        self.whole_messages = WholeMessages(thread, created)
        self.unfinished: dict[str, int] = {}
        """The parts to read, or to read again, with their row numbers."""
        self._newest = (0, "")
        self.listed: set[str] = set()
        self._message: tuple[str, Message | None] = ("", None)

    def list_new_parts(self, database: Connection, session: str) -> None:
        rows = database.execute(_NEW_PARTS, (session, self._newest[0])).fetchall()
        if self._newest[0] and rows[:1] != [self._newest]:  # an undo deleted it, and numbers are reused
            rows = database.execute(_NEW_PARTS, (session, 0)).fetchall()
        self._newest = rows[-1] if rows else (0, "")
        self.unfinished.update((id, number) for number, id in rows if id not in self.listed)
        self.listed.update(self.unfinished)

    def own_message(self, database: Connection, id: str) -> Message | None:
        """None for a message that a fork copied: it keeps its time, which is before the fork's."""
        if id != self._message[0]:
            self._message = id, Message()
            for _, created, _, data in database.execute(f"{_MESSAGE} id = ?", (id,)):
                self._message = id, None if created < self._created else parse(data, Message) or Message()
        return self._message[1]

    def decode(
        self, at: float, id: str, number: int, part: Part | None, message: Message, final: bool
    ) -> Iterable[Event]:
        if not part:
            return (Damage(at),)
        if part.type == "step-start":
            self.unfinished.clear()  # what an earlier step left unfinished will stay so
        elif part.state and part.state.status in ("pending", "running"):
            self.unfinished[id] = number
        elif part.time and not (part.time.end or final or message.role == "user"):
            self.unfinished[id] = number  # the model is still writing it
            return ()
        try:
            return list(self.thread.decode(at, id, part, message))
        except MALFORMED:
            return (Damage(at),)


class SessionLog:
    def __init__(self, path: Path, session_id: str) -> None:
        self.progress = 0.0
        self._path, self._session = path, session_id
        self.paths = (path, write_ahead_log(path))
        self._settled: list[float] = []
        self._followed: dict[str, _Followed] = {}
        self._failed_message = ""
        self._estimator = Estimator(Stream.times_calls_at_end)

    def read(self, final: bool = False) -> Iterator[Event]:
        times = [modified_time(file) for file in self.paths]
        if (times == self._settled and not final) or not self._path.exists():
            return
        has_settled = abs(time.time() - max(times)) > _SETTLING_SECONDS
        try:
            with snapshot(self._path) as database:
                yield from self._estimator.fill(self._read(database, final))
        except BusyError:
            if final:
                raise
        else:
            self._settled, self.progress = times if has_settled else [], 1.0

    def _read(self, database: Connection, final: bool) -> Iterator[Event]:
        if not self._followed:
            if not (main := next(iter(stored_sessions(database, "id = ?", self._session)), None)):
                return
            self._followed[main.id] = _Followed(Thread(main.id), main.created)
            yield SessionStarted(main.created, main.id, "opencode", main.directory)
        self._find_subagents(database)
        tables = tables_in(database)
        if "part" in tables:
            for id, followed in self._followed.items():
                followed.list_new_parts(database, id)
            yield from self._in_time_order(database, final)
            yield from self._failure(database)
        # Version 1 already has this table, so without `session_v2` it counts only if there are no parts.
        if "session_v2" in tables or (
            "session_message" in tables and not self._followed[self._session].listed
        ):
            threads = self._followed.items()
            news = [one.whole_messages.read(database, id, "message" in tables, final) for id, one in threads]
            yield from heapq.merge(*news, key=attrgetter("at"))

    def _find_subagents(self, database: Connection) -> None:
        parents = list(self._followed)
        while parents:
            for child in stored_sessions(database, "parent_id = ?", parents.pop()):
                if child.id not in self._followed:
                    label = f"subagent {child.id[-7:]}"
                    self._followed[child.id] = _Followed(Thread(self._session, label), child.created)
                    parents.append(child.id)

    def _in_time_order(self, database: Connection, final: bool) -> Iterator[Event]:
        """A tool's part holds its end too, which can come long after the parts that follow it."""
        parts = [(row, id, one) for one in self._followed.values() for id, row in one.unfinished.items()]
        parts.sort(key=lambda part: part[0])
        for followed in self._followed.values():
            followed.unfinished = {}
        held: list[tuple[float, int, Event]] = []
        order = count()
        for done, (number, id, followed) in enumerate(parts):
            self.progress = max(self.progress, done / len(parts))
            if not (row := database.execute(_PART, (id,)).fetchone()):
                continue
            message_id, at, data = row
            if not (message := followed.own_message(database, message_id)):
                continue
            for event in followed.decode(at, id, number, parse(data, Part), message, final):
                heapq.heappush(held, (event.at, next(order), event))
            while held and held[0][0] <= at:
                yield heapq.heappop(held)[2]
        yield from (event for _, _, event in sorted(held))

    def _failure(self, database: Connection) -> Iterable[Event]:
        """A turn that fails or is interrupted ends with no part to say so."""
        latest = f"{_MESSAGE} session_id = ? ORDER BY time_created DESC, id DESC LIMIT 1"
        for id, _, updated, data in database.execute(latest, (self._session,)):
            if id != self._failed_message and (message := parse(data, Message)) and message.error:
                self._failed_message = id
                return self._followed[self._session].thread.fail(updated, message.error)
        return ()
