"""Keep looking for the sessions that a processes of processes writes."""

import time
from collections import deque
from collections.abc import Container, Iterator
from dataclasses import replace

from psutil import Process

from flipwatch.agents.launcher import Launcher
from flipwatch.agents.log_format import Environment, Session
from flipwatch.discovery.running import RunningAgent, likely_sessions, running_agents
from flipwatch.processes.process_tree import ProcessTree, is_alive

_MIN_INTERVAL_SECONDS, _MAX_INTERVAL_SECONDS = 0.03, 2.0
_CPU_SHARE_WHILE_SEARCHING, _CPU_SHARE_WITHOUT_AGENTS, _CPU_SHARE_WHEN_SETTLED = 0.15, 0.02, 0.001
_SEARCH_HARD_SECONDS, _STIRRING_SECONDS = 30.0, 3.0


class SessionFinder:
    """A process that names no session is matched to one by folder, time and prompt.

    An interactive agent may open any number of sessions; any other opens one.
    """

    def __init__(
        self, processes: ProcessTree, known: Container[Session], interactive: bool, log_places: Environment
    ) -> None:
        self.log_places = log_places
        self.agents: list[RunningAgent] = []
        self.seen: set[Launcher] = set()
        """Every kind of agent that has run so far."""
        self.accounted_for: Launcher | None = None
        """The kind of agent whose session the caller knows already."""
        self._processes, self._interactive = processes, interactive
        self._ours: set[RunningAgent] = set()
        self._matched: set[RunningAgent] = set()
        self._strangers: set[RunningAgent] = set()
        self._members: list[Process] = []
        self._search_at = self._changed_at = 0.0
        self._known = known
        self._found: deque[Session] = deque()

    @property
    def pause(self) -> float:
        """Seconds until the next search. Searches are rationed by what they cost."""
        return max(self._search_at - time.monotonic(), _MIN_INTERVAL_SECONDS)

    def is_due(self) -> bool:
        """In a script, one agent's exit means that the next is about to start."""
        return time.monotonic() >= self._search_at or not all(
            is_alive(agent.process) for agent in self.agents
        )

    def take_found(self) -> list[Session]:
        return [self._found.popleft() for _ in range(len(self._found))]

    def search(self, final: bool) -> bool:
        """True if there are new sessions for `take_found`, which another thread may call meanwhile."""
        cpu_before = time.thread_time()
        earlier = self.agents
        if (members := self._processes.members(quick=not final)) != self._members:
            self._members, self._changed_at = members, time.monotonic()
        self.agents = [
            replace(agent, environment={**agent.environment, **self.log_places})
            for agent in running_agents(members)
            if not agent.serves_others()
        ]
        self._ours.update(self.agents)
        self.seen = self.seen | {running.agent for running in self.agents}
        self._found.extend(s for s in self._sessions({*earlier, *self.agents}) if s not in self._known)
        interval = (time.thread_time() - cpu_before) / self._cpu_share()
        self._search_at = time.monotonic() + min(max(interval, _MIN_INTERVAL_SECONDS), _MAX_INTERVAL_SECONDS)
        return bool(self._found)

    def unmatched_since(self, moment: float) -> set[Launcher]:
        return {
            running.agent
            for running in self.agents
            if running.started < moment and not self._is_matched(running)
        }

    def _cpu_share(self) -> float:
        recent = time.time() - _SEARCH_HARD_SECONDS
        if any(agent.started > recent and not self._is_matched(agent) for agent in self.agents):
            return _CPU_SHARE_WHILE_SEARCHING
        is_stirring = time.monotonic() - self._changed_at < _STIRRING_SECONDS
        return _CPU_SHARE_WITHOUT_AGENTS if is_stirring and not self.agents else _CPU_SHARE_WHEN_SETTLED

    def _is_matched(self, agent: RunningAgent) -> bool:
        return agent in self._matched or agent.agent is self.accounted_for

    def _sessions(self, agents: set[RunningAgent]) -> Iterator[Session]:
        unsure = []
        for agent in agents:
            if session := agent.certain_session():
                self._matched.add(agent)
                yield session
            elif not self._is_matched(agent) or (self._interactive and not agent.agent.names_its_session):
                unsure.append(agent)
        if unsure:
            self._note_strangers()
        for agent in unsure:
            # After its first session, an agent's prompt no longer comes from its command line.
            asked = replace(agent, prompt=None) if self._is_matched(agent) else agent
            for session in likely_sessions(
                asked, self._strangers, self._known if self._is_matched(agent) else ()
            ):
                self._matched.add(agent)
                yield session

    def _note_strangers(self) -> None:
        if new := set(running_agents()) - self._ours - self._strangers:
            members = self._processes.members()  # some of ours may be newer than this search
            self._strangers |= {agent for agent in new if agent.process not in members}
