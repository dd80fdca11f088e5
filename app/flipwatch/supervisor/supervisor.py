"""See a run through: wait for a cause, ask `decide` what to do, and do it. One cause at a time."""

import asyncio
import shlex
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple
from weakref import WeakSet

from msgspec.structs import replace

from flipwatch.agents.hooks import SHIMS, STEERING_FLAG, Answer, Counts, HookMessage
from flipwatch.agents.launcher import Launcher
from flipwatch.agents.launchers import agent_named
from flipwatch.model.commands import RUN_HAS_ENDED, Command, Reply, Say, SetLimits
from flipwatch.model.errors import UserError
from flipwatch.model.events import Control, Event, LimitsSet, PhaseChanged, RunEnded, Tick, Trouble
from flipwatch.model.text import encodable
from flipwatch.pricing.prices import PriceList, load_prices
from flipwatch.settings.schema import Settings
from flipwatch.supervisor import decisions
from flipwatch.supervisor.agent.supervised import Restart, SupervisedAgent
from flipwatch.supervisor.brakes import Brakes
from flipwatch.supervisor.debug_log import log, report_failure
from flipwatch.supervisor.decisions import (
    Cause,
    End,
    Exited,
    Interrupted,
    Nudge,
    Order,
    Situation,
    StartRotation,
)
from flipwatch.supervisor.errands import Errands
from flipwatch.supervisor.gate import Gate
from flipwatch.supervisor.observer import Observer
from flipwatch.supervisor.recorder import Recorder
from flipwatch.supervisor.rotation.handoff import HandoffWriter
from flipwatch.supervisor.rotation.rotator import Rotator
from flipwatch.supervisor.steering import Steering
from flipwatch.worktree import Trees

_FROZEN_CHECK_SECONDS = _NUDGE_SECONDS = 0.1


class Places(NamedTuple):
    scratch: Path
    """For what is of no use once the run has ended."""
    handoffs: Path
    own_files: Sequence[Path]
    """They never count as edits."""
    gate: Path | None = None
    """The socket whose messages go to `answer_hook`."""


