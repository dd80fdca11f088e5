"""DeepSeek Harness: where its sessions are, and how to start and resume one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flipwatch.agents.agent import Agent, Environment, Format, Launch, Session, home_in
from flipwatch.agents.command_line import CommandLine, Syntax
from flipwatch.agents.dsh.folders import LOG_NAME, folder_name, header_in, newest_log
from flipwatch.agents.dsh.session_log import SessionLog
from flipwatch.agents.dsh.streams import Stream
from flipwatch.agents.stored import modified_time

if TYPE_CHECKING:
    from psutil import Process

_HOSTS = ("web", "desktop", "acp", "sdk")
_RESUMING = ("--session-id", "--resume")
_RUNTIME = "deepseek-harness-sdk-runtime"  # the Python package's `dsh` becomes this program


class DeepSeekHarness(Agent):
    name = "dsh"
    programs = ("dsh", *(f"{_RUNTIME}-{os}-{cpu}" for os in ("linux", "macos") for cpu in ("x64", "arm64")))
    names_its_session = True
    syntax = Syntax(
        one_value="--profile --from-default-profile --patch --session-id --resume",
        subcommands=" ".join(("headless", "tui", "plugin", *_HOSTS)),
    )

    def format_of(self, row: dict[str, Any]) -> Format | None:
        kind = row.get("type")
        if (kind == "session" and "createdAt" in row) or (
            "/" in str(kind) and "seq" in row and "data" in row
        ):
            return "log"
        if (kind == "session" and "sessionId" in row) or (kind == "status" and "turn" in row):
            return "stream"
        is_greeting = "jsonrpc" in row and "deepseek-harness" in str(row.get("result"))
        return "stream" if is_greeting or row.get("method") == "session.event" else None

    def log_decoder(self, path: Path) -> SessionLog:
        return SessionLog(path)

    def stream_decoder(self) -> Stream:
        return Stream()

    def session_in(self, path: Path) -> Session | None:
        """A session's folder, or any log in it, stands for its log in the highest format."""
        return self._session(path.parent if LOG_NAME.fullmatch(path.name) and path.is_file() else path)

    def sessions(self, environment: Environment) -> Iterator[Session]:
        return self._main_sessions(_store(environment).glob("*/*"))

    def find(self, session_id: str, environment: Environment) -> Session | None:
        folders = (project / folder_name(session_id) for project in _store(environment).glob("*"))
        return max(self._main_sessions(folders), key=lambda session: session.modified, default=None)

    def session_of(self, process: Process) -> Session | None:
        held = self._held_by(process)
        return held[0] if len(held) == 1 else None

    def serves_others(self, process: Process) -> bool:
        """A profile can be copied under any name, so all but the one-session profiles count as hosts."""
        profile = _profile(self.command_of(process))
        return profile not in ("headless", "tui") or len(self._held_by(process)) > 1

    def _held_by(self, process: Process) -> list[Session]:
        files = {Path(file.path) for file in process.open_files()}
        return list(self._main_sessions(file.parent for file in files if file.name == "session.lock"))

    def _main_sessions(self, folders: Iterable[Path]) -> Iterator[Session]:
        for folder in folders:
            if (
                (header := header_in(folder))
                and not header.is_subagent
                and (session := self._session(folder))
            ):
                yield session

    def _session(self, folder: Path) -> Session | None:
        header, log = header_in(folder), newest_log(folder)
        return Session(self, header.id, log, modified_time(log)) if header and log else None

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        """A new session's id cannot be chosen; the lock that the process holds names it."""
        return Launch(_with_whole_task(command), command.value_of(*_RESUMING) or "")

    def fresh(self, command: CommandLine) -> CommandLine:
        return _with_whole_task(command).without(*_RESUMING)

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine | None:
        if _profile(command) != "headless":
            return None  # another profile has other permissions
        return self.fresh(command).with_prompt(prompt).with_option("--session-id", session_id)

    def resume_hint(self, session_id: str) -> list[str]:
        return ["--profile", "headless", "--session-id", session_id, "Continue."]


def _store(environment: Environment) -> Path:
    return Path(environment.get("DSH_HOME") or home_in(environment) / ".dsh") / "sessions"


def _profile(command: CommandLine) -> str:
    return command.value_of("--profile") or command.first_operand


def _with_whole_task(command: CommandLine) -> CommandLine:
    if _profile(command) != "headless":
        return command
    return command.with_operands_joined(command.operand_places[0 if command.has("--profile") else 1 :])
