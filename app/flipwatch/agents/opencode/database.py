"""Follow a session, with its subagents, in OpenCode's database.

It is opened so that nothing can be written, and nothing read but the conversations.
"""

from __future__ import annotations

import heapq
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import msgspec

from flipwatch.agents.opencode.thread import Message, Part, Thread
from flipwatch.agents.stored import first_bytes, modified_time
from flipwatch.logs.decoder import MALFORMED, recover
from flipwatch.model.errors import UserError
from flipwatch.model.events import Damage, Event, SessionStarted

if TYPE_CHECKING:
    from sqlite3 import Connection

READABLE_TABLES = frozenset({"session", "message", "part"})
_MAGIC = b"SQLite format 3\0"
_LOCK_WAIT_SECONDS = 0.2
_SESSIONS = """
    SELECT CAST(id AS TEXT), CAST(directory AS TEXT), CAST(time_created AS REAL) / 1000,
        max(CAST(time_updated AS REAL), coalesce((
            SELECT CAST(time_updated AS REAL) FROM message WHERE session_id = session.id
            ORDER BY time_created DESC LIMIT 1
        ), 0)) / 1000
    FROM session WHERE
"""
Shape = TypeVar("Shape", Part, Message)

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


class BusyError(UserError):
    """OpenCode has locked the database for a moment."""


class StoredSession(NamedTuple):
    id: str
    directory: str
    created: float
    modified: float


def is_database(path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and first_bytes(path, len(_MAGIC)) == _MAGIC
    return False


def write_ahead_log(path: Path) -> Path:
    return Path(f"{path.resolve()}-wal")


@contextmanager
def snapshot(path: Path) -> Iterator[Connection]:
    """One consistent view. The file also holds the user's credentials, which the authorizer keeps out."""
    import sqlite3

    harmless = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_TRANSACTION)

    def authorize(action: int, table: str | None, *_: str | None) -> int:
        allowed = action in harmless or (action == sqlite3.SQLITE_READ and table in READABLE_TABLES)
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY

    # With no OpenCode running, even a read-only connection would create files beside the database.
    mode = "mode=ro" if write_ahead_log(path).exists() else "mode=ro&immutable=1"
    uri = f"{path.resolve().as_uri()}?{mode}"
    try:
        database = sqlite3.connect(uri, timeout=_LOCK_WAIT_SECONDS, uri=True, check_same_thread=False)
        with closing(database):
            database.set_authorizer(authorize)
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        is_busy = getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
        failure = BusyError if is_busy else UserError
        raise failure(f"cannot read {path} as OpenCode's database: {error}") from error


def stored_sessions(database: Connection, id: str | None) -> list[StoredSession]:
    """The session with that id, which may be a subagent's, or else every main session."""
    return _sessions(database, "parent_id IS NULL") if id is None else _sessions(database, "id = ?", id)


def _sessions(database: Connection, condition: str, *values: str) -> list[StoredSession]:
    rows = database.execute(f"{_SESSIONS} {condition}", values)
    return [StoredSession(*row) for row in rows if None not in row]


class _Followed:
    """The main session or a subagent's."""

    def __init__(self, thread: Thread, created: float) -> None:
        self.thread, self._created = thread, created
        self.unfinished: dict[str, int] = {}
        """The parts to read, or to read again, with their row numbers."""
        self._newest = (0, "")
        self._listed: set[str] = set()
        self._message: tuple[str, Message | None] = ("", None)

    def list_new_parts(self, database: Connection, session: str) -> None:
        rows = database.execute(_NEW_PARTS, (session, self._newest[0])).fetchall()
        if self._newest[0] and rows[:1] != [self._newest]:  # an undo deleted it, and numbers are reused
            rows = database.execute(_NEW_PARTS, (session, 0)).fetchall()
        self._newest = rows[-1] if rows else (0, "")
        self.unfinished.update((id, number) for number, id in rows if id not in self._listed)
        self._listed.update(self.unfinished)

    def own_message(self, database: Connection, id: str) -> Message | None:
        """None for a message that a fork copied: it keeps its time, which is before the fork's."""
        if id != self._message[0]:
            self._message = id, Message()
            for _, created, _, data in database.execute(f"{_MESSAGE} id = ?", (id,)):
                self._message = id, None if created < self._created else _parse(data, Message) or Message()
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

    def read(self, final: bool = False) -> Iterator[Event]:
        times = [modified_time(file) for file in self.paths]
        if (times == self._settled and not final) or not self._path.exists():
            return
        has_settled = abs(time.time() - max(times)) > _SETTLING_SECONDS
        try:
            with snapshot(self._path) as database:
                yield from self._read(database, final)
        except BusyError:
            if final:
                raise
        else:
            self._settled, self.progress = times if has_settled else [], 1.0

    def _read(self, database: Connection, final: bool) -> Iterator[Event]:
        if not self._followed:
            if not (main := next(iter(stored_sessions(database, self._session)), None)):
                return
            self._followed[main.id] = _Followed(Thread(main.id), main.created)
            yield SessionStarted(main.created, main.id, "opencode", main.directory)
        self._find_subagents(database)
        for id, followed in self._followed.items():
            followed.list_new_parts(database, id)
        yield from self._in_time_order(database, final)
        yield from self._failure(database)

    def _find_subagents(self, database: Connection) -> None:
        parents = list(self._followed)
        while parents:
            for child in _sessions(database, "parent_id = ?", parents.pop()):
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
            for event in followed.decode(at, id, number, _parse(data, Part), message, final):
                heapq.heappush(held, (event.at, next(order), event))
            while held and held[0][0] <= at:
                yield heapq.heappop(held)[2]
        yield from (event for _, _, event in sorted(held))

    def _failure(self, database: Connection) -> Iterable[Event]:
        """A turn that fails or is interrupted ends with no part to say so."""
        latest = f"{_MESSAGE} session_id = ? ORDER BY time_created DESC, id DESC LIMIT 1"
        for id, _, updated, data in database.execute(latest, (self._session,)):
            if id != self._failed_message and (message := _parse(data, Message)) and message.error:
                self._failed_message = id
                return self._followed[self._session].thread.fail(updated, message.error)
        return ()


def _parse(data: bytes, shape: type[Shape]) -> Shape | None:
    with suppress(*MALFORMED):
        return msgspec.json.decode(data, type=shape)
    with suppress(*MALFORMED, IndexError):  # a lone surrogate, perhaps
        records, damaged = recover(data)
        return None if damaged else msgspec.json.decode(records[0], type=shape)
    return None
