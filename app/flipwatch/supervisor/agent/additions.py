"""What we add to a launch, and how to do without an option that an older release of the agent rejects."""

import asyncio
import os
import re
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from flipwatch.agents.command_line import CommandLine, Part
from flipwatch.agents.launcher import Launch, Launcher
from flipwatch.agents.launchers import AGENTS, GENERIC
from flipwatch.processes.agent_process import AgentProcess

_REJECTION = re.compile(r"unknown|unexpected|unrecogni[sz]ed|n['o]t expected|invalid", re.IGNORECASE)
_REJECTION_SECONDS = 30.0
_HELP_SECONDS = 10.0


@dataclass
class Additions:
    launcher: Launcher
    """GENERIC unless the command is the agent itself."""
    scratch: Path
    shims: Path | None
    """None if we add no hook."""
    rejected: set[str] = field(default_factory=set)
    _added: list[Part] = field(default_factory=list)
    _program: list[str] = field(default_factory=list)

    @property
    def hooked(self) -> set[Launcher]:
        """The agents whose hook may check in."""
        if not self.shims:
            return set()
        inherited = {agent for agent in AGENTS if agent.hook_variables(self.shims, {})}
        return inherited | ({self.launcher} if self.launcher.hook_counts else set())

    def variables(self) -> dict[str, str]:
        variables: dict[str, str] = {}
        for agent in AGENTS:
            defaults = agent.variables_for_scripts(self.scratch) if self.launcher is GENERIC else {}
            variables |= {name: value for name, value in defaults.items() if name not in os.environ}
            variables |= agent.hook_variables(self.shims, os.environ) if self.shims else {}
        return variables

    def launch(self, given: CommandLine) -> Launch:
        launch = self.launcher.prepare(given, self.scratch)
        command = self.launcher.with_hook(launch.command, self.shims) if self.shims else launch.command
        own = (*given.parts, *self.launcher.normalised(given).parts)
        added = [part for part in command.parts if part.option and part not in own]
        self._added = [part for part in added if part.option not in self.rejected]
        self._program = [
            *given.program,
            *(word for word in [given.first_operand] if word in given.syntax.subcommands.split()),
        ]
        kept = replace(
            command, parts=tuple(part for part in command.parts if part not in added or part in self._added)
        )
        is_named = not launch.is_new or any(launch.session_id in part.value for part in self._added)
        return replace(launch, command=kept) if is_named else Launch(kept, log_places=launch.log_places)

    async def learn_from(self, failed: AgentProcess) -> list[str]:
        """The options of ours that the agent has just rejected. Later launches leave them out."""
        if not (self._added and failed.exit_status and failed.age < _REJECTION_SECONDS):
            return []
        if failed.pipes:
            await failed.drain()
            printed = b"\n".join(pipe.opening for pipe in failed.pipes).decode(errors="replace")
            complaints = " ".join(filter(_REJECTION.search, printed.splitlines()))
            rejected = {part.option for part in self._added if _names(complaints, part)}
        else:  # its complaint went to the terminal
            usage = await asyncio.to_thread(self._help)
            rejected = {part.option for part in self._added if "--help" in usage and not _names(usage, part)}
        self.rejected |= rejected
        return sorted(rejected)

    def _help(self) -> str:
        with suppress(OSError, subprocess.TimeoutExpired):
            asked = [*self._program, "--help"]
            done = subprocess.run(asked, stdin=subprocess.DEVNULL, capture_output=True, timeout=_HELP_SECONDS)
            return (done.stdout + done.stderr).decode(errors="replace")
        return ""


def _names(text: str, part: Part) -> bool:
    """Some parsers drop the dashes. A setting is named by the table that it is in."""
    names = [part.option.removeprefix("--"), *re.findall(r"^\w+(?=\.\w+=)", part.value)]
    return any(re.search(rf"(?<!\w)(?<!\w-){re.escape(name)}(?![\w-])", text) for name in names)