class Supervisor:
    def __init__(
        self, agent: SupervisedAgent, recorder: Recorder, settings: Settings, places: Places
    ) -> None:
        self._agent, self._recorder, self._settings, self._places = agent, recorder, settings, places
        self._state = recorder.state
        self._ending: RunEnded | None = None
        self._stopping: tuple[RunEnded, float] | None = None
        """How the run will end, and by when on the monotonic clock."""
        self._requests: deque[tuple[Cause, asyncio.Future[Reply]]] = deque()
        self._replies: WeakSet[asyncio.Future[Reply]] = WeakSet()
        self._group = asyncio.TaskGroup()
        self._tasks: WeakSet[asyncio.Task[None]] = WeakSet()
        self._rotator: Rotator | None = None
        self._rotation: asyncio.Task[None] | None = None
        self._alerts_answered = self._calls_judged = 0
        self._has_own_token_budget = bool(settings.own and settings.own.limits.budget_tokens)

    def ask(self, cause: Cause) -> asyncio.Future[Reply]:
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        if self._ending:
            reply.set_result(RUN_HAS_ENDED)
        else:
            self._replies.add(reply)
            self._requests.append((cause, reply))
            self._recorder.wake()
        return reply

    async def answer_hook(self, launcher: Launcher, message: HookMessage[Counts], sender: int) -> Answer:
        answer = await self._gate.answer(launcher, message, sender)
        is_outgoing = (
            self._stopping
            or self._gate.refusal
            or (self._rotator and self._rotator.stage == "between sessions")
        )
        if is_outgoing:  # what waits to be said is kept for a successor
            return answer
        if message.listens:  # an alert may have a nudge to add
            await self._recorder.until(
                lambda: len(self._state.alerts) <= self._alerts_answered, _NUDGE_SECONDS
            )
        return self._steering.answer(message)

    async def run(self, id: str, unavailable: dict[Control, str]) -> None:
        start, controls = self._agent.introduction(id, time.time())
        start = replace(start, started_from=encodable(str(Path.cwd())))
        self._recorder.record(start, replace(controls, unavailable=unavailable | controls.unavailable))
        try:
            ending = await self._supervise()
            await self._agent.close(in_good_order=True)
        except Exception:
            ending = RunEnded(0, "failed", f"flipwatch failed: {report_failure('supervising')}")
            await self._agent.close(in_good_order=False)
        self._ending = ending
        log.info("the run has ended: %s", ending.outcome)
        self._recorder.record(replace(ending, at=time.time(), notes=tuple(map(encodable, ending.notes))))
        for reply in self._replies:
            if not reply.done():
                reply.set_result(RUN_HAS_ENDED)

    async def _supervise(self) -> RunEnded:
        agent, places = self._agent, self._places
        tree, _ = await asyncio.gather(
            asyncio.to_thread(Trees, agent.cwd, places.scratch / "versions", places.own_files),
            asyncio.to_thread(load_prices),
        )
        self._observer = observer = Observer(agent, tree, self._recorder)
        self._gate = Gate(agent, observer, self._recorder, self._admits)
        self._brakes = Brakes(agent, observer, self._gate, self._state)
        self._handoffs = HandoffWriter(self._state, observer, places.handoffs, agent.prompt)
        self._steering = Steering(self._recorder, places.scratch / SHIMS / STEERING_FLAG)
        self._errands = Errands(agent, observer, self._recorder, self._handoffs, self._steering)
        if isinstance(agent.continuation, Restart):
            self._rotator = Rotator(
                agent, agent.continuation, self._recorder, self._gate, self._brakes, self._handoffs
            )
        async with self._group:  # if one of its tasks fails, the run fails
            ending = await self._see_through()
            for task in self._tasks:
                task.cancel()
        await observer.ask_tree(tree.close)
        return ending

    def _start(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        self._tasks.add(task := self._group.create_task(work))
        return task

    async def _see_through(self) -> RunEnded:
        observer, recorder, now = self._observer, self._recorder, time.time()
        self._start(recorder.take_posts())
        self._start(observer.follow_tree())
        await observer.post_all(self._agent.logs.read(now), now)  # an attached agent's past calls for nothing
        self._alerts_answered, self._calls_judged = len(self._state.alerts), len(self._state.context.points)
        recorder.record(LimitsSet(time.time(), self._settings.limits, True, self._settings.is_backstop))
        recorder.record(*(Trouble(time.time(), encodable(warning)) for warning in self._settings.warnings))
        try:
            await self._agent.start(self._places.scratch, self._places.gate)
        except UserError as error:
            return RunEnded(0, "failed", encodable(f"The agent did not start: {error}."))
        for work in (observer.follow_agent, observer.follow_processes, self._keep_time, self._notice_thawing):
            self._start(work())
        while not self._ending:
            await self._recorder.until(self._next_job)
            if job := self._next_job():
                await job()
        lost = ["The run ended before your message could be delivered."] if self._steering.undelivered else []
        return replace(
            self._ending, notes=(*self._ending.notes, *lost, *await self._ways_to_go_on(self._ending))
        )

    def _admits(self, is_main: bool) -> bool:
        """A main thread that waits at the gate is the safest point for a rotation."""
        if is_main and self._rotator and self._rotator.stage == "awaiting a safe point":
            return False
        return decisions.admits(
            self._state, self._state.alerts[self._alerts_answered :], self._observer.unconfirmed
        )

    def _next_job(self) -> Callable[[], Awaitable[object]] | None:
        """The most urgent first."""
        state, rotator = self._state, self._rotator
        is_held = state.phase in ("paused", "stopping")
        if self._agent.has_ended and not (rotator and rotator.stage == "between sessions"):
            return self._answer_exit
        if len(state.alerts) > self._alerts_answered:
            return self._answer_alert
        if self._stopping and (not self._gate.replies_in_flight or time.monotonic() > self._stopping[1]):
            return partial(self._answer, "replies are in")
        if is_held and (sign := self._brakes.sign()):
            return partial(self._answer, sign)
        if self._requests:
            return lambda: self._answer(*self._requests.popleft())
        if rotator and rotator.next_step and not is_held:
            return rotator.take_step
        if len(state.context.points) > self._calls_judged and not is_held:
            return self._judge_context
        return None

    async def _answer_exit(self) -> None:
        if rejected := await self._agent.start_again():
            notice = (
                f"This release of the agent has no {' and no '.join(rejected)}, so it was started without."
            )
            self._recorder.record(PhaseChanged(time.time(), "running", notice))
            return
        ending = await self._agent.ending()
        await self._brakes.release()
        await self._observer.read_agent(final=True)
        await self._answer(Exited(ending, tuple(self._state.alerts[self._alerts_answered :])))

    async def _answer_alert(self) -> None:
        self._alerts_answered += 1
        await self._answer(self._state.alerts[self._alerts_answered - 1])

    async def _judge_context(self) -> None:
        self._calls_judged = len(self._state.context.points)
        await self._answer("context grew")

    async def _answer(self, cause: Cause, reply: asyncio.Future[Reply] | None = None) -> None:
        reply = reply or asyncio.get_running_loop().create_future()
        situation = Situation(
            time.time(),
            is_attached=not self._rotator,
            is_shell_job=self._agent.shell_job is not None,
            rotation=self._rotator.stage if self._rotator else "none",
            has_own_token_budget=self._has_own_token_budget,
            is_gated=self._gate.is_in_force,
            ending=self._stopping[0] if self._stopping else None,
        )
        refusal = self._errands.refusal(cause)
        orders = [refusal] if refusal else decisions.decide(self._state, situation, cause)
        if orders:
            log.info("%s: %s", _name(cause), ", ".join(map(_name, orders)))
        if isinstance(cause, SetLimits):
            self._trust_only_the_user(cause)
        for order in orders:
            await self._carry_out(order, reply)
        self._recorder.wake()  # a call may wait for this answer

    async def _carry_out(self, order: Order, reply: asyncio.Future[Reply]) -> None:
        match order:
            case Event():
                self._recorder.record(order)
            case Reply():
                reply.set_result(order)
            case Say(text):
                self._steering.say(text)
            case Nudge(text):
                self._steering.nudge(text)
            case Command() if self._state.phase == "paused":  # nothing may resume the agent meanwhile
                await self._errands.run(order, reply)
            case Command():
                self._start(self._errands.run(order, reply))
            case "hold" | "freeze":
                await self._brakes.hold(at_gate=order == "hold")
            case "thaw" | "thaw after fg":
                await self._brakes.release(after_fg=order == "thaw after fg")
            case StartRotation() if self._rotator:
                self._abandon_rotation()
                self._rotation = self._start(self._rotate(self._rotator, order))
                self._rotator.stage = "awaiting a safe point"
            case End(ending, _, patience) if patience:
                self._stopping = ending, time.monotonic() + patience
                self._abandon_rotation()
            case End(ending, stop_agent):
                survivors = await self._brakes.stop(ending.reason) if stop_agent else []
                notes = (f"Could not stop: {', '.join(survivors)}",) if survivors else ending.notes
                self._ending = replace(ending, notes=notes)
                self._abandon_rotation()

    def _trust_only_the_user(self, command: SetLimits) -> None:
        """A dollar budget that comes later must not rest on prices from the project's file either."""
        self._has_own_token_budget = True
        if command.limits.budget_usd and (own := self._settings.own) and own.models != self._settings.models:
            self._recorder.prices = PriceList(own.models)

    async def _rotate(self, rotator: Rotator, order: StartRotation) -> None:
        try:
            await rotator.rotate(order)
        except UserError as error:
            self.ask(Interrupted(encodable(f"The rotation failed: {error}."), "failed"))

    def _abandon_rotation(self) -> None:
        if self._rotation:
            self._rotation.cancel()

    async def _keep_time(self) -> None:
        """The delay is measured on the monotonic clock, so setting the wall clock back cannot lengthen it."""

        def has_moved_from(moment: float | None) -> bool:
            return decisions.next_tick(self._state) != moment

        while True:
            moment = decisions.next_tick(self._state)
            delay = None if moment is None else moment - max(time.time(), self._state.now)
            has_moved = await self._recorder.until(partial(has_moved_from, moment), delay)
            if moment and not has_moved:
                await self._recorder.post([Tick(max(moment, time.time()))])

    async def _notice_thawing(self) -> None:
        """Nothing tells us when another process sends SIGCONT."""
        while True:
            await self._recorder.until(lambda: self._state.phase in ("paused", "stopping"))
            await asyncio.sleep(_FROZEN_CHECK_SECONDS)
            self._recorder.wake()

    async def _ways_to_go_on(self, ending: RunEnded) -> list[str]:
        if ending.outcome in ("finished", "unknown"):
            return []
        notes, agent = [], agent_named(self._state.agent)
        if self._state.session and (arguments := agent.resume_hint(self._state.session)):
            notes.append(f"Resume the session with: {shlex.join([agent.programs[0], *arguments])}")
        if ending.outcome != "failed":
            with suppress(UserError):  # the journal has reported a full disk
                await self._handoffs.save()
        if self._handoffs.latest:
            notes.append(f"A handoff for a fresh session is in {self._handoffs.latest}")
        return notes


def _name(item: Cause | Order) -> str:
    """For the debug log, so without the item's text."""
    return item if isinstance(item, str) else f"{type(item).__name__} {getattr(item, 'kind', '')}".rstrip()
