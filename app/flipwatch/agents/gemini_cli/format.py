"""Gemini CLI's logs: how to recognise one, and where they are kept."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flipwatch.agents.gemini_cli import store
from flipwatch.agents.gemini_cli.documents import ChatLog
from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in
from flipwatch.logs.decoder import Decoder

_FOLDERS = (".gemini", ".cache/.gemini")  # the second is for its sandbox on macOS


class GeminiCliFormat(LogFormat):
    name = "gemini-cli"
    stream_totals_are_per_launch = True
    spans_files = True
    log_type = ChatLog

    def log_decoder(self, path: Path) -> Decoder[Any]:
        from flipwatch.agents.gemini_cli.session_log import SessionLog

        return SessionLog(path)

    def stream_decoder(self) -> Decoder[Any]:
        from flipwatch.agents.gemini_cli.stream import Stream

        return Stream()

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        kind = row.get("type")
        if ("sessionId" in row and "projectHash" in row) or (kind == "gemini" and "id" in row):
            return "log"
        is_start = kind == "init" and "session_id" in row and "timestamp" in row
        return "stream" if is_start or (kind == "tool_use" and "tool_id" in row) else None

    def session_in(self, path: Path) -> Session | None:
        header = store.header_of(path) if path.is_file() else None
        return self.session(header.id, path) if header and header.is_document else None

    def files_of(self, log: Path) -> list[Path]:
        main = store.chats_beside(log).main
        return main if log in main else [log]

    def sessions(self, environment: Environment, wanted: str = "") -> Iterator[Session]:
        home = Path(environment.get("GEMINI_CLI_HOME") or home_in(environment))
        pattern = f"tmp/*/chats/{store.names_for(wanted)}"
        logs = (log for folder in _FOLDERS for log in (home / folder).glob(pattern))
        for id, chats in store.chats_by_id(logs).items():
            if chats.main:
                yield self.session(id, chats.main[0], chats.main)

    def subagents(self, environment: Environment) -> Iterator[Session]:
        logs = {log for session in self.sessions(environment) for log in store.subagents_of(session.path)}
        return (self.session(store.label_of(log), log) for log in logs)
