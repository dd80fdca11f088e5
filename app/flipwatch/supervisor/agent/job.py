"""The command that the user asked for, and the commands that continue it."""

from dataclasses import dataclass
from pathlib import Path

from flipwatch.agents.command_line import CommandLine
from flipwatch.agents.launcher import Launcher
from flipwatch.agents.launchers import GENERIC, recognise_command
from flipwatch.settings.schema import Display
from flipwatch.supervisor.agent.shell import PLACEHOLDER, TASK_VARIABLE, refer_to_task, script_index


@dataclass(frozen=True)
class Invocation:
    command: CommandLine
    variables: dict[str, str]
    stdin: Path | None = None
    is_unattended: bool = False
    """It gets no terminal, even in an interactive run."""


@dataclass(frozen=True)
class Job:
    template: tuple[str, ...]
    task: str
    cwd: Path
    mode: Display
    named_agent: Launcher | None = None

    @property
    def agent(self) -> Launcher:
        return self.named_agent or recognise_command(self.template)[0]

    @property
    def is_direct(self) -> bool:
        """The command is the agent itself, so its arguments are ours to understand."""
        return self.agent is not GENERIC and self.agent is recognise_command(self.template)[0]

    @property
    def has_placeholder(self) -> bool:
        return any(PLACEHOLDER in word for word in self.template)

    @property
    def prompt(self) -> str:
        """What the agent is asked to do, as far as the command shows."""
        if self.has_placeholder:
            return self.task
        return (self.agent.fresh(self.first().command).prompt or "") if self.is_direct else ""

    @property
    def cannot_rotate(self) -> str | None:
        if self.has_placeholder or self.is_direct:
            return None
        return f"The command has no place for a handoff. Put {PLACEHOLDER} where its prompt goes."

    def first(self) -> Invocation:
        return self._with_task(self.task)

    def successor(self, handoff: Path) -> Invocation:
        text = handoff.read_text("utf-8")
        filled = self._with_task(text)
        command = self.agent.fresh(filled.command) if self.is_direct else filled.command
        if self.has_placeholder:
            return Invocation(command, filled.variables)
        if command.prompt is None and self.mode != "interactive" and self.agent.takes_prompt_on_stdin:
            return Invocation(command, {}, handoff)
        return Invocation(command.with_prompt(text), {})

    def _with_task(self, task: str) -> Invocation:
        """A shell's script gets a reference to a variable, so that the task is never parsed as code."""
        script = script_index(self.template)
        argv = [
            refer_to_task(word) if index == script else word.replace(PLACEHOLDER, task)
            for index, word in enumerate(self.template)
        ]
        in_script = script is not None and PLACEHOLDER in self.template[script]
        return Invocation(
            recognise_command(argv, self.named_agent)[1], {TASK_VARIABLE: task} if in_script else {}
        )
