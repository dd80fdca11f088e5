"""aider's logs: how to recognise one, and where they are kept."""

from pathlib import Path
from typing import Any

from flipwatch.agents.aider.decoders import Analytics, Chat, is_chat
from flipwatch.agents.log_format import FileKind, LogFormat, Session
from flipwatch.logs.log import JsonLinesLog, Log

HISTORY_NAME = ".aider.chat.history.md"


class AiderFormat(LogFormat):
    name = "aider"
    stream_decoder = Chat
    logs_tools = False

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        return "log" if row.keys() == {"event", "properties", "user_id", "time"} else None

    def log_decoder(self, path: Path) -> Analytics:
        return Analytics(path.stem, next(path.parent.glob(f"*{HISTORY_NAME[1:]}"), None))

    def session_in(self, path: Path) -> Session | None:
        return Session(self, path.stem, path) if is_chat(path) else None

    def open(self, session: Session) -> Log:
        path = session.path
        if is_chat(path):
            return JsonLinesLog(path, Chat)
        if session.second_file:
            return JsonLinesLog(path, lambda: Analytics(session.id, session.second_file))
        return super().open(session)
