"""OpenCode: where its sessions are, and how to start and resume one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flipwatch.agents.agent import Agent, Environment, Format, Launch, Session, home_in
from flipwatch.agents.command_line import CommandLine, Part, Syntax
from flipwatch.agents.opencode.database import is_database, main_sessions, session_named, snapshot
from flipwatch.agents.opencode.session_log import SessionLog
from flipwatch.agents.opencode.stream import Stream
from flipwatch.model.errors import UserError

if TYPE_CHECKING:
    from psutil import Process

_SERVERS = ("serve", "web", "acp")
_RESUMING = ("--continue", "-c", "--session", "-s", "--fork")
_NOT_FOR_A_FOLLOW_UP = (
    "--prompt --command --file -f --title --interactive -i --mini --no-replay --replay-limit"
    " --port --hostname --mdns --mdns-domain --cors --"
)


class OpenCode(Agent):
    name = "opencode"
    programs = ("opencode", "opencode-ai", ".opencode")
    logs_call_after_tools = True
    syntax = Syntax(
        one_value="--log-level --port --hostname --mdns-domain -m --model -s --session --agent --replay-limit"
        " --command --format --title --attach -p --password -u --username --dir --variant",
        many_values="--cors -f --file",
        prompt_options="--prompt",
        subcommands=" ".join(("run", "attach", *_SERVERS)),
    )

    def format_of(self, row: dict[str, Any]) -> Format | None:
        is_ours = "sessionID" in row and ("part" in row or "error" in row)
        return "stream" if is_ours and str(row.get("type")) in Stream.row_types else None

    def stream_decoder(self) -> Stream:
        return Stream()

    def open(self, session: Session) -> SessionLog:
        return SessionLog(session.path, session.id)

    def session_in(self, path: Path) -> Session | None:
        """A database stands for its newest main session, and `PATH#ID` for that session."""
        file, _, id = str(path).rpartition("#")
        if is_database(path):
            session = max(self._main_sessions(path), key=lambda session: session.modified, default=None)
        elif is_database(Path(file)):
            session = self._named(Path(file), id)
        else:
            return None
        if not session:
            raise UserError(
                f"{path} holds no session" if path.exists() else f"{file} holds no session {id!r}"
            )
        return session

    def sessions(self, environment: Environment) -> Iterator[Session]:
        for path in _databases(environment):
            with suppress(UserError):  # OpenCode may still be creating it
                yield from self._main_sessions(path)

    def find(self, session_id: str, environment: Environment) -> Session | None:
        for path in _databases(environment):
            with suppress(UserError):
                if session := self._named(path, session_id):
                    return session
        return None

    def _main_sessions(self, path: Path) -> list[Session]:
        with snapshot(path) as database:
            return [Session(self, stored.id, path, stored.modified) for stored in main_sessions(database)]

    def _named(self, path: Path, id: str) -> Session | None:
        with snapshot(path) as database:
            stored = session_named(database, id)
        return Session(self, id, path, stored.modified) if stored else None

    def session_of(self, process: Process) -> Session | None:
        """Only `run --session` is certain: the full-screen program can move to another session."""
        command = self.command_of(process)
        stays = command.first_operand == "run" and not command.has("--attach", "--interactive", "-i")
        resumed = _resumed(command)
        return self.find(resumed, process.environ()) if stays and resumed else None

    def serves_others(self, process: Process) -> bool:
        return self.command_of(process).first_operand in _SERVERS

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        """A new session's id cannot be chosen."""
        if command.has("--attach") or command.first_operand == "attach":
            raise UserError("attaching leaves the work to OpenCode's server, where no limit could stop it")
        return Launch(_with_prompt_placed(command), _resumed(command))

    def model_in(self, command: CommandLine) -> str | None:
        return (command.value_of("--model", "-m") or "").partition("/")[2] or None

    def fresh(self, command: CommandLine) -> CommandLine:
        return _with_prompt_placed(command).without(*_RESUMING)

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine | None:
        if (subcommand := command.first_operand) in _SERVERS:
            return None
        options = command.without(*_RESUMING, *_NOT_FOR_A_FOLLOW_UP.split()).without_operands()
        if subcommand and subcommand != "run":  # the full-screen program's operand is its folder
            options = options.with_option("--dir", subcommand)
        run = replace(options, parts=(Part(("run",)), *options.parts, Part((prompt,))))
        return _with_prompt_placed(run).with_option("--session", session_id)

    def resume_hint(self, session_id: str) -> list[str]:
        return ["--session", session_id]


def _databases(environment: Environment) -> list[Path]:
    """Builds from other release channels each keep a database of their own."""
    folder = Path(environment.get("XDG_DATA_HOME") or home_in(environment) / ".local/share") / "opencode"
    chosen = environment.get("OPENCODE_DB")
    return [folder / chosen] if chosen else sorted(folder.glob("opencode*.db"))


def _resumed(command: CommandLine) -> str:
    return "" if command.has("--fork") else command.value_of("--session", "-s") or ""


def _with_prompt_placed(command: CommandLine) -> CommandLine:
    """`run` takes the prompt as its operands; the full-screen program takes it from `--prompt` alone."""
    if command.first_operand != "run":
        return replace(command, syntax=replace(command.syntax, operand_is_prompt=False))
    run = replace(command, syntax=replace(command.syntax, prompt_options=""))
    return run.with_operands_joined(run.operand_places[1:])
