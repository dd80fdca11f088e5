"""Keep looking for the sessions that a tree of processes writes."""

import time
from collections import deque
from collections.abc import Container, Iterator
from dataclasses import replace

from psutil import Process

from flipwatch.agents.launcher import Launcher
from flipwatch.agents.log_format import Environment, Session
from flipwatch.discovery.running import RunningAgent, likely_sessions, running_agents
from flipwatch.processes.process_tree import ProcessTree, is_alive

_SHORTEST_PAUSE_SECONDS, _RESTING_PAUSE_SECONDS = 0.03, 0.5
_CPU_SHARE_FOR_A_SESSION, _CPU_SHARE_FOR_AN_AGENT = 0.15, 0.02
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
        self._cost = self._changed_at = 0.0
        self._known = known
        self._found: deque[Session] = deque()

    @property
    def pause(self) -> float:
        """Seconds between two searches. Their cost rations them."""
        share = self._cpu_share()
        return max(self._cost / share, _SHORTEST_PAUSE_SECONDS) if share else _RESTING_PAUSE_SECONDS

    def may_find_more(self) -> bool:
        return bool(self._cpu_share()) or self._processes.may_have_changed()

    def is_overdue(self) -> bool:
        """In a script, one agent's exit means that the next is about to start."""
        return not (self._changed_at and all(is_alive(agent.process) for agent in self.agents))

    def take_found(self) -> list[Session]:
        return [self._found.popleft() for _ in range(len(self._found))]

    def search(self, final: bool) -> bool:
        """True if the processes have changed, or there are new sessions for `take_found`."""
        cpu_before = time.thread_time()
        earlier = self.agents
        members = self._processes.members(quick=not final)
        if has_changed := members != self._members or not self._changed_at:
            self._members, self._changed_at = members, time.monotonic()
        self.agents = [
            replace(agent, environment={**agent.environment, **self.log_places})
            for agent in running_agents(members)
            if not agent.serves_others()
        ]
        self._ours.update(self.agents)
        self.seen = self.seen | {running.agent for running in self.agents}
        self._found.extend(s for s in self._sessions({*earlier, *self.agents}) if s not in self._known)
        self._cost = time.thread_time() - cpu_before
        return has_changed or bool(self._found)

    def unmatched_since(self, moment: float) -> set[Launcher]:
        return {each.agent for each in self.agents if each.started < moment and not self._is_matched(each)}

    def _cpu_share(self) -> float:
        recent = time.time() - _SEARCH_HARD_SECONDS
        if any(agent.started > recent and not self._is_matched(agent) for agent in self.agents):
            return _CPU_SHARE_FOR_A_SESSION
        return _CPU_SHARE_FOR_AN_AGENT if time.monotonic() - self._changed_at < _STIRRING_SECONDS else 0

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
            known = self._known if self._is_matched(agent) else ()
            for session in likely_sessions(asked, self._strangers, known):
                self._matched.add(agent)
                yield session

    def _note_strangers(self) -> None:
        if new := set(running_agents()) - self._ours - self._strangers:
            members = self._processes.members()  # some of ours may be newer than this search
            self._strangers |= {agent for agent in new if agent.process not in members}
