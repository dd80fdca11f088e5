"""pi: where its sessions are, and how to start and resume one."""

from __future__ import annotations

import glob
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from flipwatch.agents.agent import Agent, Environment, Format, Launch, Session, home_in
from flipwatch.agents.command_line import CommandLine, Syntax
from flipwatch.agents.pi.entries import Entries
from flipwatch.agents.stored import modified_time, read_json
from flipwatch.model.errors import UserError

if TYPE_CHECKING:
    from psutil import Process

_PICKING = ("--continue", "-c", "--resume", "-r", "--session")
_SUBCOMMANDS = "install remove uninstall update list config auth mcp"
_BY_PROJECT = "sessions/*/"
_THINKING_LEVEL = re.compile(r":(?:off|minimal|low|medium|high|xhigh|max)$")


class _Settings(msgspec.Struct, rename="camel"):
    session_dir: str = ""


class Pi(Agent):
    name = "pi"
    programs = ("pi", "pi-coding-agent")
    syntax = Syntax(
        one_value="--provider --model --api-key --system-prompt --append-system-prompt --mode --session"
        " --session-id --fork --session-dir --agent-dir --name -n --models --tools -t --exclude-tools -xt"
        " --thinking --extension -e --skill --prompt-template --theme --use-theme --export --tui-mode",
        optional_value="--list-models",
        subcommands=_SUBCOMMANDS,
    )

    def __init__(self) -> None:
        self._launched_in: set[tuple[str, str]] = set()
        """Where launched commands moved their logs: a folder, and the pattern of the folders inside it."""

    def format_of(self, row: dict[str, Any]) -> Format | None:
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
        return map(self._session, self._logs("*_*.jsonl", environment))

    def find(self, session_id: str, environment: Environment) -> Session | None:
        sessions = map(self._session, self._logs(f"*_{glob.escape(session_id)}.jsonl", environment))
        named = (session for session in sessions if session.id == session_id)
        return max(named, key=lambda session: session.modified, default=None)

    def _logs(self, pattern: str, environment: Environment) -> Iterator[Path]:
        config = _expand(environment.get("PI_CODING_AGENT_DIR") or "~/.pi/agent", environment)
        chosen = environment.get("PI_CODING_AGENT_SESSION_DIR") or _settings(config).session_dir
        places = {(str(config), _BY_PROJECT), (chosen, ""), *self._launched_in}
        found = (_expand(folder, environment).glob(inside + pattern) for folder, inside in places if folder)
        return iter(dict.fromkeys(chain.from_iterable(found)))

    def _session(self, path: Path) -> Session:
        return Session(self, path.stem.partition("_")[2], path, modified_time(path))

    def session_of(self, process: Process) -> Session | None:
        """Known only while a shell tool runs: pi tells each one the session's file."""
        import psutil

        inherited = process.environ().get("PI_SESSION_FILE")
        for child in process.children():
            with suppress(psutil.Error):
                if (file := child.environ().get("PI_SESSION_FILE")) and file != inherited:
                    return self._session(Path(file))
        return None

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        from uuid import uuid4

        if command.has("--no-session") and command.value_of("--mode") not in ("json", "rpc"):
            raise UserError("with --no-session pi records no usage: drop it, or add --mode json")
        for option, inside in (("--session-dir", ""), ("--agent-dir", _BY_PROJECT)):
            if folder := command.value_of(option):
                self._launched_in.add((folder, inside))
        if session_id := command.value_of("--session-id"):
            return Launch(command, session_id)
        if command.has(*_PICKING, "--no-session") or command.first_operand in _SUBCOMMANDS.split():
            return Launch(command)
        session_id = str(uuid4())
        return Launch(command.with_option("--session-id", session_id), session_id, is_new=True)

    def model_in(self, command: CommandLine) -> str | None:
        model = _THINKING_LEVEL.sub("", command.value_of("--model") or "").rpartition("/")[2]
        return model if "-" in model and "*" not in model else None  # `sonnet` and the like are patterns

    def fresh(self, command: CommandLine) -> CommandLine:
        """Each operand is a turn of its own, unless it attaches a file."""
        turns = [place for place in command.operand_places if not command.parts[place].value.startswith("@")]
        return command.with_operands_joined(turns, "\n\n").without(*_PICKING, "--session-id", "--fork")

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine | None:
        if command.has("--no-session"):
            return None
        bare = self.fresh(command).without("--print", "-p", "--").without_operands()
        if bare.value_of("--mode") == "rpc":
            bare = bare.without("--mode")
        return bare.with_option("--session", session_id).with_option("-p").with_prompt(prompt)

    def resume_hint(self, session_id: str) -> list[str]:
        return ["--session", session_id]


def _expand(path: str, environment: Environment) -> Path:
    return home_in(environment) / path[2:] if path.startswith("~/") else Path(path)


def _settings(config: Path) -> _Settings:
    return read_json(config / "settings.json", _Settings) or _Settings()
