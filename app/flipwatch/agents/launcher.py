"""What flipwatch must know to start, find, stop and resume an agent's program."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar
from uuid import uuid4

import msgspec
from psutil import Process

from flipwatch.agents.command_line import CommandLine, Syntax
from flipwatch.agents.hooks import Answer, Counts, HookMessage
from flipwatch.agents.log_format import Environment, LogFormat, Session
from flipwatch.processes.programs import program_name

CLOCK_SLACK_SECONDS = 1.0  # a process's start time is derived from the boot time, in whole seconds


@dataclass(frozen=True)
class Launch:
    """The user's command, with whatever we add in order to find its log."""

    command: CommandLine
    session_id: str = ""
    is_new: bool = False
    """We made up the session's id, so all that its log will hold is this run's."""
    log_places: Environment = field(default_factory=dict)
    """Where the command's options move its logs, as the variables that would do the same."""

    @classmethod
    def in_new_session(cls, command: CommandLine) -> "Launch":
        session_id = str(uuid4())
        return cls(command.with_option("--session-id", session_id), session_id, is_new=True)


class Launcher:
    format: LogFormat
    programs: ClassVar[tuple[str, ...]] = ()
    """The names under which it is run: executables, scripts and package names."""
    syntax: ClassVar[Syntax] = Syntax()
    must_be_killed: ClassVar[bool] = False
    """Only SIGKILL leaves its session resumable."""
    names_its_session: ClassVar[bool] = False
    """`session_of` can always tell which session a process is in, so it never has to be guessed."""
    takes_prompt_on_stdin: ClassVar[bool] = True
    session_options: ClassVar[tuple[str, ...]] = ()
    """The options that resume or name a session."""
    resume_arguments: ClassVar[str] = ""
    """What the user types to continue the session `{id}`."""
    model_options: ClassVar[tuple[str, ...]] = ()
    listed_model: ClassVar[str] = ".+"
    """A pattern that finds, in the model option's value, a name that a price list could hold."""
    host_arguments: ClassVar[tuple[str, ...]] = ()
    """Any of these starts it as a server of other programs' sessions."""
    headless_arguments: ClassVar[tuple[str, ...]] = ()
    """Any of these makes it work on a prompt and then exit."""
    hook_counts: ClassVar[type[Counts] | None] = None
    """The shape in which its hook reports usage. None if we give it no hook."""
    hook_is_a_command: ClassVar[bool] = False
    """Its hook runs in a process of its own, and can hold a call but not end the turn."""

    @property
    def name(self) -> str:
        return self.format.name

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
        return any(word in process.cmdline()[1:] for word in self.host_arguments)

    def prepare(self, command: CommandLine, scratch: Path) -> Launch:
        """Never change a permission or the sandbox. Raise UserError if the run could not be supervised."""
        return Launch(command)

    def variables_for_scripts(self, scratch: Path) -> dict[str, str]:
        """Defaults for the environment of a script that may start this agent, so that it keeps a log."""
        return {}

    def hook_variables(self, shims: Path, environment: Environment) -> dict[str, str]:
        """What adds our hook beside the user's own. These also reach an agent that a script starts."""
        return {}

    def with_hook(self, command: CommandLine, shims: Path) -> CommandLine:
        """For an agent that takes a hook only from its command line."""
        return command

    def read_hook(self, body: bytes) -> HookMessage[Counts]:
        shape: Any = HookMessage
        message: HookMessage[Counts] = msgspec.json.decode(body, type=shape[self.hook_counts])
        return message

    def spell_answer(self, answer: Answer, message: HookMessage[Counts]) -> object:
        return answer

    def is_headless(self, command: CommandLine) -> bool:
        return command.has(*self.headless_arguments) or command.first_operand in self.headless_arguments

    def why_no_log(self, command: CommandLine, environment: Environment) -> str:
        """What makes this command keep no log that we can read, if anything does."""
        return ""

    def prints_calls(self, command: CommandLine) -> bool:
        """Whether its stdout gives each call's usage as the call ends."""
        return False

    def heir_of(self, session: Session, environment: Environment) -> Process | None:
        """The process to which a session has been handed, now that its own has exited."""
        return None

    def model_in(self, command: CommandLine) -> str | None:
        """The model that the command asks for, if it names one that can be looked up in a price list."""
        name = re.search(self.listed_model, command.value_of(*self.model_options) or "")
        return name[0] if name else None

    def normalised(self, command: CommandLine) -> CommandLine:
        """The same command, arranged so that its prompt can be read and replaced as one part."""
        return command

    def fresh(self, command: CommandLine) -> CommandLine:
        """The command without whatever resumes or names a session."""
        return self.normalised(command).without(*self.session_options)

    def unattended_resume(self, command: CommandLine, session_id: str, prompt: str) -> CommandLine | None:
        """Answers one more prompt in that session and exits, even if `command` is interactive."""
        return None

    def resume_hint(self, session_id: str) -> list[str] | None:
        """The arguments with which the user continues that session."""
        return [word.format(id=session_id) for word in self.resume_arguments.split()] or None
