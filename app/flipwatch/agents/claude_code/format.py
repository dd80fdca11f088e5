"""Claude Code's logs: how to recognise one, and where they are kept."""

import glob
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flipwatch.agents.claude_code import store
from flipwatch.agents.claude_code.session_log import SessionLog
from flipwatch.agents.claude_code.stream import Stream
from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in


class ClaudeCodeFormat(LogFormat):
    name = "claude-code"
    log_decoder = SessionLog
    stream_decoder = Stream
    spans_files = True

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        kind = row.get("type")
        if "session_id" in row and "sessionId" not in row and kind in ("system", "assistant", "result"):
            return "stream" if "subtype" in row or "message" in row else None
        if kind in ("user", "assistant") and isinstance(row.get("message"), dict):
            return "log"
        return "log" if kind in ("queue-operation", "api-request-route", "file-history-snapshot") else None

    def files_of(self, log: Path) -> list[Path]:
        return store.namesakes(log)

    def sessions(self, environment: Environment, wanted: str = "") -> Iterator[Session]:
        logs: defaultdict[str, list[Path]] = defaultdict(list)
        for path in (
            config_folder(environment).absolute().glob(f"projects/*/{glob.escape(wanted) or '*'}.jsonl")
        ):
            if not path.name.startswith("agent-"):  # older versions keep subagents here too
                logs[path.stem].append(path)
        for id, files in logs.items():
            yield self.session(id, max(files, key=store.size_of), store.in_order(files))

    def subagents(self, environment: Environment) -> Iterator[Session]:
        for path in config_folder(environment).glob("projects/**/agent-*.jsonl"):
            yield self.session(path.stem.removeprefix("agent-"), path)


def config_folder(environment: Environment) -> Path:
    return Path(environment.get("CLAUDE_CONFIG_DIR") or home_in(environment) / ".claude")
