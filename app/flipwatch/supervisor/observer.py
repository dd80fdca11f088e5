"""Gather what the agent and the working tree have to tell, and record it."""

import time
from collections.abc import Callable, Iterator

from flipwatch.model.events import Event, PhaseChanged, Tick
from flipwatch.supervisor.agent.supervised import SupervisedAgent
from flipwatch.supervisor.recorder import Recorder
from flipwatch.worktree import WorkingTree

_WAIT_STEP_SECONDS = 0.005
_SLOW_CHECK_SECONDS = 0.5


class Observer:
    def __init__(self, subject: SupervisedAgent, tree: WorkingTree, recorder: Recorder) -> None:
        self._subject, self._tree, self._recorder = subject, tree, recorder
        self._state = recorder.state
        self._slow_check_at = 0.0

    def poll(self, final: bool = False) -> None:
        """`final` is for when the agent has ended: nothing is held back."""
        now = time.time()
        self._recorder.record_all(
            self._tree.merge(self._from_agent(now, final), now, self._subject.logs_tools)
        )
        if final:
            self.catch_up_with_tree()
        budget = self._state.budget
        if (limit := budget.limits.max_time) and now >= budget.since + limit > self._state.now:
            self._recorder.record(Tick(now))

    def catch_up_with_tree(self) -> None:
        self._recorder.record_all(self._tree.finish(time.time()))

    def wait(self, until: Callable[[], bool], seconds: float) -> None:
        """Go on recording meanwhile."""
        deadline = time.monotonic() + seconds
        self.poll()
        while not until() and time.monotonic() < deadline:
            time.sleep(_WAIT_STEP_SECONDS)
            self.poll()

    def _from_agent(self, now: float, final: bool) -> Iterator[Event]:
        agent_decides = self._state.phase in ("running", "waiting")
        for event in self._subject.read(now, final):
            if agent_decides or not isinstance(event, PhaseChanged):
                yield event
        if agent_decides and now >= self._slow_check_at:
            self._slow_check_at = now + _SLOW_CHECK_SECONDS
            waiting = self._subject.is_waiting()
            if waiting is not None and waiting != (self._state.phase == "waiting"):
                yield PhaseChanged(now, "waiting" if waiting else "running")
