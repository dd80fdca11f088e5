"""The command that the user asked for, and the commands that continue it."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from flipwatch.agents import GENERIC
from flipwatch.agents.agent import Agent
from flipwatch.agents.command_line import CommandLine
from flipwatch.agents.recognise import recognise_command
from flipwatch.errors import UserError

Mode = Literal["screen", "headless", "interactive"]

PLACEHOLDER = "{task}"
_TASK_VARIABLE = "FLIPWATCH_TASK"
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
_QUOTED = r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\""""
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\[~#\n]|^\s*\w+=")


@dataclass(frozen=True)
class Invocation:
    command: CommandLine
    variables: dict[str, str]
    stdin: Path | None = None


@dataclass(frozen=True)
class Job:
    template: tuple[str, ...]
    task: str
    cwd: Path
    mode: Mode
    named_agent: Agent | None = None

    @property
    def agent(self) -> Agent:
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
        return (self.first().command.prompt or "") if self.is_direct else ""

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
        script = self._script_index()
        argv = [
            _refer_to_task(word) if index == script else word.replace(PLACEHOLDER, task)
            for index, word in enumerate(self.template)
        ]
        in_script = script is not None and PLACEHOLDER in self.template[script]
        return Invocation(
            recognise_command(argv, self.named_agent)[1], {_TASK_VARIABLE: task} if in_script else {}
        )

    def _script_index(self) -> int | None:
        shell = next((i for i, word in enumerate(self.template) if Path(word).name in _SHELLS), None)
        if shell is not None:
            for index in range(shell + 1, len(self.template) - 1):
                if re.fullmatch(r"-[a-z]*c[a-z]*", self.template[index]):
                    return index + 1
        return None


def split_shell_string(text: str) -> Sequence[str]:
    """A plain command is split here, so that its agent is recognised; anything more is left to a shell."""
    unquoted = re.sub(
        _QUOTED, lambda quoted: "$" if re.match(r'".*[$`]', quoted[0], re.DOTALL) else "x", text
    )
    if _SHELL_SYNTAX.search(unquoted):
        return "/bin/sh", "-c", text
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UserError(f"cannot read --agent-cmd: {str(error).lower()}") from error


def _refer_to_task(script: str) -> str:
    variable = f"${{{_TASK_VARIABLE}}}"
    references = {"'": f"'\"{variable}\"'", '"': variable, "{": f'"{variable}"', "\\": ""}
    pieces = re.compile(f"{_QUOTED}|{re.escape(PLACEHOLDER)}", re.DOTALL)
    return pieces.sub(lambda piece: piece[0].replace(PLACEHOLDER, references[piece[0][0]]), script)
