"""OpenCode's logs: how to recognise one, and where they are kept."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in, newest
from flipwatch.agents.opencode.database import has_sessions_table, is_database, snapshot, stored_sessions
from flipwatch.agents.opencode.thread import Stream
from flipwatch.logs.log import Log
from flipwatch.model.errors import UserError
from flipwatch.model.units import counted

_MAIN = "parent_id IS NULL"


class OpenCodeFormat(LogFormat):
    name = "opencode"
    stream_decoder = Stream
    logs_call_after_tools = True

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        is_ours = "sessionID" in row and ("part" in row or "error" in row)
        return "stream" if is_ours and str(row.get("type")) in Stream.row_types else None

    def open(self, session: Session) -> Log:
        from flipwatch.agents.opencode.session_log import SessionLog

        return SessionLog(session.path, session.id)

    def session_in(self, path: Path) -> Session | None:
        """A database stands for its newest main session, and `PATH#ID` for that session."""
        file, _, id = str(path).rpartition("#")
        if is_database(path):
            session = newest(self._stored(path, _MAIN))
        elif is_database(Path(file)):
            session = newest(self._stored(Path(file), "id = ?", id))
        else:
            return None
        if not session:
            problem = f"{path} holds no session" if path.exists() else f"{file} holds no session {id!r}"
            raise UserError(problem)
        return session

    def sessions(self, environment: Environment, wanted: str = "") -> Iterator[Session]:
        return self._in_any_database(environment, *(("id = ?", wanted) if wanted else (_MAIN,)))

    def subagents(self, environment: Environment) -> Iterator[Session]:
        return self._in_any_database(environment, f"NOT {_MAIN}")

    def unread_stores(self, environment: Environment) -> Iterator[str]:
        for path in _databases(environment):
            try:
                self._stored(path, "id = ?", "")
            except UserError as error:
                yield str(error)
        store = _folder(environment) / "storage"
        if older := {path.stem for path in store.glob("session/*/*.json")}:
            older -= {session.id for session in self._in_any_database(environment, "TRUE")}
        if older:
            held = counted(len(older), "session")
            yield f"flipwatch does not read OpenCode's JSON store from before 1.2: {held} in {store}"

    def _in_any_database(self, environment: Environment, condition: str, *values: str) -> Iterator[Session]:
        for path in _databases(environment):
            with suppress(UserError):  # OpenCode may still be creating it
                yield from self._stored(path, condition, *values)

    def _stored(self, path: Path, condition: str, *values: str) -> list[Session]:
        with snapshot(path) as database:
            if not has_sessions_table(database):
                raise UserError(f"{path} is an SQLite database without the session tables of OpenCode 1 or 2")
            found = stored_sessions(database, condition, *values)
        return [Session(self, each.id, path, each.modified) for each in found]


def _folder(environment: Environment) -> Path:
    return Path(environment.get("XDG_DATA_HOME") or home_in(environment) / ".local/share") / "opencode"


def _databases(environment: Environment) -> list[Path]:
    """Builds from other release channels each keep a database of their own."""
    folder, chosen = _folder(environment), environment.get("OPENCODE_DB")
    return [folder / chosen] if chosen else sorted(folder.glob("opencode*.db"))
