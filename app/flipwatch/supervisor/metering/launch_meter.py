"""Meter one launch from the best source that it has: its log, else its stdout's rows, else an estimate."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from flipwatch.agents import GENERIC
from flipwatch.agents.agent import Agent, Launch, Session
from flipwatch.events import Event, ModelCall, SessionStarted, Totals, Trouble
from flipwatch.supervisor.metering.followed_logs import FollowedLogs
from flipwatch.supervisor.metering.output_reader import OutputReader
from flipwatch.supervisor.metering.session_finder import SessionFinder
from flipwatch.supervisor.processes.agent_process import AgentProcess

_LOOK_EVERY_SECONDS = 0.05
_STDOUT_LAG_SECONDS = 0.25
_LOG_DUE_AFTER_SPEND_SECONDS = 0.25
_LOG_DUE_AFTER_OUTPUT_SECONDS = 3.0
_LOG_DUE_AFTER_LAUNCH_SECONDS = 30.0


@dataclass
class _AwaitedLog:
    """A session that is known by its id, and what stdout has said of it while its log has not turned up."""

    agent: Agent
    held: list[Event] = field(default_factory=list)
    due: float | None = None


class LaunchMeter:
    def __init__(
        self, process: AgentProcess, agent: Agent, launch: Launch, logs: FollowedLogs, started: float
    ) -> None:
        self.finder = SessionFinder(process.family, interactive=process.stdout is None)
        self.output = None
        if process.stdout and process.stderr:
            self.output = OutputReader(process.stdout, process.stderr, agent, f"command-{process.pid}")
        self.has_source = False
        """A log, or an agent's stream, is being read."""
        self._agent, self._logs, self._started = agent, logs, started
        self._environment = process.environment
        self._awaited: dict[str, _AwaitedLog] = {}
        self._metered_from_stdout: set[str] = set()
        self._streaming, self._streaming_since = launch.session_id, started
        self._look_at = 0.0
        self._any_log_due = (
            started + _LOG_DUE_AFTER_LAUNCH_SECONDS if self.output and agent is not GENERIC else None
        )
        if launch.log:
            self._follow(Session(agent, launch.session_id, launch.log), started)
        elif launch.session_id:
            self._awaited[launch.session_id] = _AwaitedLog(agent)
        if launch.log or launch.session_id:
            self.finder.accounted_for = agent

    @property
    def needs_estimate(self) -> bool:
        return (
            not self.has_source
            and self._any_log_due is None
            and (self._agent is not GENERIC or not self.finder.agents)
        )

    def read(self, now: float, final: bool) -> Iterator[Event]:
        printed = list(self.output.read(now, final)) if self.output else []
        own = [event for agent, event in printed if agent is GENERIC]
        later = [e for agent, event in printed if agent is not GENERIC for e in self._sort(agent, event, now)]
        if final or now >= self._look_at:
            self._look_at = now + _LOOK_EVERY_SECONDS
            self._look_for_logs(now, final)
            later += self._give_up_on_logs(now, final)
        yield from own
        yield from self._logs.read(now, final)
        yield from later  # after the log, because totals stand on its calls
        if self._any_log_due and self.output and self.output.printed_to_stdout:
            self._any_log_due = min(self._any_log_due, now + _LOG_DUE_AFTER_OUTPUT_SECONDS)

    def _sort(self, agent: Agent, event: Event, now: float) -> Iterator[Event]:
        """Pass on, hold or drop an event from an agent's stream."""
        if isinstance(event, SessionStarted):
            self._streaming = event.id
            self._streaming_since = self._started if agent is self._agent else now - _STDOUT_LAG_SECONDS
        if self._streaming in self._metered_from_stdout:
            yield event
        elif isinstance(event, Totals) and agent.stream_totals_are_per_launch:
            yield replace(event, since=self._streaming_since)
        elif not self._logs.has(self._streaming):
            awaited = self._awaited.setdefault(self._streaming, _AwaitedLog(agent))
            awaited.held.append(event)
            if isinstance(event, ModelCall | Totals):
                awaited.due = awaited.due or now + _LOG_DUE_AFTER_SPEND_SECONDS

    def _look_for_logs(self, now: float, final: bool) -> None:
        for id, awaited in list(self._awaited.items()):
            if session := awaited.agent.find(id, self._environment):
                self._follow(session, now)
        if self._agent is GENERIC:
            self.finder.notice_exits()
        for session in self.finder.search(self._logs, final):
            self._follow(session, now)

    def _follow(self, session: Session, now: float) -> None:
        if session.id not in self._metered_from_stdout:
            self._logs.follow(session, self._started, now)
            self._awaited.pop(session.id, None)
            self.has_source, self._any_log_due = True, None
            if self.output and session.agent is self._agent and session.agent.logs_tools:
                self.output.shows_stdout = False  # the log has it all

    def _give_up_on_logs(self, now: float, final: bool) -> Iterator[Event]:
        for id, awaited in list(self._awaited.items()):
            if awaited.due and (final or now > awaited.due):
                yield Trouble(
                    now,
                    f"Cannot find {awaited.agent.name}'s session log. Spend is read from its stdout instead,"
                    " which can be late and can miss calls.",
                )
                yield from self._awaited.pop(id).held
                self._metered_from_stdout.add(id)
                self.has_source, self._any_log_due = True, None
        if self._any_log_due and (final or now > self._any_log_due):
            self._any_log_due = None
            yield Trouble(
                now,
                f"Cannot find {self._agent.name}'s session log. Until it appears, the budget counts only an"
                " estimate of the visible output, which is far below the real spend.",
            )
