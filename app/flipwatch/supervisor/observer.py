"""The sources: tasks that read the agent and the working tree on threads, and post what they find."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar, TypeVarTuple

from flipwatch.model.events import Event, ModelCall, PhaseChanged, Trouble, Unmetered
from flipwatch.supervisor.agent.supervised import SupervisedAgent
from flipwatch.supervisor.debug_log import report_failure
from flipwatch.supervisor.metering.blind_spots import Scene
from flipwatch.supervisor.recorder import Recorder
from flipwatch.system.doorbell import Doorbell
from flipwatch.worktree import Trees

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")

_BATCH = 1000
_STEP_SECONDS = 0.005
_STRAGGLERS = "The command has exited. An agent that it started is still at work, so the run goes on."


class Observer:
    def __init__(self, agent: SupervisedAgent, tree: Trees, recorder: Recorder) -> None:
        self.tree, self._agent, self._recorder = tree, agent, recorder
        self._tree_bell = Doorbell()
        self._tree_thread = ThreadPoolExecutor(1, "working tree")
        self._reading, self._searching = asyncio.Lock(), asyncio.Lock()
        self._search_bell, self._has_read = Doorbell(), False
        self.unconfirmed: list[ModelCall] = []
        """Calls that have ended and are not in the fold yet."""

    async def follow_agent(self) -> None:
        while True:
            await self.read_agent()
            self._has_read = True
            if self._agent.has_exited or (self._agent.finder and self._agent.finder.is_overdue()):
                self._search_bell.ring()
            await self._agent.doorbell.wait_for_logs(self._agent.awaits_log or bool(self.unconfirmed))

    async def follow_processes(self) -> None:
        """Apart from `follow_agent`, because a search can be slow and the budget must not wait for it."""
        while True:
            if (finder := self._agent.finder) and (self._has_read or finder.may_find_more()):
                self._has_read = False
                await self._search(final=False)
            await self._search_bell.wait(finder.pause if finder else None)

    async def follow_tree(self) -> None:
        failures: set[type] = set()
        while True:
            try:
                events = await self.ask_tree(self.tree.turn)
            except Exception as error:  # the budget must hold, and the next turn may go well
                is_new, events = type(error) not in failures, []
                failures.add(type(error))
                if is_new:
                    message = f"Some edits may be missing: {report_failure('reading the tree')}"
                    events = [Trouble(time.time(), message)]
            await self._recorder.post(events)
            self._has_read |= bool(events)
            if self.tree.awaits_log:
                self._agent.doorbell.ring()
            await self._tree_bell.wait(self.tree.pause, self.tree.watchers)

    async def read_agent(self, final: bool = False) -> None:
        """Record all that the agent has told by now. `final` is for when it has ended."""
        agent, phase = self._agent, self._recorder.state.phase
        if final:
            await agent.drain()
            await self.read_agent()  # the last search depends on what this finds
            await self._search(final)
        async with self._reading:
            now = time.time()
            await self.post_all(agent.read(now, final), now)
            if (unconfirmed := agent.unconfirmed_calls()) != self.unconfirmed:
                self.unconfirmed = unconfirmed
                self._recorder.wake()
            agent.doorbell.listen_to(agent.logs.paths)
        if (waiting := agent.is_waiting()) is not None and phase == ("running" if waiting else "waiting"):
            await self._recorder.post([PhaseChanged(now, "waiting" if waiting else "running")])
        if final:
            await self.catch_up_with_tree()

    async def post_all(self, slow_events: Iterator[Event], read_at: float) -> None:
        events, size = self.tree.sift(slow_events, read_at, self._agent.logs_tools), _BATCH
        while size == _BATCH:
            batch = await asyncio.to_thread(lambda: list(islice(events, _BATCH)))
            await self._recorder.post(batch)
            if size := len(batch):
                self._agent.doorbell.stir()
        if self.tree.has_news_from_log:
            self._tree_bell.ring()

    async def catch_up_with_tree(self) -> None:
        await self._recorder.post(await self.ask_tree(self.tree.finish))
        self._tree_bell.ring()

    async def ask_tree(self, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        """The tree has one thread, and so needs no lock."""
        return await asyncio.get_running_loop().run_in_executor(self._tree_thread, work, *arguments)

    async def poll_until(self, condition: Callable[[], object], seconds: float) -> None:
        """For a short wait on processes, which tell us nothing by themselves."""
        deadline = time.monotonic() + seconds
        await self.read_agent()
        while not condition() and time.monotonic() < deadline:
            await asyncio.sleep(_STEP_SECONDS)
            await self.read_agent()

    async def _search(self, final: bool) -> None:
        async with self._searching:
            agent, state = self._agent, self._recorder.state
            if not (finder := agent.finder):
                return
            had_stragglers = finder.follows_stragglers
            if await asyncio.to_thread(finder.search, final, agent.has_exited):
                agent.doorbell.ring()
            if finder.follows_stragglers and not had_stragglers:
                await self._recorder.post([PhaseChanged(time.time(), "running", _STRAGGLERS)])
            if agent.blind_spots and not final:
                is_held = state.phase not in ("running", "waiting")
                scene = Scene(agent.gated, self.tree.file_changes, bool(state.activity.running), is_held)
                if causes := await asyncio.to_thread(agent.blind_spots.look, scene):
                    await self._recorder.post([Unmetered(time.time(), cause) for cause in causes])
