"""Notice an agent that makes model calls which no witness counts.

An agent whose hook has checked in is never blind. For any other, the calls themselves cannot be seen, so this
gathers signs of work since its log last grew. The likelier the cause, the fewer signs it takes.
"""

import shutil
import time
from collections import Counter
from collections.abc import Collection, Container
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import psutil

from flipwatch.agents.launcher import Launcher
from flipwatch.discovery.running import RunningAgent
from flipwatch.discovery.session_finder import SessionFinder
from flipwatch.supervisor.metering.followed_logs import FollowedLogs

_START_UP_SECONDS = 3.0
"""A starting agent opens connections and starts helpers before its first call."""
_RECENT_SECONDS = 15.0
_LOG_DUE_SECONDS = 30.0
_LONG_TOOL_SECONDS = 2.0
_FULL_DISK_BYTES = 1 << 14


class Scene(NamedTuple):
    """What the rest of the supervisor has seen."""

    gated: Container[psutil.Process]
    file_changes: int
    has_open_tool: bool
    is_held: bool


@dataclass
class _Signs:
    heard: object
    """It changes whenever a witness tells anything of this agent."""
    file_changes: int
    since: float = field(default_factory=time.monotonic)
    known: set[object] | None = None
    """Its connections and its children so far."""
    seen: list[tuple[float, str]] = field(default_factory=list)

    def recent(self, *kinds: str) -> int:
        return sum(kind in kinds for at, kind in self.seen if at > time.monotonic() - _RECENT_SECONDS)


class BlindSpots:
    def __init__(self, finder: SessionFinder, logs: FollowedLogs, hooked: Collection[Launcher]) -> None:
        """`hooked` are the agents to which we have given a hook."""
        self._finder, self._logs, self._hooked = finder, logs, hooked
        self.printed_calls: Counter[Launcher] = Counter()
        self.explained: set[Launcher] = set()
        self._signs: dict[RunningAgent, _Signs] = {}
        self._gone_unseen: Counter[Launcher] = Counter()

    def look(self, scene: Scene) -> set[str]:
        """After each search. For each agent that is blind, the cause and the cure."""
        self._finder.is_hurried, causes = False, set[str]()
        if scene.is_held:
            self._signs.clear()
            return causes
        watched = [agent for agent in self._finder.agents if agent.process not in scene.gated]
        for agent in self._signs.keys() - watched:
            if self._left_unseen(agent, self._signs.pop(agent)) and agent.process not in scene.gated:
                self._gone_unseen[agent.agent] += 1
                if self._gone_unseen[agent.agent] > 1 or agent.why_no_log:
                    causes.add(self._explain(agent))
        for agent in watched:
            with suppress(psutil.Error):
                if self._is_wrapper(agent):
                    self._signs.pop(agent, None)
                elif self._is_blind(agent, scene):
                    del self._signs[agent]
                    causes.add(self._explain(agent))
        return causes

    def _is_wrapper(self, agent: RunningAgent) -> bool:
        """Such as `npx`, or a script that only starts the native program."""
        others = (other for other in self._finder.agents if other.agent is agent.agent and other != agent)
        return any(agent.process in other.process.parents() for other in others)

    def _left_unseen(self, agent: RunningAgent, signs: _Signs) -> bool:
        is_unheard = not self._finder.session_of(agent) and signs.heard == self._heard(agent)
        return is_unheard and bool(signs.recent("edit", "connection")) and agent.is_headless

    def _heard(self, agent: RunningAgent) -> object:
        return self._logs.news_of(self._finder.session_of(agent)), self.printed_calls[agent.agent]

    def _is_blind(self, agent: RunningAgent, scene: Scene) -> bool:
        signs = self._signs.get(agent)
        if not signs or signs.heard != self._heard(agent) or agent.is_waiting():
            signs = self._signs[agent] = _Signs(self._heard(agent), scene.file_changes)
        has_log, is_disk_full = bool(self._finder.session_of(agent)), self._is_disk_full(agent)
        if has_log and not is_disk_full and signs.file_changes == scene.file_changes and not signs.seen:
            return False
        is_connected = self._gather(signs, agent, scene)
        if has_log and not is_disk_full:  # its log has stopped, for no reason that we can see
            return min(signs.recent("edit"), signs.recent("connection")) >= 3 and not _is_in_tool(
                agent, signs, scene
            )
        if not (has_log or agent.is_headless or agent.why_no_log or agent.agent.names_its_session):
            return False  # it may be waiting for its first prompt, while the user edits
        if agent.agent in self.printed_calls and agent.agent.prints_calls(agent.command):
            return False
        self._finder.is_hurried = True
        if is_disk_full:
            return signs.recent("edit", "connection", "child") >= 3 and not _is_in_tool(agent, signs, scene)
        may_have_witness = agent.agent in self._hooked or agent.agent.prints_calls(agent.command)
        if agent.why_no_log and agent.is_headless and not may_have_witness:
            return True
        is_overdue = is_connected and time.monotonic() - signs.since > _LOG_DUE_SECONDS and agent.is_headless
        is_editing = signs.recent("edit") >= 3 and bool(signs.known)
        return is_overdue or is_editing or signs.recent("connection", "child") >= 5

    def _gather(self, signs: _Signs, agent: RunningAgent, scene: Scene) -> bool:
        """Returns whether it has a connection open."""
        now, process = time.monotonic(), agent.process
        connections = {each.laddr for each in process.net_connections("tcp") if each.raddr}
        children = set(process.children())
        if signs.file_changes != scene.file_changes:
            signs.file_changes = scene.file_changes
            signs.seen.append((now, "edit"))
        if signs.known is not None and time.time() - agent.started > _START_UP_SECONDS:
            for kind, found in (("connection", connections), ("child", children)):
                signs.seen += [(now, kind)] if found - signs.known else []
        signs.known = {*(signs.known or ()), *connections, *children}
        return bool(connections)

    def _is_disk_full(self, agent: RunningAgent) -> bool:
        with suppress(OSError):
            session = self._finder.session_of(agent)
            return session is not None and shutil.disk_usage(session.path.parent).free < _FULL_DISK_BYTES
        return False

    def _explain(self, agent: RunningAgent) -> str:
        self.explained.add(agent.agent)
        if agent.why_no_log:
            return no_log_message(agent.agent, agent.why_no_log)
        if self._is_disk_full(agent):
            cause = "the disk that holds its log is full. Free some space"
        elif self._finder.session_of(agent):
            cause = "its log has stopped growing. Check that it can still write there"
        else:
            cause = "its session log cannot be found. Let it keep its log in the usual place"
        return f"{agent.agent.name} is making calls that cannot be counted, because {cause}."


def no_log_message(agent: Launcher, cause: str) -> str:
    return (
        f"{agent.name}'s calls cannot be counted, because it keeps no log with {cause}. Run it without that."
    )


def _is_in_tool(agent: RunningAgent, signs: _Signs, scene: Scene) -> bool:
    """A log can stop with a tool call open, so the tool's process must be there too."""
    heard_at = time.time() - (time.monotonic() - signs.since)
    starts = (child.create_time() for child in agent.process.children())
    return scene.has_open_tool and any(
        heard_at - _LONG_TOOL_SECONDS < start < time.time() - _LONG_TOOL_SECONDS / 4 for start in starts
    )
