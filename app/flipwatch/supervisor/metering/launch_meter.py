"""Meter one launch from all that it has: its logs, its hooks and its stdout's rows, or else an estimate."""

import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from flipwatch.agents.launcher import Launch, Launcher
from flipwatch.agents.launchers import GENERIC
from flipwatch.agents.log_format import Session
from flipwatch.discovery.session_finder import SessionFinder
from flipwatch.model.events import Event, ModelCall, Totals, Trouble, Unmetered
from flipwatch.processes.agent_process import AgentProcess
from flipwatch.supervisor.metering.blind_spots import BlindSpots
from flipwatch.supervisor.metering.followed_logs import FollowedLogs
from flipwatch.supervisor.metering.hook_inbox import HookInbox
from flipwatch.supervisor.metering.output_reader import OutputEstimate, OutputReader
from flipwatch.supervisor.metering.stream_standby import StreamStandby
from flipwatch.supervisor.metering.witnesses import Witnesses

_GUESS_AFTER_SECONDS = 2.0
_LOG_DUE_AFTER_OUTPUT_SECONDS = 3.0
_LOG_DUE_SECONDS = 30.0
_AGENT_DUE_SECONDS = 10.0
_UNKNOWN_COMMAND = (
    "This command is no agent that flipwatch knows, so only its visible output is counted, and no dollars."
    " If it calls a model, have it print each call's usage."
)


@dataclass
class RunMeters:
    """What outlasts a launch."""

    logs: FollowedLogs
    estimate: OutputEstimate = field(default_factory=OutputEstimate)
    witnesses: Witnesses = field(default_factory=Witnesses)

    def __post_init__(self) -> None:
        self.hooks = HookInbox(self.witnesses, self.logs.roster)


