"""Open OpenCode's database so that nothing can be written, and nothing read but the conversations."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flipwatch.model.errors import UserError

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


class BusyError(UserError):
    """OpenCode holds a lock that will pass."""


class StoredSession(NamedTuple):
    id: str
    directory: str
    created: float
    modified: float


def is_database(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:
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
        with closing(
            sqlite3.connect(uri, timeout=_LOCK_WAIT_SECONDS, uri=True, check_same_thread=False)
        ) as database:
            database.set_authorizer(authorize)
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("BEGIN")
            yield database
    except sqlite3.Error as error:
        is_busy = getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
        raise (BusyError if is_busy else UserError)(
            f"cannot read {path} as OpenCode's database: {error}"
        ) from error


def main_sessions(database: Connection) -> list[StoredSession]:
    return _sessions(database, "parent_id IS NULL")


def session_named(database: Connection, id: str) -> StoredSession | None:
    return next(iter(_sessions(database, "id = ?", id)), None)


def children_of(database: Connection, id: str) -> list[StoredSession]:
    return _sessions(database, "parent_id = ?", id)


def _sessions(database: Connection, condition: str, *values: str) -> list[StoredSession]:
    return [
        StoredSession(*row) for row in database.execute(f"{_SESSIONS} {condition}", values) if None not in row
    ]
