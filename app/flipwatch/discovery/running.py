"""Find agents among processes, and the sessions that they write."""

import math
import os
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import psutil
from psutil import Process

from flipwatch.agents.command_line import CommandLine
from flipwatch.agents.launcher import CLOCK_SLACK_SECONDS, Launcher
from flipwatch.agents.launchers import GENERIC, recognise_command
from flipwatch.agents.log_format import Environment, Session
from flipwatch.model.errors import UserError
from flipwatch.model.events import ModelCall, Prompt, SessionStarted

_EVENTS_TO_PEEK = 20


@dataclass(frozen=True)
class RunningAgent:
    process: Process
    agent: Launcher = field(compare=False)
    cwd: Path = field(compare=False)
    command: CommandLine = field(compare=False)
    """As for a fresh session."""
    prompt: str | None = field(compare=False)
    environment: Environment = field(compare=False, repr=False)
    resumes: bool = field(compare=False)

    @property
    def is_headless(self) -> bool:
        return self.agent.is_headless(self.command)

    @property
    def why_no_log(self) -> str:
        return self.agent.why_no_log(self.command, self.environment)

    @property
    def started(self) -> float:
        return self.process.create_time()

    def certain_session(self) -> Session | None:
        with suppress(psutil.Error):
            return self.agent.session_of(self.process)
        return None

    def serves_others(self) -> bool:
        with suppress(psutil.Error):
            return self.agent.serves_others(self.process)
        return True

    def is_waiting(self) -> bool:
        with suppress(psutil.Error):
            return self.agent.is_waiting(self.process)
        return False


def running_agents(processes: Iterable[Process] | None = None) -> Iterator[RunningAgent]:
    """The agents among these processes, or else among all of the user's that share our HOME."""
    for process in psutil.process_iter() if processes is None else processes:
        with suppress(psutil.Error):
            agent, command = recognise_command(process.cmdline())
            if agent is not GENERIC:
                environment = process.environ()
                if processes is not None or environment.get("HOME") == os.environ.get("HOME"):
                    fresh = agent.fresh(command)
                    resumes = agent.normalised(command).has(*agent.session_options)
                    yield RunningAgent(
                        process, agent, Path(process.cwd()), fresh, fresh.prompt, environment, resumes
                    )


def opening_of(session: Session) -> tuple[SessionStarted | None, str | None]:
    """A session's start and its first prompt, as far as they have been written; "" if it logs no prompt."""
    with suppress(UserError):
        head = list(islice(session.open().read(), _EVENTS_TO_PEEK))
        start = next((event for event in head if isinstance(event, SessionStarted)), None)
        at_work = any(isinstance(event, ModelCall) for event in head)
        prompts = (event.text for event in head if isinstance(event, Prompt))
        return start, next(prompts, "" if at_work else None)
    return None, None


def likely_sessions(
    ours: RunningAgent, others: Iterable[RunningAgent], known: Container[Session] = ()
) -> Iterator[Session]:
    """The sessions in its folder that it can have written and that no other agent there explains better."""
    rivals = [other for other in others if other.agent is ours.agent and other.cwd == ours.cwd]
    taken = {rival: rival.certain_session() for rival in rivals}
    rivals = [rival for rival in rivals if taken[rival] is None]
    for session in ours.agent.format.sessions(ours.environment):
        if session.modified < ours.started or session in known or session in taken.values():
            continue
        start, prompt = opening_of(session)
        if not start or not start.cwd or Path(start.cwd) != ours.cwd:
            continue
        if 0 < start.at < math.floor(ours.started):
            if not rivals and session.modified > ours.started + CLOCK_SLACK_SECONDS:
                yield session  # it was resumed, and by nobody else
        elif prompt is not None and _is_author(ours, rivals, start, prompt):
            yield session


def _is_author(ours: RunningAgent, rivals: list[RunningAgent], start: SessionStarted, prompt: str) -> bool:
    """The author was given that prompt; failing that, it was the last to start before the session did."""

    def fit(candidate: RunningAgent) -> tuple[bool, int, float]:
        return candidate.started <= start.at, _was_asked(candidate, prompt), candidate.started

    return _was_asked(ours, prompt) >= 0 and max([ours, *rivals], key=fit) == ours


def _was_asked(agent: RunningAgent, prompt: str) -> int:
    """1 for yes, -1 for no, and 0 if its command line does not tell."""
    asked = (agent.prompt or "").strip()
    if not (asked and prompt) or asked.startswith("/") or "@" in asked:  # the log holds what these expand to
        return 0
    return 1 if asked in prompt else -1
