"""Carry a rotation through: safe point, stop, summary, successor."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence

from flipwatch.analysis.state import RunState
from flipwatch.model.events import Event, ModelCall, Output, PhaseChanged, Rotation, ToolCall, ToolResult
from flipwatch.model.text import encodable
from flipwatch.supervisor.agent.job import Invocation
from flipwatch.supervisor.agent.launched import LaunchedAgent
from flipwatch.supervisor.brakes import Brakes
from flipwatch.supervisor.recorder import Recorder
from flipwatch.supervisor.rotation import handoff
from flipwatch.supervisor.rotation.handoff_writer import HandoffWriter

SAFE_POINT_SECONDS = {"asked": 10.0, "automatic": 120.0}
SUMMARY_SECONDS = 90.0
_SUMMARY_CALLS = 3
_EXIT_SECONDS = 0.08  # how long an agent that logs no tools is given to show that its last call was its last


class Rotator:
    """A rotation is a generator that the supervisor steps, so that limits and commands apply throughout."""

    def __init__(
        self, agent: LaunchedAgent, recorder: Recorder, brakes: Brakes, handoffs: HandoffWriter
    ) -> None:
        self.is_between_sessions = False
        """The agent's exit is our doing, and not the end of the run."""
        self._agent, self._recorder, self._brakes, self._handoffs = agent, recorder, brakes, handoffs
        self._state = recorder.state
        self._after_tools = self._step_had_tools = False
        self._reply = ""
        recorder.listeners.append(self._follow)

    def rotate(self, reason: str, asked: bool, edited: str | None = None) -> Iterator[None]:
        """Raises UserError if the successor cannot be started."""
        was_idle = self._state.phase != "running"
        if asked:
            self._recorder.record(PhaseChanged(time.time(), "rotating", "waiting for a safe point"))
        if not (asked and was_idle):
            yield from self._reach_safe_point(asked)
        self.is_between_sessions = True
        self._recorder.record(PhaseChanged(time.time(), "rotating", "preparing the handoff"))
        self._brakes.stop()
        yield  # that may have used up the budget
        summary = yield from self._ask_for_summary()
        path = self._handoffs.save(summary, edited)
        yield
        self._agent.launch(self._agent.job.successor(path))
        self.is_between_sessions = self._after_tools = False
        self._recorder.record(
            Rotation(time.time(), reason, encodable(str(path))), PhaseChanged(time.time(), "running")
        )

    def _reach_safe_point(self, asked: bool) -> Iterator[None]:
        """A last reply calls no tool, so an agent that is about to finish never gets here, and is left to."""
        if not self._agent.logs_tools:
            yield from _wait(lambda: False, 0 if asked else _EXIT_SECONDS)
            return
        running = self._state.activity.running
        while True:
            yield from _wait(
                lambda: self._after_tools and not running,
                SAFE_POINT_SECONDS["asked" if asked else "automatic"],
            )
            if asked or running or self._after_tools:
                return

    def _ask_for_summary(self) -> Generator[None, None, str]:
        job, state = self._agent.job, self._state
        command = None
        if job.is_direct and state.session and not state.context.pending_reset:
            command = job.agent.unattended_resume(job.first().command, state.session, handoff.SUMMARY_REQUEST)
        if not command:
            return ""
        self._reply, calls = "", len(state.context.points)
        self._agent.launch(Invocation(command, {}), unattended=True)
        yield from _wait(
            lambda: self._agent.has_ended or len(state.context.points) > calls + _SUMMARY_CALLS,
            SUMMARY_SECONDS,
        )
        answered = self._agent.has_ended and self._agent.exit_status == 0
        self._brakes.stop()
        return self._reply if answered else ""

    def _follow(self, batch: Sequence[Event], state: RunState) -> None:
        late_usage = self._agent.agent.format.logs_call_after_tools
        for event in batch:
            match event:
                case ToolCall():
                    self._after_tools = False
                case ToolResult():
                    self._after_tools, self._step_had_tools = not late_usage, True
                case ModelCall(kind="main"):
                    self._after_tools, self._step_had_tools = late_usage and self._step_had_tools, False
                case Output(kind="reply", subagent=""):
                    self._reply = event.text


def _wait(until: Callable[[], bool], seconds: float) -> Iterator[None]:
    deadline = time.monotonic() + seconds
    while not until() and time.monotonic() < deadline:
        yield
