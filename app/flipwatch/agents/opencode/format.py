"""OpenCode's logs: how to recognise one, and where they are kept."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in, newest
from flipwatch.agents.opencode.database import SessionLog, is_database, snapshot, stored_sessions
from flipwatch.agents.opencode.thread import Stream
from flipwatch.model.errors import UserError


class OpenCodeFormat(LogFormat):
    name = "opencode"
    stream_decoder = Stream
    logs_call_after_tools = True

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        is_ours = "sessionID" in row and ("part" in row or "error" in row)
        return "stream" if is_ours and str(row.get("type")) in Stream.row_types else None

    def open(self, session: Session) -> SessionLog:
        return SessionLog(session.path, session.id)

    def session_in(self, path: Path) -> Session | None:
        """A database stands for its newest main session, and `PATH#ID` for that session."""
        file, _, id = str(path).rpartition("#")
        if is_database(path):
            session = newest(self._stored(path, None))
        elif is_database(Path(file)):
            session = newest(self._stored(Path(file), id))
        else:
            return None
        if not session:
            problem = f"{path} holds no session" if path.exists() else f"{file} holds no session {id!r}"
            raise UserError(problem)
        return session

    def sessions(self, environment: Environment, wanted: str = "") -> Iterator[Session]:
        for path in _databases(environment):
            with suppress(UserError):  # OpenCode may still be creating it
                yield from self._stored(path, wanted or None)

    def _stored(self, path: Path, id: str | None) -> list[Session]:
        with snapshot(path) as database:
            return [Session(self, each.id, path, each.modified) for each in stored_sessions(database, id)]


def _databases(environment: Environment) -> list[Path]:
    """Builds from other release channels each keep a database of their own."""
    folder = Path(environment.get("XDG_DATA_HOME") or home_in(environment) / ".local/share") / "opencode"
    chosen = environment.get("OPENCODE_DB")
    return [folder / chosen] if chosen else sorted(folder.glob("opencode*.db"))
