"""The command that the user asked for, and the commands that continue it. A task is never parsed as code."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from flipwatch.agents.command_line import CommandLine
from flipwatch.agents.launcher import Launcher
from flipwatch.agents.launchers import GENERIC, recognise_command
from flipwatch.model.errors import UserError
from flipwatch.processes.programs import SHELLS
from flipwatch.settings.schema import Display

PLACEHOLDER = "{task}"
TASK_VARIABLE = "FLIPWATCH_TASK"
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\$`])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\[~#\n]|^\s*\w+=")
_TOKEN = re.compile(rf"{re.escape(PLACEHOLDER)}|\$\(|.", re.DOTALL)
_CLOSERS = {"'": "'", '"': '"', "`": "`", "$(": ")", "(": ")"}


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
    with_hooks: bool = True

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
        _, command = recognise_command(argv, self.named_agent)
        return Invocation(command, {TASK_VARIABLE: task} if in_script else {})


def split_shell_string(text: str) -> Sequence[str]:
    """A plain command is split here, so that its agent is recognised; anything more is left to a shell."""
    if _SHELL_SYNTAX.search(_QUOTED.sub("x", text)):
        return "/bin/sh", "-c", text
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UserError(f"cannot read --agent-cmd: {str(error).lower()}") from error


def script_index(argv: Sequence[str]) -> int | None:
    """Which argument is the script of a `sh -c`."""
    shell = next((index for index, word in enumerate(argv) if Path(word).name in SHELLS), len(argv))
    takes_script, index = False, shell + 1
    while index < len(argv) and argv[index][:1] in ("-", "+") and PLACEHOLDER not in argv[index]:
        letters = "" if argv[index].startswith("--") else argv[index]
        takes_script |= "c" in letters
        index += 1 + letters.endswith(("o", "O"))  # as in `-eo pipefail`
    return index if takes_script and index < len(argv) else None


def refer_to_task(script: str) -> str:
    """Replace each placeholder with a reference to the task's variable, quoted to suit where it stands."""
    variable = f"${{{TASK_VARIABLE}}}"
    references = {"'": f"'\"{variable}\"'", '"': variable}
    pieces, closers, escaped = [], [""], False
    for token in _TOKEN.findall(script):
        closer = closers[-1]
        pieces.append(references.get(closer, f'"{variable}"') if token == PLACEHOLDER else token)
        if escaped or (token == "\\" and closer != "'"):
            escaped = not escaped
        elif token == closer:
            closers.pop()
        elif token in _CLOSERS and closer != "'" and (closer != '"' or token in ("$(", "`")):
            closers.append(_CLOSERS[token])
    return "".join(pieces)
