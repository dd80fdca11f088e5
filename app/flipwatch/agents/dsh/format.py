"""DeepSeek Harness's logs: how to recognise one, and where they are kept."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from flipwatch.agents.dsh.folders import LOG_NAME, folder_name, header_in, newest_log
from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in, newest
from flipwatch.logs.decoder import Decoder


class DeepSeekHarnessFormat(LogFormat):
    name = "dsh"

    def log_decoder(self, path: Path) -> Decoder[Any]:
        from flipwatch.agents.dsh.session_log import SessionLog

        return SessionLog(path)

    def stream_decoder(self) -> Decoder[Any]:
        from flipwatch.agents.dsh.streams import Stream

        return Stream()

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        kind = row.get("type")
        is_event = "/" in str(kind) and "seq" in row and "data" in row
        if is_event or (kind == "session" and "createdAt" in row):
            return "log"
        if (kind == "session" and "sessionId" in row) or (kind == "status" and "turn" in row):
            return "stream"
        is_greeting = "jsonrpc" in row and "deepseek-harness" in str(row.get("result"))
        return "stream" if is_greeting or row.get("method") == "session.event" else None

    def session_in(self, path: Path) -> Session | None:
        """A session's folder, or any log in it, stands for its log in the newest format."""
        folder = path.parent if LOG_NAME.fullmatch(path.name) and path.is_file() else path
        header, log = header_in(folder), newest_log(folder)
        return self.session(header.id, log) if header and log else None

    def sessions(self, environment: Environment, wanted: str = "") -> Iterator[Session]:
        return self.main_sessions(_store(environment).glob("*/*"))

    def subagents(self, environment: Environment) -> Iterator[Session]:
        folders = _store(environment).glob("*/*")
        stored = (self.session_in(folder) for folder in folders if (h := header_in(folder)) and h.is_subagent)
        return filter(None, stored)

    def find(self, session_id: str, environment: Environment) -> Session | None:
        folders = (project / folder_name(session_id) for project in _store(environment).glob("*"))
        return newest(self.main_sessions(folders))

    def main_sessions(self, folders: Iterable[Path]) -> Iterator[Session]:
        for folder in folders:
            if (header := header_in(folder)) and not header.is_subagent and (log := newest_log(folder)):
                yield self.session(header.id, log)


def _store(environment: Environment) -> Path:
    return Path(environment.get("DSH_HOME") or home_in(environment) / ".dsh") / "sessions"
