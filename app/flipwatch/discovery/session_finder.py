"""Keep looking for the sessions that a tree of processes writes."""

import time
from collections import deque
from collections.abc import Container, Iterator
from dataclasses import replace

from psutil import Process

from flipwatch.agents.launcher import Launcher
from flipwatch.agents.log_format import Environment, Session
from flipwatch.discovery.roster import Roster
from flipwatch.discovery.running import RunningAgent, likely_sessions, running_agents
from flipwatch.discovery.stragglers import Stragglers, may_start_an_agent
from flipwatch.processes.process_tree import ProcessTree, is_alive

_SHORTEST_PAUSE_SECONDS, _RESTING_PAUSE_SECONDS = 0.03, 0.5
_CPU_SHARE_FOR_A_SESSION, _CPU_SHARE_FOR_AN_AGENT = 0.15, 0.02
_SEARCH_HARD_SECONDS, _STIRRING_SECONDS, _WRAPPER_SECONDS = 30.0, 3.0, 3.0


class SessionFinder:
    """A process that names no session is matched to one by folder, time and prompt.

    An interactive agent may open any number of sessions; any other opens one.
    """

    def __init__(
        self,
        processes: ProcessTree,
        known: Container[Session],
        roster: Roster,
        interactive: bool,
        log_places: Environment,
    ) -> None:
        self.log_places = log_places
        self.agents: list[RunningAgent] = []
        self.accounted_for: dict[Launcher, Session | None] = {}
        """The kinds of agent whose session the caller knows, or is about to."""
        self.is_hurried = False
        self._processes, self._interactive = processes, interactive
        self._first: dict[Launcher, RunningAgent] = {}
        self._ours: set[RunningAgent] = set()
        self._matched: dict[RunningAgent, Session] = {}
        self._strangers: set[RunningAgent] = set()
        self._members: list[Process] = []
        self._cost = self._changed_at = 0.0
        self._known, self._roster = known, roster
        self._found: deque[tuple[Session, bool]] = deque()
        self._stragglers: Stragglers | None = None
        self.is_deserted = False
        """The command has exited, and no agent is left at work."""

    @property
    def seen(self) -> set[Launcher]:
        """Every kind of agent that has run so far."""
        return set(self._first)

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

    @property
    def follows_stragglers(self) -> bool:
        return self._stragglers is not None and self._stragglers.has_followed

    @property
    def expects_an_agent(self) -> bool:
        return any(map(may_start_an_agent, self._members))

    def session_of(self, agent: RunningAgent) -> Session | None:
        return self._matched.get(agent) or (
            self.accounted_for.get(agent.agent) if self._is_outermost(agent) else None
        )

    def take_found(self) -> list[tuple[Session, bool]]:
        """Each new session, and whether it may have a past that is not this run's."""
        return [self._found.popleft() for _ in range(len(self._found))]

    def search(self, final: bool, has_exited: bool) -> bool:
        """True if the processes have changed, or there are new sessions for `take_found`."""
        cpu_before = time.thread_time()
        earlier = self.agents
        self._adopt_heirs()
        members = self._processes.members(quick=not final)
        if has_changed := members != self._members or not self._changed_at:
            self._members, self._changed_at = members, time.monotonic()
        agents = [
            replace(agent, environment={**agent.environment, **self.log_places})
            for agent in running_agents(members)
            if not agent.serves_others()
        ]
        self._first = {running.agent: running for running in reversed(agents)} | self._first
        self.agents = agents
        self._ours.update(agents)
        found = list(self._sessions({*earlier, *agents}))
        self._matched |= found
        owners = [*found, *((agent, own) for agent in agents if (own := self.session_of(agent)))]
        for agent, session in sorted(dict.fromkeys(owners), key=lambda pair: pair[0].started):
            self._roster.claim(agent.process, session.id)
            if session not in self._known:
                self._found.append((session, agent.resumes or not agent.is_headless))
        if has_exited:
            self._stragglers = self._stragglers or Stragglers()
            self.is_deserted = not self._stragglers.are_at_work(members, self.agents)
        self._cost = time.thread_time() - cpu_before
        return has_changed or self.is_deserted or bool(self._found)

    def _adopt_heirs(self) -> None:
        for agent in self.agents:
            session = None if is_alive(agent.process) else self.session_of(agent)
            if session and (heir := agent.agent.heir_of(session, agent.environment)):
                self._processes.adopt(heir)

    def _cpu_share(self) -> float:
        recent = time.time() - _SEARCH_HARD_SECONDS
        if self.is_hurried or any(
            agent.started > recent and not self._is_matched(agent) for agent in self.agents
        ):
            return _CPU_SHARE_FOR_A_SESSION
        is_stirring = self._stragglers or time.monotonic() - self._changed_at < _STIRRING_SECONDS
        return _CPU_SHARE_FOR_AN_AGENT if is_stirring else 0

    def _is_matched(self, agent: RunningAgent) -> bool:
        return agent in self._matched or (agent.agent in self.accounted_for and self._is_outermost(agent))

    def _is_outermost(self, agent: RunningAgent) -> bool:
        """The first of its kind, or a copy that this one only wraps, as opposed to one that a tool starts."""
        first = self._first[agent.agent]
        is_soon = agent.started - first.started < _WRAPPER_SECONDS
        return agent == first or (
            agent.command.parts == first.command.parts and bool(agent.prompt or is_soon)
        )

    def _sessions(self, agents: set[RunningAgent]) -> Iterator[tuple[RunningAgent, Session]]:
        unsure = []
        for agent in agents:
            if session := agent.certain_session():
                yield agent, session
            elif not self._is_matched(agent) or (self._interactive and not agent.agent.names_its_session):
                unsure.append(agent)
        if unsure:
            self._note_strangers()
        for agent in unsure:
            # After its first session, an agent's prompt no longer comes from its command line.
            asked = replace(agent, prompt=None) if self._is_matched(agent) else agent
            known = self._known if self._is_matched(agent) else ()
            for session in likely_sessions(asked, self._strangers, known):
                yield agent, session

    def _note_strangers(self) -> None:
        if new := set(running_agents()) - self._ours - self._strangers:
            members = self._processes.members()  # some of ours may be newer than this search
            self._strangers |= {agent for agent in new if agent.process not in members}
