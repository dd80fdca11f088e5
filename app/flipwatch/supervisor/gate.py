"""Answer the agents' hooks: let each model call start, hold it, or end the turn before it."""

import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from flipwatch.agents.hooks import Answer, Counts, HookMessage
from flipwatch.agents.launcher import Launcher
from flipwatch.agents.launchers import recognise_command
from flipwatch.processes.process_tree import is_alive
from flipwatch.supervisor.agent.supervised import SupervisedAgent
from flipwatch.supervisor.decisions import LONGEST_REPLY_SECONDS
from flipwatch.supervisor.observer import Observer
from flipwatch.supervisor.recorder import Recorder

_REST_OF_REPLY_SECONDS = 2.0


class Gate:
    def __init__(
        self, agent: SupervisedAgent, observer: Observer, recorder: Recorder, is_open: Callable[[bool], bool]
    ) -> None:
        """`is_open` decides. It is told whether the call is the main thread's."""
        self._agent, self._observer, self._recorder, self._is_open = agent, observer, recorder, is_open
        self.is_shut = False
        self.refusal = ""
        """With this, every call is told to stop."""
        self.main_threads_waiting = 0
        self._replies_due: dict[tuple[psutil.Process, str], float] = {}

    @property
    def is_in_force(self) -> bool:
        return any(map(is_alive, self._agent.gated))

    @property
    def replies_in_flight(self) -> int:
        now = time.monotonic()
        self._replies_due = {
            key: due for key, due in self._replies_due.items() if due > now and is_alive(key[0])
        }
        return len(self._replies_due)

    async def answer(self, launcher: Launcher, message: HookMessage[Counts], sender: int) -> Answer:
        """It returns when the agent may go on, or is to stop."""
        process = _agent_behind(psutil.Process(sender), launcher)
        thread, is_work = (process, message.subagent or message.session), message.kind != "side"
        self._agent.hear_hook(launcher, message, process)
        if is_work and message.event in ("before", "after"):
            self._replies_due.pop(thread, None)
        elif message.ends_reply and (due := self._replies_due.get(thread)):
            self._replies_due[thread] = min(due, time.monotonic() + _REST_OF_REPLY_SECONDS)
        if message.event == "before" or message.listens:
            await self._observer.read_agent()
        if message.listens and not launcher.hook_is_a_command:  # so that what is said in a pause comes next
            await self._wait_for_turn(is_main=False, can_stop=True)
        if message.event != "before":
            return Answer()
        gated = self._agent.gated
        is_nested = len(gated) > 1 and any(parent in gated for parent in process.parents())
        is_main = is_work and not message.subagent and not is_nested
        await self._wait_for_turn(is_main, can_stop=not launcher.hook_is_a_command)
        if is_work and not self.refusal:
            self._replies_due[thread] = time.monotonic() + LONGEST_REPLY_SECONDS
        return Answer(stop=self.refusal)

    async def _wait_for_turn(self, is_main: bool, can_stop: bool) -> None:
        def is_decided() -> bool:
            return can_stop if self.refusal else not self.is_shut and self._is_open(is_main)

        if is_decided():
            return
        self.main_threads_waiting += is_main
        try:
            self._recorder.wake()
            await self._recorder.until(is_decided)
        finally:
            self.main_threads_waiting -= is_main


def _agent_behind(sender: psutil.Process, launcher: Launcher) -> psutil.Process:
    """A command hook runs in a process of its own."""
    process: psutil.Process | None = sender
    with suppress(psutil.Error):
        while process and recognise_command(process.cmdline())[0] is not launcher:
            process = process.parent() if launcher.hook_is_a_command else None
    return process or sender
