"""Open OpenCode's database so that nothing can be written, and nothing read but the conversations."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import msgspec

from flipwatch.agents.stored import first_bytes
from flipwatch.logs.decoder import MALFORMED, recover
from flipwatch.model.errors import UserError

if TYPE_CHECKING:
    from sqlite3 import Connection

READABLE_TABLES = frozenset({"session", "message", "part", "session_v2", "session_message", "sqlite_master"})
_MAGIC = b"SQLite format 3\0"
_LOCK_WAIT_SECONDS = 0.2
_MESSAGES_OF = {"session": "message", "session_v2": "session_message"}
"""The tables of OpenCode 1 and of OpenCode 2. An upgrade copies the first pair and leaves it in place."""
_SESSIONS = """
    SELECT CAST(id AS TEXT), CAST(directory AS TEXT), CAST(time_created AS REAL) / 1000,
        max(CAST(time_updated AS REAL), coalesce((
            SELECT CAST(time_updated AS REAL) FROM {messages} WHERE session_id = {sessions}.id
            ORDER BY time_created DESC LIMIT 1
        ), 0)) / 1000
    FROM {sessions} WHERE {condition}
"""
Shape = TypeVar("Shape")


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


def tables_in(database: Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def stored_sessions(database: Connection, condition: str, *values: str) -> list[StoredSession]:
    """Each session once, whichever version's tables hold it."""
    found: list[StoredSession] = []
    for sessions in tables_in(database) & _MESSAGES_OF.keys():
        query = _SESSIONS.format(sessions=sessions, messages=_MESSAGES_OF[sessions], condition=condition)
        found += [StoredSession(*row) for row in database.execute(query, values) if None not in row]
    return list({each.id: each for each in sorted(found, key=lambda each: each.modified)}.values())


def has_sessions_table(database: Connection) -> bool:
    return not tables_in(database).isdisjoint(_MESSAGES_OF)


def parse(data: bytes, shape: type[Shape]) -> Shape | None:
    with suppress(*MALFORMED):
        return msgspec.json.decode(data, type=shape)
    with suppress(*MALFORMED, IndexError):  # a lone surrogate, perhaps
        records, damaged = recover(data)
        return None if damaged else msgspec.json.decode(records[0], type=shape)
    return None
