"""DeepSeek Harness's logs: how to recognise one, and where they are kept."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from flipwatch.agents.dsh.folders import LOG_NAME, folder_name, header_in, newest_log
from flipwatch.agents.dsh.session_log import SessionLog
from flipwatch.agents.dsh.streams import Stream
from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in
from flipwatch.agents.stored import modified_time


class DeepSeekHarnessFormat(LogFormat):
    name = "dsh"

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        kind = row.get("type")
        if (kind == "session" and "createdAt" in row) or (
            "/" in str(kind) and "seq" in row and "data" in row
        ):
            return "log"
        if (kind == "session" and "sessionId" in row) or (kind == "status" and "turn" in row):
            return "stream"
        is_greeting = "jsonrpc" in row and "deepseek-harness" in str(row.get("result"))
        return "stream" if is_greeting or row.get("method") == "session.event" else None

    def log_decoder(self, path: Path) -> SessionLog:
        return SessionLog(path)

    def stream_decoder(self) -> Stream:
        return Stream()

    def session_in(self, path: Path) -> Session | None:
        """A session's folder, or any log in it, stands for its log in the highest format."""
        return self._session(path.parent if LOG_NAME.fullmatch(path.name) and path.is_file() else path)

    def sessions(self, environment: Environment) -> Iterator[Session]:
        return self.main_sessions(_store(environment).glob("*/*"))

    def find(self, session_id: str, environment: Environment) -> Session | None:
        folders = (project / folder_name(session_id) for project in _store(environment).glob("*"))
        return max(self.main_sessions(folders), key=lambda session: session.modified, default=None)

    def main_sessions(self, folders: Iterable[Path]) -> Iterator[Session]:
        for folder in folders:
            if (
                (header := header_in(folder))
                and not header.is_subagent
                and (session := self._session(folder))
            ):
                yield session

    def _session(self, folder: Path) -> Session | None:
        header, log = header_in(folder), newest_log(folder)
        return Session(self, header.id, log, modified_time(log)) if header and log else None


def _store(environment: Environment) -> Path:
    return Path(environment.get("DSH_HOME") or home_in(environment) / ".dsh") / "sessions"
