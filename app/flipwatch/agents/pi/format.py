"""pi's logs: how to recognise one, and where they are kept."""

import glob
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in, newest
from flipwatch.agents.pi import subagents
from flipwatch.agents.stored import read_json
from flipwatch.logs.decoder import Decoder


class _Settings(msgspec.Struct, rename="camel"):
    session_dir: str = ""


class PiFormat(LogFormat):
    name = "pi"

    def log_decoder(self, path: Path) -> Decoder[Any]:
        from flipwatch.agents.pi.entries import Entries

        return Entries(path)

    def stream_decoder(self) -> Decoder[Any]:
        from flipwatch.agents.pi.entries import Entries

        return Entries()

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        kind, has_message = row.get("type"), isinstance(row.get("message"), dict)
        if kind == "session" and {"id", "timestamp", "cwd"} <= row.keys():
            return "log"  # stdout opens with the same header, and the same decoder reads it
        if kind == "message" and has_message and "role" in row["message"] and "timestamp" in row:
            return "log"
        return "stream" if kind == "message_end" and has_message else None

    def sessions(self, environment: Environment, wanted: str = "") -> Iterator[Session]:
        config = _expand(environment.get("PI_CODING_AGENT_DIR") or "~/.pi/agent", environment)
        settings = read_json(config / "settings.json", _Settings) or _Settings()
        pattern = f"*_{glob.escape(wanted) or '*'}.jsonl"
        logs = list(config.glob(f"sessions/*/{pattern}"))
        if chosen := environment.get("PI_CODING_AGENT_SESSION_DIR") or settings.session_dir:
            logs += _expand(chosen, environment).glob(pattern)
        return map(self.session_for, dict.fromkeys(logs))

    def subagents(self, environment: Environment) -> Iterator[Session]:
        logs = (log for session in self.sessions(environment) for log in subagents.logs_of(session.path))
        return (self.session(subagents.id_in(log), log) for log in logs)

    def find(self, session_id: str, environment: Environment) -> Session | None:
        return newest(each for each in self.sessions(environment, session_id) if each.id == session_id)

    def session_for(self, path: Path) -> Session:
        return self.session(path.stem.partition("_")[2], path)


def _expand(path: str, environment: Environment) -> Path:
    return home_in(environment) / path[2:] if path.startswith("~/") else Path(path)
