"""Tell whether a run goes on after its command has exited, because an agent that it started still works."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from flipwatch.agents.launchers import AGENTS
from flipwatch.agents.stored import first_bytes
from flipwatch.discovery.running import RunningAgent
from flipwatch.processes.programs import SHELLS, program_name

_STARTING_SECONDS = 0.5
"""A process this young may be about to become an agent."""
_IDLE_SECONDS = 3.0
_SCRIPT_SECONDS = 60.0
"""How long a script that names an agent is given to start the next one."""
_SCRIPT_BYTES = 1 << 20
_NAMES = "|".join(re.escape(name) for agent in AGENTS for name in agent.programs)
_NAMES_AN_AGENT = re.compile(rf"(?<![\w.-])(?:{_NAMES})(?![\w./-])".encode())


class Stragglers:
    def __init__(self) -> None:
        self._exited_at = self._worked_at = time.monotonic()
        self.has_followed = False
        """An agent was found at work after the exit."""

    def are_at_work(self, members: Sequence[psutil.Process], agents: Sequence[RunningAgent]) -> bool:
        now = time.monotonic()
        if not all(agent.is_waiting() for agent in agents):
            self._worked_at, self.has_followed = now, True
            return True
        if members and now - self._exited_at < _STARTING_SECONDS:
            return True
        patience = (
            _SCRIPT_SECONDS if any(map(may_start_an_agent, members)) else _IDLE_SECONDS if agents else 0
        )
        return now - self._worked_at < patience


def may_start_an_agent(process: psutil.Process) -> bool:
    with suppress(psutil.Error, IndexError):
        program, *arguments = process.cmdline() or [""]
        if program_name(program) in SHELLS:
            texts = [word.encode(errors="replace") for word in arguments]
            scripts = (Path(process.cwd(), word) for word in arguments if len(word) < 200)
            texts += [first_bytes(script, _SCRIPT_BYTES) for script in scripts if script.is_file()]
            return any(map(_NAMES_AN_AGENT.search, texts))
    return False
