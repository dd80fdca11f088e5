"""Pause and stop an agent without destroying its work."""

import time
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
    def __init__(self, subject: SupervisedAgent, observer: Observer, state: RunState) -> None:
        self._subject, self._observer, self._state = subject, observer, state
        self._held: list[psutil.Process] = []
        self._calls_when_held = 0
        self._kept_open: set[Write] = set()
        """Files that stayed open although we waited: logs rather than edits."""

    def hold(self) -> None:
        """Freeze everything at once, and then let an edit that is under way finish."""
        if not (processes := self._subject.processes):
            return
        self._subject.before_freezing()
        processes.freeze()
        self._calls_when_held = len(self._state.spend.calls)
        self._kept_open.clear()
        self._observer.poll()
        if not self._subject.is_shell_job:  # it would carry on in the background, and fight for its terminal
            self._finish_edits(processes, self._is_editing())
        self._held = processes.members()

    def release(self) -> None:
        if self._held and (processes := self._subject.processes):
            processes.thaw()
        self._held = []

    def has_slipped(self) -> bool:
        """Something else has let the agent run again, as `fg` does."""
        with suppress(psutil.Error):
            return any(is_alive(root) and root.status() != psutil.STATUS_STOPPED for root in self._held[:1])
        return False

    def stop(self) -> list[str]:
        """Returns the names of any survivors."""
        if not (processes := self._subject.processes):
            return []
        if self._subject.is_shell_job and not self._held:
            # Freezing would hand its terminal to the shell before the agent could put it in order.
            self._calls_when_held = len(self._state.spend.calls)
            self._observer.wait(lambda: not self._is_editing(), EDIT_WAIT_SECONDS)
        elif not self._held:
            self.hold()
        members, asked_at, spent = processes.members(), time.time(), self._state.spent

        def has_exited() -> bool:
            return not any(map(is_alive, members))

        processes.ask_to_stop(MUST_BE_KILLED)
        self._observer.wait(lambda: has_exited() or self._works_on(asked_at, spent), EXIT_WAIT_SECONDS)
        self._observer.wait(has_exited, _LAST_MOMENT_SECONDS)
        processes.freeze()
        self._finish_edits(processes, tool_is_open=False)
        survivors = processes.kill()
        self._held = []
        self._observer.poll(final=True)
        return [name_of(process) for process in survivors]

    def _works_on(self, asked_at: float, spent: float) -> bool:
        """Whether it has had all that it may: the reply that was on its way, and a few last words."""
        state = self._state
        prints_on = state.spend.is_output_estimate and state.spent > spent + _FAREWELL_TOKENS
        edits_on = any(file.marks[-1].at > asked_at for file in state.files.by_path.values() if file.marks)
        return len(state.spend.calls) > self._calls_when_held or prints_on or edits_on

    def _finish_edits(self, processes: ProcessTree, tool_is_open: bool) -> None:
        """Thaw what is editing, and only until it is frozen between two writes."""
        deadline = time.monotonic() + EDIT_WAIT_SECONDS
        while ((writes := self._writes(processes.frozen)) or tool_is_open) and time.monotonic() < deadline:
            processes.thaw(None if tool_is_open else {write.process for write in writes})
            self._wait_for(writes, tool_is_open, deadline - time.monotonic())
            processes.freeze()
            self._kept_open |= writes & self._writes(processes.frozen)
            tool_is_open = False

    def _wait_for(self, writes: set[Write], tool_is_open: bool, seconds: float) -> None:
        calls, writers = len(self._state.spend.calls), {write.process for write in writes}

        def is_done() -> bool:
            busy = (tool_is_open and self._is_editing()) or writes & self._writes(writers)
            return not busy or len(self._state.spend.calls) > calls

        self._observer.wait(is_done, seconds)

    def _writes(self, processes: Iterable[psutil.Process]) -> set[Write]:
        return writes_in(self._subject.cwd, processes) - self._kept_open

    def _is_editing(self) -> bool:
        return any(call.kind == "edit" for call in self._state.activity.running.values())
