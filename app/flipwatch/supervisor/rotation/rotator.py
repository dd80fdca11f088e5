"""Carry a rotation through: safe point, stop, summary, successor."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from flipwatch.analysis.state import RunState
from flipwatch.model.errors import UserError
from flipwatch.model.events import Event, ModelCall, Output, PhaseChanged, Rotation, ToolCall, ToolResult
from flipwatch.model.text import encodable
from flipwatch.supervisor.agent.supervised import Restart, SupervisedAgent
from flipwatch.supervisor.brakes import Brakes
from flipwatch.supervisor.decisions import RotationStage, StartRotation
from flipwatch.supervisor.gate import Gate
from flipwatch.supervisor.recorder import Recorder
from flipwatch.supervisor.rotation.handoff import SUMMARY_REQUEST, HandoffWriter

Result = TypeVar("Result")

SAFE_POINT_SECONDS = {"soon": 10.0, "at leisure": 120.0}
SUMMARY_SECONDS = 90.0
_SUMMARY_CALLS = 3
_EXIT_SECONDS = 0.08  # how long an agent that logs no tools is given to show that its last call was its last


class Rotator:
    """A rotation is a task. It leaves each step that touches a process in `next_step`, for the supervisor to
    take between two decisions. So limits and commands apply throughout, and a pause holds the rotation too.
    """

    def __init__(
        self,
        agent: SupervisedAgent,
        restart: Restart,
        recorder: Recorder,
        gate: Gate,
        brakes: Brakes,
        handoffs: HandoffWriter,
    ) -> None:
        self.stage: RotationStage = "none"
        self.next_step: tuple[Callable[[], Awaitable[Any]], asyncio.Future[Any]] | None = None
        self._agent, self._restart, self._recorder = agent, restart, recorder
        self._gate, self._brakes, self._handoffs, self._state = gate, brakes, handoffs, recorder.state
        self._after_tools = self._step_had_tools = False
        self._reply = ""
        recorder.listeners.append(self._follow)

    async def rotate(self, order: StartRotation) -> None:
        """Raises UserError if the successor cannot be started."""

        async def start_successor() -> None:
            await self._restart.successor(path)
            self.stage, self._after_tools = "none", False
            rotation = Rotation(time.time(), order.reason, encodable(str(path)))
            self._recorder.record(rotation, PhaseChanged(time.time(), "running"))

        if order.safe_point != "none":
            await self._reach_safe_point(order.safe_point)
        await self._in_turn(self._stop_session)
        path = await self._handoffs.save(await self._ask_for_summary(), order.edited_handoff)
        await self._in_turn(start_successor)

    async def take_step(self) -> None:
        step, self.next_step = self.next_step, None
        if step and not (done := step[1]).cancelled():
            try:
                done.set_result(await step[0]())
            except UserError as error:
                done.set_exception(error)

    async def _in_turn(self, step: Callable[[], Awaitable[Result]]) -> Result:
        done: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self.next_step = step, done
        self._recorder.wake()
        return await done

    async def _reach_safe_point(self, haste: str) -> None:
        """A last reply calls no tool, so an agent that is about to finish never gets here, and is left to."""
        gate, running = self._gate, self._state.activity.running
        if not (self._agent.logs_tools or gate.is_in_force):
            await asyncio.sleep(0 if haste == "soon" else _EXIT_SECONDS)
            return

        def is_safe() -> bool:
            return bool(gate.main_threads_waiting) if gate.is_in_force else self._after_tools and not running

        while True:
            await self._wait(is_safe, SAFE_POINT_SECONDS[haste])
            if haste == "soon" or is_safe() or (running and not gate.replies_in_flight):
                return

    async def _stop_session(self) -> None:
        self.stage = "between sessions"
        self._recorder.record(PhaseChanged(time.time(), "rotating", "preparing the handoff"))
        await self._brakes.stop()

    async def _ask_for_summary(self) -> str:
        state = self._state
        if not state.session or state.context.pending_reset:
            return ""
        self._reply, most = "", len(state.context.points) + _SUMMARY_CALLS
        if not (process := await self._in_turn(lambda: self._restart.ask(state.session, SUMMARY_REQUEST))):
            return ""
        await self._wait(lambda: process.has_ended or len(state.context.points) > most, SUMMARY_SECONDS)
        answered = process.exit_status == 0
        await self._in_turn(self._brakes.stop)
        return self._reply if answered else ""

    async def _wait(self, condition: Callable[[], object], seconds: float) -> None:
        """After a pause the time starts again."""
        while True:
            await self._recorder.until(lambda: self._state.phase == "paused" or condition(), seconds)
            if self._state.phase != "paused":
                return
            await self._recorder.until(lambda: self._state.phase != "paused")

    def _follow(self, batch: Sequence[Event], state: RunState) -> None:
        late_usage = self._agent.launcher.format.logs_call_after_tools
        for event in batch:
            match event:
                case ToolCall():
                    self._after_tools = False
                case ToolResult():
                    self._after_tools, self._step_had_tools = not late_usage, True
                case ModelCall(kind="main"):
                    self._after_tools, self._step_had_tools = late_usage and self._step_had_tools, False
                case Output(kind="reply", subagent="", lane=0):
                    self._reply = event.text
