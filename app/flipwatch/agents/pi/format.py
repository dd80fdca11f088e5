"""pi's logs: how to recognise one, and where they are kept."""

import glob
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from flipwatch.agents.log_format import Environment, FileKind, LogFormat, Session, home_in
from flipwatch.agents.pi.entries import Entries
from flipwatch.agents.stored import modified_time, read_json


class _Settings(msgspec.Struct, rename="camel"):
    session_dir: str = ""


class PiFormat(LogFormat):
    name = "pi"

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        kind, has_message = row.get("type"), isinstance(row.get("message"), dict)
        if kind == "session" and {"id", "timestamp", "cwd"} <= row.keys():
            return "log"  # stdout opens with the same header, and the same decoder reads it
        if kind == "message" and has_message and "role" in row["message"] and "timestamp" in row:
            return "log"
        return "stream" if kind == "message_end" and has_message else None

    def log_decoder(self, path: Path) -> Entries:
        return Entries(path)

    def stream_decoder(self) -> Entries:
        return Entries()

    def sessions(self, environment: Environment) -> Iterator[Session]:
        return map(self.session, self._logs("*_*.jsonl", environment))

    def find(self, session_id: str, environment: Environment) -> Session | None:
        sessions = map(self.session, self._logs(f"*_{glob.escape(session_id)}.jsonl", environment))
        named = (session for session in sessions if session.id == session_id)
        return max(named, key=lambda session: session.modified, default=None)

    def _logs(self, pattern: str, environment: Environment) -> Iterator[Path]:
        config = _expand(environment.get("PI_CODING_AGENT_DIR") or "~/.pi/agent", environment)
        chosen = environment.get("PI_CODING_AGENT_SESSION_DIR") or _settings(config).session_dir
        places = (str(config), "sessions/*/"), (chosen, "")
        found = (_expand(folder, environment).glob(inside + pattern) for folder, inside in places if folder)
        return iter(dict.fromkeys(chain.from_iterable(found)))

    def session(self, path: Path) -> Session:
        return Session(self, path.stem.partition("_")[2], path, modified_time(path))


def _expand(path: str, environment: Environment) -> Path:
    return home_in(environment) / path[2:] if path.startswith("~/") else Path(path)


def _settings(config: Path) -> _Settings:
    return read_json(config / "settings.json", _Settings) or _Settings()
