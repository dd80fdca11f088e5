"""Codex's logs: how to recognise one, and where they are kept."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flipwatch.agents.codex import store
from flipwatch.agents.codex.rollout import Rollout
from flipwatch.agents.codex.stream import Stream
from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in
from flipwatch.agents.stored import modified_time

_LOG_ROWS = ("session_meta", "turn_context", "event_msg", "response_item", "token_usage_record")
_STREAM_ROWS = ("thread.started", "turn.started", "turn.completed", "item.started", "item.completed")


class CodexFormat(LogFormat):
    name = "codex"

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        if row.get("type") in _LOG_ROWS and isinstance(row.get("payload"), dict):
            return "log"
        return "stream" if row.get("type") in _STREAM_ROWS else None

    def log_decoder(self, path: Path) -> Rollout:
        return Rollout(path)

    def stream_decoder(self) -> Stream:
        return Stream()

    def sessions(self, environment: Environment) -> Iterator[Session]:
        return self._matching("", environment)

    def find(self, session_id: str, environment: Environment) -> Session | None:
        return next((s for s in self._matching(session_id, environment) if s.id == session_id), None)

    def _matching(self, id: str, environment: Environment) -> Iterator[Session]:
        home = Path(environment.get("CODEX_HOME") or home_in(environment) / ".codex")
        for day in store.days(home / "sessions", id):
            yield from (self.session(t) for t in store.threads_in(day, id) if not t.is_subagent)

    def session(self, thread: store.Thread) -> Session:
        return Session(self, thread.id, thread.path, modified_time(thread.path))
