"""Pause and stop an agent without destroying its work."""

import time
from asyncio import to_thread
from collections.abc import Iterable
from contextlib import suppress

import psutil

from flipwatch.agents.launchers import MUST_BE_KILLED
from flipwatch.analysis.state import RunState
from flipwatch.processes.process_tree import ProcessTree, Write, is_alive, name_of, writes_in
from flipwatch.supervisor.agent.supervised import SupervisedAgent
from flipwatch.supervisor.observer import Observer

EDIT_WAIT_SECONDS = 2.0
EXIT_WAIT_SECONDS = 2.0
_LAST_MOMENT_SECONDS = 0.04
_FAREWELL_TOKENS = 200


class Brakes:
    def __init__(self, agent: SupervisedAgent, observer: Observer, state: RunState) -> None:
        self._agent, self._observer, self._state = agent, observer, state
        self._held: list[psutil.Process] = []
        self._calls_when_held = 0
        self._kept_open: set[Write] = set()
        """Files that stayed open although we waited: logs rather than edits."""

    async def hold(self) -> None:
        """Freeze everything at once, and then let an edit that is under way finish."""
        if not (processes := self._agent.processes):
            return
        self._agent.before_freezing()
        self._calls_when_held = len(self._state.spend.calls)
        await to_thread(processes.freeze)
        self._kept_open.clear()
        await self._observer.read_agent()
        if not self._agent.shell_job:  # thawed, that would run in the background and fight for its terminal
            await self._finish_edits(processes, self._is_editing())
        self._held = await to_thread(processes.members)

    async def release(self, after_fg: bool = False) -> None:
        if after_fg and self._agent.shell_job:
            self._agent.shell_job.restore_terminal()
        if self._held and (processes := self._agent.processes):
            await to_thread(processes.thaw)
        self._held = []

    def has_slipped(self) -> bool:
        """True if something else has let the agent run again, as `fg` does."""
        with suppress(psutil.Error):
            return any(is_alive(root) and root.status() != psutil.STATUS_STOPPED for root in self._held[:1])
        return False

    async def stop(self) -> list[str]:
        """Returns the names of any survivors."""
        if not (processes := self._agent.processes):
            return []
        if self._agent.shell_job and not self._held:
            # Freezing would hand its terminal to the shell before the agent could put it in order.
            self._calls_when_held = len(self._state.spend.calls)
            await self._observer.poll_until(lambda: not self._is_editing(), EDIT_WAIT_SECONDS)
        elif not self._held:
            await self.hold()
        members, asked_at, spent = await to_thread(processes.members), time.time(), self._state.spent
        wait = self._observer.poll_until

        def has_exited() -> bool:
            return not any(map(is_alive, members))

        await to_thread(processes.ask_to_stop, MUST_BE_KILLED)
        await wait(lambda: has_exited() or self._works_on(asked_at, spent), EXIT_WAIT_SECONDS)
        await wait(has_exited, _LAST_MOMENT_SECONDS)
        await to_thread(processes.freeze)
        await self._finish_edits(processes, tool_is_open=False)
        survivors = await to_thread(processes.kill)
        self._held = []
        await self._observer.read_agent(final=True)
        return [name_of(process) for process in survivors]

    def _works_on(self, asked_at: float, spent: float) -> bool:
        """True if the agent kept working after it was asked to stop. A few last words are not work."""
        state = self._state
        prints_on = state.spend.is_output_estimate and state.spent > spent + _FAREWELL_TOKENS
        edits_on = any(file.marks[-1].at > asked_at for file in state.files.by_path.values() if file.marks)
        return len(state.spend.calls) > self._calls_when_held or prints_on or edits_on

    async def _finish_edits(self, processes: ProcessTree, tool_is_open: bool) -> None:
        """Thaw what is editing, and only until it is frozen between two writes."""
        deadline = time.monotonic() + EDIT_WAIT_SECONDS
        while ((writes := self._writes(processes.frozen)) or tool_is_open) and time.monotonic() < deadline:
            await to_thread(processes.thaw, None if tool_is_open else {write.process for write in writes})
            await self._wait_for(writes, tool_is_open, deadline - time.monotonic())
            await to_thread(processes.freeze)
            self._kept_open |= writes & self._writes(processes.frozen)
            tool_is_open = False

    async def _wait_for(self, writes: set[Write], tool_is_open: bool, seconds: float) -> None:
        calls, writers = len(self._state.spend.calls), {write.process for write in writes}

        def is_done() -> bool:
            busy = (tool_is_open and self._is_editing()) or writes & self._writes(writers)
            return not busy or len(self._state.spend.calls) > calls

        await self._observer.poll_until(is_done, seconds)

    def _writes(self, processes: Iterable[psutil.Process]) -> set[Write]:
        return writes_in(self._agent.cwd, processes) - self._kept_open

    def _is_editing(self) -> bool:
        return any(call.kind == "edit" for call in self._state.activity.running.values())
