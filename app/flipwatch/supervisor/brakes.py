"""Pause and stop an agent without destroying its work: at its gate where it has one, and else by signals."""

import time
from asyncio import to_thread
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

import psutil

from flipwatch.agents.launchers import GENERIC, MUST_BE_KILLED, recognise_command
from flipwatch.analysis.state import RunState
from flipwatch.processes.process_tree import ProcessTree, Write, is_alive, is_frozen, name_of, writes_in
from flipwatch.supervisor.agent.supervised import SupervisedAgent
from flipwatch.supervisor.decisions import Sign
from flipwatch.supervisor.gate import Gate
from flipwatch.supervisor.observer import Observer

EDIT_WAIT_SECONDS = 2.0
EXIT_WAIT_SECONDS = 2.0
_LAST_MOMENT_SECONDS = 0.04
_FAREWELL_TOKENS = 200

Spared = Literal["nothing", "gated agents", "gated agents and their tools"]
"""What a hold leaves running."""


class Brakes:
    def __init__(self, agent: SupervisedAgent, observer: Observer, gate: Gate, state: RunState) -> None:
        self._agent, self._observer, self._gate, self._state = agent, observer, gate, state
        self._spared: Spared | None = None
        """None while nothing is held."""
        self._frozen: list[psutil.Process] = []
        self._calls_allowed = 0
        self._tools_held: set[str] = set()
        self._kept_open: set[Write] = set()
        """Files that stayed open although we waited: logs rather than edits."""

    async def hold(self, at_gate: bool = False) -> None:
        """Freeze at once whatever no gate holds, and then let an edit that is under way finish."""
        self._gate.is_shut = True
        if not (processes := self._agent.processes):
            return
        self._agent.before_freezing()
        owed = self._gate.replies_in_flight + len(self._observer.unconfirmed)
        self._calls_allowed = len(self._state.spend.calls) + owed
        self._tools_held = set(self._state.activity.running)
        at_gate &= self._gate.is_in_force and self._spared != "nothing"
        self._spared = "gated agents" if at_gate else "nothing"
        if at_gate and self._gate.replies_in_flight:
            self._spared = "gated agents and their tools"  # a reply may need them in order to be taken in
        await self._freeze(processes)
        self._kept_open.clear()
        await self._observer.read_agent()
        if not self._agent.shell_job:  # thawed, that would run in the background and fight for its terminal
            await self._finish_edits(processes, self._is_editing())
        members = await to_thread(processes.members)
        self._frozen = [process for process in members if process in processes.frozen]

    async def release(self, after_fg: bool = False) -> None:
        if after_fg and self._agent.shell_job:
            self._agent.shell_job.restore_terminal()
        if self._spared and (processes := self._agent.processes):
            await to_thread(processes.thaw)
        self._spared, self._frozen, self._gate.is_shut = None, [], False

    def sign(self) -> Sign | None:
        """What has changed since the hold, if that needs an answer."""
        if any(is_alive(root) and not is_frozen(root) for root in self._frozen[:1]):
            return "thawed by another"
        if self._spared in (None, "nothing"):
            return None
        if len(self._state.spend.calls) > self._calls_allowed + 1:  # one may be a side call
            return "passed the gate"
        has_news = self._spared != "gated agents" or self._state.activity.running.keys() - self._tools_held
        return "replies are in" if has_news and not self._gate.replies_in_flight else None

    async def stop(self, reason: str = "") -> list[str]:
        """With a reason, a gated agent is first told to end its turn. Returns the names of any survivors."""
        if not (processes := self._agent.processes):
            self._gate.is_shut = False
            return []
        self._gate.is_shut, wait = True, self._observer.poll_until
        if reason and self._spared not in (None, "nothing"):
            await self._end_turns(reason)
        if self._agent.shell_job and not self._spared:
            # Freezing would hand its terminal to the shell before the agent could put it in order.
            self._calls_allowed = len(self._state.spend.calls)
            await wait(lambda: not self._is_editing(), EDIT_WAIT_SECONDS)
        elif self._spared != "nothing":
            await self.hold()
        # A hook that is ended lets its call through, so those go last.
        members = [each for each in await to_thread(processes.members) if not self._is_hook(each)]
        spent = self._state.spent

        def has_exited() -> bool:
            return not any(map(is_alive, members))

        await to_thread(processes.ask_to_stop, MUST_BE_KILLED, members)
        await wait(lambda: has_exited() or self._works_on(spent), EXIT_WAIT_SECONDS)
        await wait(has_exited, _LAST_MOMENT_SECONDS)
        await self._freeze(processes)
        await self._finish_edits(processes, tool_is_open=False)
        survivors = await to_thread(processes.kill)
        self._spared, self._frozen, self._gate.is_shut = None, [], False
        await self._observer.read_agent(final=True)
        return [name_of(process) for process in survivors]

    async def _end_turns(self, reason: str) -> None:
        """An agent that ends by itself logs all that it has spent, and prints its result."""
        ending = [process for process, agent in self._agent.gated.items() if not agent.hook_is_a_command]
        if self._agent.processes and ending and not self._agent.keeps_terminal:
            self._gate.refusal = f"Stopped by flipwatch. {reason}"
            helpers = [child for process in filter(is_alive, ending) for child in _descendants(process)]
            await to_thread(self._agent.processes.thaw, [each for each in helpers if not _is_agent(each)])
            await self._observer.poll_until(lambda: not any(map(is_alive, ending)), EXIT_WAIT_SECONDS)

    async def _freeze(self, processes: ProcessTree) -> None:
        await to_thread(processes.freeze, self._is_spared)

    def _is_spared(self, process: psutil.Process) -> bool:
        if self._spared == "nothing":
            return False
        gated = self._agent.gated
        with suppress(psutil.Error):
            if process in gated or self._agent.runs_shim(process):
                return True
            is_tool = any(parent in gated for parent in process.parents()) and not _is_agent(process)
            return is_tool and self._spared == "gated agents and their tools"
        return False

    def _is_hook(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return (
                self._agent.runs_shim(process) and process not in self._agent.gated and not _is_agent(process)
            )
        return False

    def _works_on(self, spent: float) -> bool:
        """Whether it works on after it was asked to stop. Tidying up and last words are not work."""
        prints_on = self._state.spend.is_output_estimate and self._state.spent > spent + _FAREWELL_TOKENS
        return len(self._state.spend.calls) > self._calls_allowed or prints_on

    async def _finish_edits(self, processes: ProcessTree, tool_is_open: bool) -> None:
        """Thaw what is editing, and only until it is frozen between two writes."""
        deadline = time.monotonic() + EDIT_WAIT_SECONDS
        while ((writes := self._writes(processes.frozen)) or tool_is_open) and time.monotonic() < deadline:
            await to_thread(processes.thaw, None if tool_is_open else {write.process for write in writes})
            await self._wait_for(writes, tool_is_open, deadline - time.monotonic())
            await self._freeze(processes)
            self._kept_open |= writes & self._writes(processes.frozen)
            tool_is_open = False

    async def _wait_for(self, writes: set[Write], tool_is_open: bool, seconds: float) -> None:
        calls, writers = len(self._state.spend.calls), {write.process for write in writes}

        def is_done() -> bool:
            busy = (tool_is_open and self._is_editing()) or writes & self._writes(writers)
            return not busy or len(self._state.spend.calls) > calls

        await self._observer.poll_until(is_done, seconds)

    def _writes(self, processes: Iterable[psutil.Process]) -> set[Write]:
        return writes_in(self._observer.tree.roots, processes) - self._kept_open

    def _is_editing(self) -> bool:
        return any(call.kind == "edit" for call in self._state.activity.running.values())


def _descendants(process: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return process.children(recursive=True)
    return []


def _is_agent(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return recognise_command(process.cmdline())[0] is not GENERIC
    return False
