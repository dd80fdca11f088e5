"""Turn what the agents' hooks tell into model calls, and into sessions whose logs are worth looking for."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from uuid import uuid4

import psutil
from msgspec.structs import replace

from flipwatch.agents.hooks import Counts, HookMessage
from flipwatch.agents.launcher import Launcher
from flipwatch.agents.log_format import Environment, Session
from flipwatch.discovery.roster import Roster
from flipwatch.model.events import Event, ModelCall, Output, SessionStarted, Unmetered
from flipwatch.model.usage import Usage, tier_named
from flipwatch.processes.process_tree import is_alive
from flipwatch.supervisor.metering.witnesses import Witnesses

_EMPTY_REPORTS_OF_A_BLIND_HOOK = 3


@dataclass
class _HookedSession:
    agent: Launcher
    process: psutil.Process
    environment: Environment
    cwd: str
    is_awaited: bool = True
    has_log: bool = False
    is_announced: bool = False
    empty_reports: int = 0


class HookInbox:
    """`put` is for the loop, and all else for the thread that reads the agent."""

    def __init__(self, witnesses: Witnesses, roster: Roster) -> None:
        self._witnesses, self._roster = witnesses, roster
        self._messages: deque[tuple[float, Launcher, HookMessage[Counts], psutil.Process]] = deque()
        self._sessions: dict[str, _HookedSession] = {}

    def __contains__(self, session_id: object) -> bool:
        return session_id in self._sessions

    def __len__(self) -> int:
        return len(self._sessions)

    @property
    def stands_in_for_a_log(self) -> bool:
        return any(map(self._witnesses.is_log_silent, list(self._sessions)[-1:]))

    def put(self, agent: Launcher, message: HookMessage[Counts], process: psutil.Process) -> None:
        self._messages.append((time.time(), agent, message, process))

    def take(self) -> Iterator[Event]:
        while self._messages:
            at, agent, message, process = self._messages.popleft()
            if message.session not in self._sessions:
                self._sessions[message.session] = _HookedSession(
                    agent, process, _environment(process), message.cwd
                )
            self._roster.claim(process, message.session)
            session = self._sessions[message.session]
            session.process, session.is_awaited = process, not session.has_log
            if message.usage is None or message.kind == "side":
                continue
            if usage := message.usage.classes():
                yield from self._witnesses.offer("hook", _call(at, message, usage))
            elif not session.has_log:  # with a log, such calls are estimated from the transcript
                session.empty_reports += 1
                if session.empty_reports >= _EMPTY_REPORTS_OF_A_BLIND_HOOK:
                    cause = "its backend reports no usage and it keeps no log. Let it keep its log"
                    yield Unmetered(
                        at, f"{agent.name} is making calls that cannot be counted, because {cause}."
                    )

    def new_logs(self, log_places: Environment) -> Iterator[Session]:
        for id, hooked in self._sessions.items():
            if hooked.is_awaited:
                may_yet_write = is_alive(hooked.process)
                session = hooked.agent.format.find(id, {**hooked.environment, **log_places})
                hooked.has_log, hooked.is_awaited = bool(session), may_yet_write and not session
                yield from filter(None, [session])

    def introduce(self, call: ModelCall) -> Iterator[Event]:
        """What must come before a call that no log has."""
        if (hooked := self._sessions.get(call.session)) and not (hooked.has_log or hooked.is_announced):
            hooked.is_announced = True
            lane, parent = self._roster.role_of(call.session)
            yield SessionStarted(call.at, call.session, hooked.agent.name, hooked.cwd, False, lane, parent)
            yield Output(
                call.at, "notice", f"{hooked.agent.name} keeps no log, so its hook counts the calls."
            )


def _call(at: float, message: HookMessage[Counts], usage: Usage) -> ModelCall:
    kind = "subagent" if message.subagent and message.kind == "main" else message.kind
    call = ModelCall(
        at, message.id or uuid4().hex, message.session, message.model, usage, kind, message.subagent
    )
    return replace(call, provider=message.provider, tier=tier_named(message.tier))


def _environment(process: psutil.Process) -> Environment:
    with suppress(psutil.Error):
        return process.environ()
    return {}
