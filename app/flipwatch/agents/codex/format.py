"""Codex's logs: how to recognise one, and where they are kept."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flipwatch.agents.codex import store
from flipwatch.agents.codex.rollout import Rollout
from flipwatch.agents.codex.stream import Stream
from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in

_LOG_ROWS = ("session_meta", "turn_context", "event_msg", "response_item", "token_usage_record")
_STREAM_ROWS = ("thread.started", "turn.started", "turn.completed", "item.started", "item.completed")


class CodexFormat(LogFormat):
    name = "codex"
    log_decoder = Rollout
    stream_decoder = Stream

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        if row.get("type") in _LOG_ROWS and isinstance(row.get("payload"), dict):
            return "log"
        return "stream" if row.get("type") in _STREAM_ROWS else None

    def sessions(self, environment: Environment, wanted: str = "") -> Iterator[Session]:
        home = Path(environment.get("CODEX_HOME") or home_in(environment) / ".codex")
        for day in store.days(home / "sessions", wanted):
            for thread in store.threads_in(day, wanted):
                if not thread.is_subagent:
                    yield self.session(thread.id, thread.path)
