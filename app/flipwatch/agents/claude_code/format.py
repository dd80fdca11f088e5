"""Claude Code's logs: how to recognise one, and where they are kept."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flipwatch.agents.claude_code.session_log import SessionLog
from flipwatch.agents.claude_code.stream import Stream
from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in
from flipwatch.agents.stored import modified_time


class ClaudeCodeFormat(LogFormat):
    name = "claude-code"

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        kind = row.get("type")
        if "session_id" in row and "sessionId" not in row and kind in ("system", "assistant", "result"):
            return "stream" if "subtype" in row or "message" in row else None
        if kind in ("user", "assistant") and isinstance(row.get("message"), dict):
            return "log"
        return "log" if kind in ("queue-operation", "api-request-route", "file-history-snapshot") else None

    def log_decoder(self, path: Path) -> SessionLog:
        return SessionLog(path)

    def stream_decoder(self) -> Stream:
        return Stream()

    def sessions(self, environment: Environment) -> Iterator[Session]:
        return self._matching("*", environment)

    def find(self, session_id: str, environment: Environment) -> Session | None:
        return next(self._matching(glob.escape(session_id), environment), None)

    def _matching(self, pattern: str, environment: Environment) -> Iterator[Session]:
        for path in config_folder(environment).glob(f"projects/*/{pattern}.jsonl"):
            if not path.name.startswith("agent-"):  # older versions keep subagents here too
                yield Session(self, path.stem, path, modified_time(path))


def config_folder(environment: Environment) -> Path:
    return Path(environment.get("CLAUDE_CONFIG_DIR") or home_in(environment) / ".claude")
