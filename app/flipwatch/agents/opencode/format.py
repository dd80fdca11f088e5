"""OpenCode's logs: how to recognise one, and where they are kept."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in
from flipwatch.agents.opencode.database import SessionLog, is_database, main_sessions, session_named, snapshot
from flipwatch.agents.opencode.thread import Stream
from flipwatch.model.errors import UserError


class OpenCodeFormat(LogFormat):
    name = "opencode"
    logs_call_after_tools = True

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        is_ours = "sessionID" in row and ("part" in row or "error" in row)
        return "stream" if is_ours and str(row.get("type")) in Stream.row_types else None

    def stream_decoder(self) -> Stream:
        return Stream()

    def open(self, session: Session) -> SessionLog:
        return SessionLog(session.path, session.id)

    def session_in(self, path: Path) -> Session | None:
        """A database stands for its newest main session, and `PATH#ID` for that session."""
        file, _, id = str(path).rpartition("#")
        if is_database(path):
            session = max(self._main_sessions(path), key=lambda session: session.modified, default=None)
        elif is_database(Path(file)):
            session = self._named(Path(file), id)
        else:
            return None
        if not session:
            raise UserError(
                f"{path} holds no session" if path.exists() else f"{file} holds no session {id!r}"
            )
        return session

    def sessions(self, environment: Environment) -> Iterator[Session]:
        for path in _databases(environment):
            with suppress(UserError):  # OpenCode may still be creating it
                yield from self._main_sessions(path)

    def find(self, session_id: str, environment: Environment) -> Session | None:
        for path in _databases(environment):
            with suppress(UserError):
                if session := self._named(path, session_id):
                    return session
        return None

    def _main_sessions(self, path: Path) -> list[Session]:
        with snapshot(path) as database:
            return [Session(self, stored.id, path, stored.modified) for stored in main_sessions(database)]

    def _named(self, path: Path, id: str) -> Session | None:
        with snapshot(path) as database:
            stored = session_named(database, id)
        return Session(self, id, path, stored.modified) if stored else None


def _databases(environment: Environment) -> list[Path]:
    """Builds from other release channels each keep a database of their own."""
    folder = Path(environment.get("XDG_DATA_HOME") or home_in(environment) / ".local/share") / "opencode"
    chosen = environment.get("OPENCODE_DB")
    return [folder / chosen] if chosen else sorted(folder.glob("opencode*.db"))
