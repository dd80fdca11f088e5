"""Work out which session and process `flipwatch watch` means, and whether the process may be signalled."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from flipwatch.agents.launcher import Launcher
from flipwatch.agents.launchers import agent_named
from flipwatch.agents.log_format import Session
from flipwatch.discovery.running import RunningAgent, likely_sessions, opening_of, running_agents
from flipwatch.model.errors import UserError

_SHARED_HOST = "This session runs in a host that serves other sessions too. Stop it from its own window."
_UNSURE = "No process is tied to this session for certain. `flipwatch run` can supervise it fully."


@dataclass(frozen=True)
class Target:
    agent: Launcher
    cwd: Path
    session: Session | None
    """None until the agent has written its first row."""
    running: RunningAgent | None = None
    hands_off: str = ""
    """Why its process must not be signalled, unless it is tied to the session for certain."""


def target_for(session: Session | None, pid: int | None) -> Target | None:
    """With neither, the running agent of this folder, if there is one."""
    everyone = list(running_agents())
    if pid is not None:
        candidates = _agents_at(pid)
    elif session:
        candidates = everyone
    else:
        candidates = [agent for agent in everyone if Path.cwd().is_relative_to(agent.cwd) and _is_here(agent)]
    if session:
        return _target_of_session(session, candidates, everyone, vouched=pid is not None)
    if len(rivals := _independent(candidates)) > 1:
        choices = " or ".join(f"--pid {rival.process.pid} ({rival.agent.name})" for rival in rivals)
        raise UserError(f"more than one agent is running here; choose with {choices}")
    targets = [_target_of_process(agent, everyone) for agent in candidates]
    return max(targets, key=_likeliest, default=None)


def live_sessions() -> set[Session]:
    everyone = list(running_agents())
    return {session for agent in everyone if (session := _target_of_process(agent, everyone).session)}


def _is_here(agent: RunningAgent) -> bool:
    """In this folder, or in the top of the repository that holds it."""
    return agent.cwd == Path.cwd() or (agent.cwd / ".git").exists()


def _independent(agents: list[RunningAgent]) -> list[RunningAgent]:
    """Without shared hosts, and without those that another of them has started."""
    processes = {agent.process for agent in agents}
    with suppress(psutil.Error):
        return [a for a in agents if not a.serves_others() and processes.isdisjoint(a.process.parents())]
    return []


def _likeliest(target: Target) -> tuple[bool, float, bool]:
    return target.cwd == Path.cwd(), target.session.modified if target.session else 0, not target.hands_off


def _agents_at(pid: int) -> list[RunningAgent]:
    try:
        process = psutil.Process(pid)
        agents = list(running_agents([process]))
        # A launcher's child does the work.
        agents += [child for child in running_agents(process.children()) if agents]
    except (psutil.Error, ValueError, OverflowError) as error:
        raise UserError(f"there is no process {pid} that you can inspect") from error
    if not agents:
        raise UserError(f"process {pid} is not an agent that flipwatch knows")
    return agents


def _target_of_process(running: RunningAgent, everyone: list[RunningAgent]) -> Target:
    session, hands_off = running.certain_session(), ""
    if not session:
        guesses = likely_sessions(replace(running, prompt=None), _unrelated(running, everyone))
        session = max(guesses, key=lambda guess: guess.modified, default=None)
        # An agent that names its session, and has none yet, will name the one that we then follow.
        hands_off = "" if running.agent.names_its_session and not session else _UNSURE
    hosts = [agent for agent in everyone if agent.agent is running.agent and agent.serves_others()]
    if running.serves_others() or (hands_off and hosts):
        hands_off = _SHARED_HOST
    return Target(running.agent, running.cwd, session, running, hands_off)


def _target_of_session(
    session: Session, candidates: list[RunningAgent], everyone: list[RunningAgent], vouched: bool
) -> Target:
    start, _ = opening_of(session)
    cwd = Path(start.cwd) if start and start.cwd else Path.cwd()
    launcher = agent_named(session.format.name)
    targets = [_target_of_process(agent, everyone) for agent in candidates if agent.agent is launcher]
    matching = [target for target in targets if target.session and _is_same(target.session, session)]
    if matching:
        return max(matching, key=lambda target: not target.hands_off)
    if vouched:
        raise UserError("that process is not writing that session")
    return Target(launcher, cwd, session, None, _UNSURE)


def _is_same(one: Session, other: Session) -> bool:
    return one.path.resolve() == other.path.resolve() and (not other.id or one.id == other.id)


def _unrelated(running: RunningAgent, everyone: list[RunningAgent]) -> list[RunningAgent]:
    """A launcher and its child are one agent, and a shared host is nobody's rival."""
    with suppress(psutil.Error):
        own = {running.process, running.process.parent(), *running.process.children()}
        return [agent for agent in everyone if agent.process not in own and not agent.serves_others()]
    return []
