"""Codex's logs: how to recognise one, and where they are kept."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flipwatch.agents.codex import store
from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in
from flipwatch.logs.decoder import Decoder

_LOG_ROWS = ("session_meta", "turn_context", "event_msg", "response_item", "token_usage_record")
_STREAM_ROWS = ("thread.started", "turn.started", "turn.completed", "item.started", "item.completed")


class CodexFormat(LogFormat):
    name = "codex"
    spans_files = True

    def log_decoder(self, path: Path) -> Decoder[Any]:
        from flipwatch.agents.codex.rollout import Rollout

        return Rollout(path)

    def stream_decoder(self) -> Decoder[Any]:
        from flipwatch.agents.codex.stream import Stream

        return Stream()

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        if row.get("type") in _LOG_ROWS and isinstance(row.get("payload"), dict):
            return "log"
        return "stream" if row.get("type") in _STREAM_ROWS else None

    def files_of(self, log: Path) -> list[Path]:
        return store.segments_of(log)

    def sessions(self, environment: Environment, wanted: str = "") -> Iterator[Session]:
        return self._stored(environment, wanted, subagents=False)

    def subagents(self, environment: Environment) -> Iterator[Session]:
        return self._stored(environment, "", subagents=True)

    def _stored(self, environment: Environment, wanted: str, subagents: bool) -> Iterator[Session]:
        home = Path(environment.get("CODEX_HOME") or home_in(environment) / ".codex")
        threads = (
            each
            for folder in store.folders(home.absolute(), wanted)
            for each in store.threads_in(folder, wanted)
        )
        for id, files in store.segments(each for each in threads if each.is_subagent == subagents).items():
            yield self.session(id, files[-1], files)
