"""What flipwatch needs to know about an agent. Each agent's module has one subclass."""

from __future__ import annotations

import signal
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from flipwatch.agents.command_line import CommandLine, Syntax, program_name
from flipwatch.logs.decoder import Decoder
from flipwatch.logs.log import JsonLinesLog, Log

if TYPE_CHECKING:
    from psutil import Process

CLOCK_SLACK_SECONDS = 1.0  # a process's start time is derived from the boot time, in whole seconds

Environment = Mapping[str, str]
Format = Literal["log", "stream"]


@dataclass(frozen=True)
class Session:
    """A main session that an agent has stored."""

    agent: Agent = field(compare=False)
    id: str
    path: Path
    modified: float = field(default=0.0, compare=False)
    format: Format = "log"

    def open(self) -> Log:
        return (
            self.agent.open(self)
            if self.format == "log"
            else JsonLinesLog(self.path, self.agent.stream_decoder)
        )


@dataclass(frozen=True)
class Launch:
    """The user's command, with whatever we add in order to find its log."""

    command: CommandLine
    session_id: str = ""
    log: Path | None = None
    """Where the log will be, if the launch chose that."""
    is_new: bool = False
    """We made up the session's id, so all that its log will hold is this run's."""


class Agent:
    name: ClassVar[str]
    programs: ClassVar[tuple[str, ...]] = ()
    """The names under which it is run: executables, scripts and package names."""
    syntax: ClassVar[Syntax] = Syntax()
    stop_signal: ClassVar[int] = signal.SIGTERM
    """The signal that leaves its session resumable."""
    logs_tools: ClassVar[bool] = True
    """Its log shows each tool call, so that other people's edits can be told from its own."""
    logs_call_after_tools: ClassVar[bool] = False
    """A call's usage reaches the log only once its tools have finished."""
    names_its_session: ClassVar[bool] = False
    """`session_of` always knows, so a new session in a known process needs no guessing."""
    takes_prompt_on_stdin: ClassVar[bool] = True
    stream_totals_are_per_launch: ClassVar[bool] = False
    """The sums on its stdout leave out earlier launches, so they can be added to what its log lists."""

    # Reading

    def format_of(self, row: dict[str, Any]) -> Format | None:
        """Whether this row, from near the start of a file, proves it this agent's log or saved stdout."""
        return None

    def log_decoder(self, path: Path) -> Decoder[Any]:
        raise NotImplementedError

    def stream_decoder(self) -> Decoder[Any]:
        """A decoder of its machine-readable stdout."""
        raise NotImplementedError

    def open(self, session: Session) -> Log:
        return JsonLinesLog(session.path, lambda: self.log_decoder(session.path))

    def session_in(self, path: Path) -> Session | None:
        """The session that a path stands for, where that is not simply a JSON Lines file."""
        return None

    # Finding sessions

    def sessions(self, environment: Environment) -> Iterator[Session]:
        """Every stored main session, as cheaply as possible."""
        return iter(())

    def find(self, session_id: str, environment: Environment) -> Session | None:
        return next((session for session in self.sessions(environment) if session.id == session_id), None)

    def command_of(self, process: Process) -> CommandLine:
        """The command of a process that runs this agent, whatever interpreter stands before its name."""
        argv = process.cmdline()
        start = next((count for count, word in enumerate(argv, 1) if program_name(word) in self.programs), 1)
        return CommandLine.parse(argv[:start], argv[start:], self.syntax)

    def session_of(self, process: Process) -> Session | None:
        """The session that this process is writing now, only if that is certain. May raise psutil.Error."""
        return None

    def is_waiting(self, process: Process) -> bool:
        """Whether the agent says, outside its log, that it is waiting for the user."""
        return False

    def serves_others(self, process: Process) -> bool:
        """Whether this is a shared host of sessions, which must never be signalled."""
        return False

    # Starting and resuming

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        """Never change a permission or the sandbox. Raise UserError if the run could not be supervised."""
        return Launch(command)

    def variables_for_scripts(self, scratch: Path) -> dict[str, str]:
        """Defaults for the environment of a script that may start this agent, so that it keeps a log."""
        return {}

    def model_in(self, command: CommandLine) -> str | None:
        """The model that the command asks for, if it names one that can be looked up in a price list."""
        return None

    def fresh(self, command: CommandLine) -> CommandLine:
        """The command without whatever resumes or names a session."""
        return command

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine | None:
        """Answers one more prompt in that session and exits, even if `command` is interactive."""
        return None

    def resume_hint(self, session_id: str) -> list[str] | None:
        """The arguments with which the user continues that session."""
        return None


def home_in(environment: Environment) -> Path:
    return Path(environment.get("HOME") or Path.home())
