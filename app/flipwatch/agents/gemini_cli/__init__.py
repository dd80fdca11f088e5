"""Gemini CLI: where its sessions are, and how to start and resume one."""

from __future__ import annotations

import glob
import re
import signal
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flipwatch.agents.agent import Agent, Environment, Format, Launch, Session, home_in
from flipwatch.agents.command_line import CommandLine, Part, Syntax
from flipwatch.agents.gemini_cli import store
from flipwatch.agents.gemini_cli.session_log import SessionLog
from flipwatch.agents.gemini_cli.stream import Stream
from flipwatch.agents.stored import modified_time
from flipwatch.logs.log import Log

if TYPE_CHECKING:
    from psutil import Process

_RESUMING = ("--resume", "-r", "--session-file")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_ID_CHARACTERS_IN_NAME = 8


class GeminiCli(Agent):
    name = "gemini-cli"
    programs = ("gemini", "gemini-cli")
    syntax = Syntax(
        one_value="--admin-policy --allowed-mcp-server-names --allowed-tools --approval-mode --delete-session"
        " -e --extensions --include-directories -m --model -o --output-format --policy --session-file"
        " --session-id",
        optional_value="-r --resume -w --worktree",
        prompt_options="-i --prompt-interactive -p --prompt",
    )
    # On a signal that it can catch, it discards the whole turn and may delete the log.
    stop_signal = getattr(signal, "SIGKILL", signal.SIGTERM)
    stream_totals_are_per_launch = True

    def format_of(self, row: dict[str, Any]) -> Format | None:
        kind = row.get("type")
        if ("sessionId" in row and "projectHash" in row) or (kind == "gemini" and "id" in row):
            return "log"
        is_start = kind == "init" and "session_id" in row and "timestamp" in row
        return "stream" if is_start or (kind == "tool_use" and "tool_id" in row) else None

    def log_decoder(self, path: Path) -> SessionLog:
        return SessionLog(path)

    def stream_decoder(self) -> Stream:
        return Stream()

    def session_in(self, path: Path) -> Session | None:
        return self._session(store.id_in(path), path) if store.is_document(path) else None

    def open(self, session: Session) -> Log:
        if store.is_document(session.path):
            return store.Document(session.path, SessionLog(session.path))
        return super().open(session)

    def sessions(self, environment: Environment) -> Iterator[Session]:
        return (self._session(id, path) for id, path in store.main_logs(_home(environment)).items())

    def find(self, session_id: str, environment: Environment) -> Session | None:
        logs = store.main_logs(_home(environment), glob.escape(session_id[:_ID_CHARACTERS_IN_NAME]))
        return self._session(session_id, logs[session_id]) if session_id in logs else None

    def _session(self, id: str, path: Path) -> Session:
        return Session(self, id, path, modified_time(path))

    def session_of(self, process: Process) -> Session | None:
        """Only a headless process is sure to stay in the session that its command names."""
        command = self.command_of(process)
        session_id = _session_named_in(command) if command.has("-p", "--prompt") else ""
        return self.find(session_id, process.environ()) if session_id else None

    def serves_others(self, process: Process) -> bool:
        return any(word in ("--acp", "--experimental-acp") for word in process.cmdline())

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        from uuid import uuid4

        if is_new := not command.has(*_RESUMING, "--session-id"):
            command = command.with_option("--session-id", str(uuid4()))
        return Launch(command, _session_named_in(command), is_new=is_new)

    def model_in(self, command: CommandLine) -> str | None:
        model = command.value_of("-m", "--model")
        return model if model and model.startswith(("gemini-", "gemma-")) else None  # not `auto` or `pro`

    def fresh(self, command: CommandLine) -> CommandLine:
        command = command.without(*_RESUMING, "--session-id")
        if len(words := command.operands) > 1:  # all of them together are the prompt
            options = command.without_operands()
            return replace(options, parts=(Part((" ".join(words),)), *options.parts))
        return command

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine:
        options = command.without(*self.syntax.prompt_options.split(), "-w", "--worktree", "--")
        resumed = self.fresh(options.without_operands())
        return resumed.with_option("--resume", session_id).with_option("-p", prompt)

    def resume_hint(self, session_id: str) -> list[str]:
        return ["--resume", session_id]


def _home(environment: Environment) -> Path:
    return Path(environment.get("GEMINI_CLI_HOME") or home_in(environment)) / ".gemini"


def _session_named_in(command: CommandLine) -> str:
    resumed = command.value_of("--resume", "-r") or ""  # or `latest`, or a number
    return command.value_of("--session-id") or (resumed if _UUID.fullmatch(resumed) else "")