class LaunchMeter:
    """`agent` is GENERIC for a script or an unknown command, which may start any number of agents."""

    def __init__(
        self, process: AgentProcess, agent: Launcher, launch: Launch, run: RunMeters, hooked: set[Launcher]
    ) -> None:
        self.finder = SessionFinder(
            process.tree, run.logs, run.logs.roster, not process.pipes, launch.log_places
        )
        self.blind_spots = BlindSpots(self.finder, run.logs, hooked)
        self._process, self._agent, self._run = process, agent, run
        self._output = OutputReader(process.pipes, agent, f"command-{process.pid}") if process.pipes else None
        self._standby = StreamStandby()
        self._new_session = launch.session_id if launch.is_new else None
        self._guess_at = _GUESS_AFTER_SECONDS if launch.session_id else 0
        self._log_due = _LOG_DUE_SECONDS
        self._first_log: Session | None = None
        self._has_calls = self._has_told_of_estimate = False
        if launch.session_id:
            self.finder.accounted_for = {agent: None}
            self._standby.expect(agent, launch.session_id)

    @property
    def logs_tools(self) -> bool:
        agents = self.finder.seen if self._agent is GENERIC else {self._agent}
        has_no_log = not self._first_log and (self._has_told_of_estimate or self._has_calls)
        is_logged = not (has_no_log or self._run.hooks.stands_in_for_a_log)
        return bool(agents) and is_logged and all(agent.format.logs_tools for agent in agents)

    @property
    def awaits_log(self) -> bool:
        return bool(self._standby.awaited) and self._process.age < self._log_due

    @property
    def is_measured(self) -> bool:
        return bool(
            self._first_log or self._has_calls or self._standby.in_use or self._run.witnesses.unconfirmed
        )

    def read(self, now: float, final: bool) -> Iterator[Event]:
        run = self._run
        printed = self._read_output(now, final)
        heard = list(run.hooks.take())
        self._look_for_logs()
        printed += self._overdue_output(now, final)
        for event in run.logs.read(now, final):
            if isinstance(event, ModelCall):
                yield run.witnesses.confirm("log", event)
            elif not isinstance(event, Totals):
                yield event
            elif event.session not in run.witnesses.heirs:
                # They also hold the calls that only a hook has told of so far.
                yield replace(event, at=time.time(), complete=True) if event.session in run.hooks else event
        yield from heard
        totals = yield from self._count_printed(printed)
        for call in run.witnesses.release(final):
            self._has_calls = True
            yield from () if call.session in self._standby.in_use else run.hooks.introduce(call)
            yield call
        yield from totals  # they stand on the calls
        if self._output and not self.is_measured:
            yield from self._estimate_output(self._output, now, final)

    def _read_output(self, now: float, final: bool) -> list[tuple[Launcher, Event]]:
        printed: list[tuple[Launcher, Event]] = []
        for agent, event in self._output.read(now, final) if self._output else ():
            if agent is GENERIC:
                printed.append((agent, event))
                continue
            self.blind_spots.printed_calls.update([agent] if isinstance(event, ModelCall) else [])
            is_logged = bool(self._first_log) and agent is self._agent
            printed += (
                (agent, each) for each in self._standby.offer(agent, event, is_logged, self._process.age)
            )
        return printed

    def _overdue_output(self, now: float, final: bool) -> Iterator[tuple[Launcher, Event]]:
        for id, agent, events in self._standby.take_overdue(self._process.age, final):
            if id not in self._run.hooks:
                late = "Spend is read from its stdout instead, which can be late and can miss calls."
                yield agent, Trouble(now, f"Cannot find {agent.name}'s session log. {late}")
            yield from ((agent, event) for event in events)

    def _count_printed(
        self, printed: Iterable[tuple[Launcher, Event]]
    ) -> Generator[Event, None, list[Event]]:
        totals: list[Event] = []
        for agent, event in printed:
            if isinstance(event, Totals):
                totals.append(event)
            elif not isinstance(event, ModelCall):
                yield event
            elif agent is GENERIC:
                self._has_calls = True
                yield event
            elif event.session in self._standby.in_use:
                yield self._run.witnesses.confirm("stdout", event)
            elif event.usage.context:
                yield from self._run.witnesses.offer("stdout", event)
        return totals

    def _look_for_logs(self) -> None:
        places = self.finder.log_places
        for id, agent in self._standby.awaited.items():
            # In a script, its place among the other agents is known once its process has been found.
            is_placed = (
                self._agent is not GENERIC or id in self._run.logs.roster or self._standby.has_spent(id)
            )
            if (is_placed or self._process.has_ended) and (
                session := agent.format.find(id, {**self._process.environment, **places})
            ):
                self._follow(session)
        for session in self._run.hooks.new_logs(places):
            self._follow(session)
        for session, may_have_past in self.finder.take_found():
            self._follow(session, may_have_past)
        is_early = self._process.age < self._guess_at and not self._process.has_ended
        self.finder.accounted_for = {self._agent: self._first_log} if self.is_measured or is_early else {}

    def _follow(self, session: Session, may_have_past: bool = True) -> None:
        if session.id in self._standby.in_use:
            return
        self._run.logs.follow(
            session, self._process.started, may_have_past and session.id != self._new_session
        )
        self._standby.found_log(session.id)
        self._first_log = self._first_log or session
        if self._output and session.format.name == self._agent.name and session.format.logs_tools:
            self._output.shows_stdout = False  # the log has it all

    def _estimate_output(self, output: OutputReader, now: float, final: bool) -> Iterator[Event]:
        """Where nothing else has been counted."""
        age, missing = self._process.age, (self.finder.seen | {self._agent}) - {GENERIC}
        self._run.estimate.hold(output.text)
        if output.printed_to_stdout:
            self._log_due = min(self._log_due, age + _LOG_DUE_AFTER_OUTPUT_SECONDS)
        if self._agent is not GENERIC:
            is_due = age > self._log_due and not self._run.hooks
        else:
            is_due = age > _AGENT_DUE_SECONDS and not missing and not self.finder.expects_an_agent
        if (final or is_due) and not self._has_told_of_estimate:
            self._has_told_of_estimate = True
            for agent in missing - self.blind_spots.explained:
                gap = "Only its visible output is, which is far below the real spend."
                yield Trouble(
                    now, f"Cannot find {agent.name}'s session log, so its calls are not counted. {gap}"
                )
            yield from () if missing else [Unmetered(now, _UNKNOWN_COMMAND, is_certain=False)]
        if self._agent is GENERIC or self._has_told_of_estimate:
            yield from self._run.estimate.events(now, final)
