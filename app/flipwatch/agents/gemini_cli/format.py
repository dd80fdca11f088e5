"""Gemini CLI's logs: how to recognise one, and where they are kept."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flipwatch.agents.gemini_cli import store
from flipwatch.agents.gemini_cli.session_log import SessionLog
from flipwatch.agents.gemini_cli.stream import Stream
from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in
from flipwatch.logs.log import Log

_ID_CHARACTERS_IN_NAME = 8


class GeminiCliFormat(LogFormat):
    name = "gemini-cli"
    log_decoder = SessionLog
    stream_decoder = Stream
    stream_totals_are_per_launch = True

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        kind = row.get("type")
        if ("sessionId" in row and "projectHash" in row) or (kind == "gemini" and "id" in row):
            return "log"
        is_start = kind == "init" and "session_id" in row and "timestamp" in row
        return "stream" if is_start or (kind == "tool_use" and "tool_id" in row) else None

    def session_in(self, path: Path) -> Session | None:
        return self.session(store.id_in(path), path) if store.is_document(path) else None

    def open(self, session: Session) -> Log:
        if store.is_document(session.path):
            return store.Document(session.path, SessionLog(session.path))
        return super().open(session)

    def sessions(self, environment: Environment, wanted: str = "") -> Iterator[Session]:
        home, name_ends = (
            Path(environment.get("GEMINI_CLI_HOME") or home_in(environment)),
            wanted[:_ID_CHARACTERS_IN_NAME],
        )
        logs: dict[str, Path] = {}
        for folder in (".cache/.gemini", ".gemini"):  # the first is for its sandbox on macOS
            logs |= store.main_logs(home / folder, glob.escape(name_ends))
        return (self.session(id, path) for id, path in logs.items())
