"""Meter one launch from the best source that it has: its log, else its stdout's rows, else an estimate."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from flipwatch.agents.launcher import Launch, Launcher
from flipwatch.agents.launchers import GENERIC
from flipwatch.agents.log_format import Session
from flipwatch.discovery.session_finder import SessionFinder
from flipwatch.model.events import Event, ModelCall, SessionStarted, Totals, Trouble
from flipwatch.processes.agent_process import AgentProcess
from flipwatch.supervisor.metering.followed_logs import FollowedLogs
from flipwatch.supervisor.metering.output_reader import OutputEstimate, OutputReader

_GUESS_AFTER_SECONDS = 2.0
_LOG_DUE_AFTER_OUTPUT_SECONDS = 3.0
_LOG_DUE_SECONDS = 30.0
_STDOUT_LAG_SECONDS = 0.25
_LOG_DUE_AFTER_SPEND_SECONDS = 0.25


class LaunchMeter:
    """`agent` is GENERIC for a script or an unknown command, which may start any number of agents."""

    def __init__(
        self,
        process: AgentProcess,
        agent: Launcher,
        launch: Launch,
        logs: FollowedLogs,
        estimate: OutputEstimate,
    ) -> None:
        self.finder = SessionFinder(process.tree, logs, not process.pipes, launch.log_places)
        self._process, self._agent, self._logs, self._estimate = process, agent, logs, estimate
        self._output = None
        if process.pipes:
            self._output = OutputReader(process.pipes, agent, f"command-{process.pid}")
        self._standby = StreamStandby()
        self._new_session = launch.session_id if launch.is_new else None
        self._guess_at = process.started + (_GUESS_AFTER_SECONDS if launch.session_id else 0)
        self._log_due = process.started + _LOG_DUE_SECONDS
        self._has_log = self._has_usage_lines = False
        self._reported_missing: set[Launcher] = set()
        if launch.session_id:
            self.finder.accounted_for = agent
            self._standby.expect(agent, launch.session_id)

    @property
    def logs_tools(self) -> bool:
        missing, seen = self._reported_missing, self.finder.seen
        if self._agent is GENERIC:
            return bool(seen) and not missing and all(agent.format.logs_tools for agent in seen)
        return self._agent.format.logs_tools and (self._has_log or not (missing or self._standby.in_use))

    @property
    def awaits_log(self) -> bool:
        return bool(self._standby.awaited) and time.time() < self._log_due

    @property
    def _is_measured(self) -> bool:
        return self._has_log or self._has_usage_lines or bool(self._standby.in_use)

    def read(self, now: float, final: bool) -> Iterator[Event]:
        after_logs: list[Event] = []  # a stream's totals stand on the calls in the log
        for agent, event in self._output.read(now, final) if self._output else ():
            if agent is GENERIC:
                self._has_usage_lines |= isinstance(event, ModelCall)
                yield event
            else:
                after_logs += self._standby.offer(agent, event, self._has_log and agent is self._agent)
        self._look_for_logs(now)
        after_logs += self._standby.release_overdue(now, final)
        after_logs += self._report_missing_logs(now, final)
        yield from self._logs.read(now, final)
        yield from after_logs
        if self._output and not self._is_measured:
            self._estimate.hold(self._output.text)
            if self._agent is GENERIC or self._reported_missing:
                yield from self._estimate.events(now, final)

    def _look_for_logs(self, now: float) -> None:
        for id, agent in self._standby.awaited.items():
            if session := agent.format.find(id, {**self._process.environment, **self.finder.log_places}):
                self._follow(session)
        for session in self.finder.take_found():
            self._follow(session)
        needs_no_guess = self._is_measured or (now < self._guess_at and not self._process.has_ended)
        self.finder.accounted_for = self._agent if needs_no_guess else None

    def _follow(self, session: Session) -> None:
        if session.id in self._standby.in_use:
            return
        self._logs.follow(session, self._process.started, may_have_past=session.id != self._new_session)
        self._standby.found_log(session.id)
        self._has_log = True
        if self._output and session.format.name == self._agent.name and session.format.logs_tools:
            self._output.shows_stdout = False  # the log has it all

    def _report_missing_logs(self, now: float, final: bool) -> Iterator[Trouble]:
        if not self._output:
            return  # an interactive agent may wait for its first prompt for ever
        if self._output.printed_to_stdout:
            self._log_due = min(self._log_due, now + _LOG_DUE_AFTER_OUTPUT_SECONDS)
        missing = set() if self._standby.in_use else self.finder.unmatched_since(now - _LOG_DUE_SECONDS)
        if not self._is_measured and self._agent is not GENERIC and (final or now > self._log_due):
            missing.add(self._agent)
        elif not self._is_measured and final:
            missing |= self.finder.seen
        for agent in missing - self._reported_missing:
            self._reported_missing.add(agent)
            message = f"Cannot find {agent.name}'s session log, so its calls are not counted."
            if not self._is_measured:
                message += " Only its visible output is, which is far below the real spend."
            yield Trouble(now, message)


@dataclass
class _Held:
    agent: Launcher
    events: list[Event] = field(default_factory=list)
    due: float | None = None


class StreamStandby:
    """Keeps what stdout says in reserve, in case the log never turns up. No session is metered from both."""

    def __init__(self) -> None:
        self.in_use: set[str] = set()
        """The sessions that are metered from stdout."""
        self._held: dict[str, _Held] = {}
        self._logged: set[str] = set()
        self._session, self._since = "", 0.0

    @property
    def awaited(self) -> dict[str, Launcher]:
        """The sessions whose logs have yet to be found."""
        return {id: held.agent for id, held in self._held.items()}

    def expect(self, agent: Launcher, session_id: str) -> None:
        self._held[session_id] = _Held(agent)

    def found_log(self, session_id: str) -> None:
        self._logged.add(session_id)
        self._held.pop(session_id, None)

    def offer(self, agent: Launcher, event: Event, is_logged: bool) -> Iterator[Event]:
        """Pass an event on, hold it or drop it. `is_logged` says that a log has this stream's calls."""
        if isinstance(event, SessionStarted):
            self._session, self._since = event.id, event.at - _STDOUT_LAG_SECONDS
        if self._session in self.in_use:
            yield event
        elif isinstance(event, Totals) and agent.format.stream_totals_are_per_launch:
            yield replace(event, since=self._since)
        elif not (is_logged or self._session in self._logged):
            held = self._held.setdefault(self._session, _Held(agent))
            held.events.append(event)
            if isinstance(event, ModelCall | Totals):
                held.due = held.due or event.at + _LOG_DUE_AFTER_SPEND_SECONDS

    def release_overdue(self, now: float, final: bool) -> Iterator[Event]:
        for id, held in list(self._held.items()):
            if held.due and (final or now > held.due):
                self.in_use.add(id)
                yield Trouble(
                    now,
                    f"Cannot find {held.agent.name}'s session log. Spend is read from its stdout instead,"
                    " which can be late and can miss calls.",
                )
                yield from self._held.pop(id).events
