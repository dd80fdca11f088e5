"""An agent that the user started."""

import asyncio
import subprocess
import time
from collections.abc import Iterator

from flipwatch.agents.command_line import CommandLine
from flipwatch.discovery.session_finder import SessionFinder
from flipwatch.discovery.targets import Target
from flipwatch.model.events import Control, ControlsSet, Event, RunEnded, RunStarted
from flipwatch.model.text import encodable
from flipwatch.processes.agent_process import KeeperLink
from flipwatch.processes.process_tree import ProcessTree, is_alive
from flipwatch.processes.terminal import ShellJob, Terminal
from flipwatch.supervisor.agent.supervised import Handover, SupervisedAgent
from flipwatch.supervisor.metering.blind_spots import BlindSpots


class AttachedAgent(SupervisedAgent):
    def __init__(self, target: Target) -> None:
        running = target.running
        command = running.command if running else CommandLine((), (), target.agent.syntax)
        super().__init__(target.cwd, target.agent, Handover(target.cwd, target.agent, command))
        self._target, self._attached_at = target, time.time()
        self._keeper: KeeperLink | None = None
        self._terminal: Terminal | None = None
        if running:
            relatives = ProcessTree(running.process, include_root=True)
            self.finder = SessionFinder(
                relatives, self.logs, self.logs.roster, interactive=True, log_places={}
            )
            self.finder.accounted_for = {target.agent: target.session} if target.session else {}
            self.blind_spots = BlindSpots(self.finder, self.logs, hooked=())
            if not target.hands_off:
                self.processes, self.shell_job = relatives, ShellJob.of(running.process)
        if target.session:
            self.logs.follow(target.session, since=0.0, may_have_past=False)

    @property
    def has_exited(self) -> bool:
        """A process that is not surely the session's proves nothing by ending."""
        return bool(self.processes and not is_alive(self.processes.root))

    def introduction(self, run_id: str, now: float) -> tuple[RunStarted, ControlsSet]:
        """Both have no time, because the history that follows is older than they are."""
        controls: tuple[Control, ...] = ("pause", "kill", "keep") if self._target.hands_off else ()
        unavailable = dict.fromkeys(controls, self._target.hands_off)
        unavailable["say"] = "A message needs a hook, which only an agent that flipwatch starts has."
        start = RunStarted(0, run_id, self.launcher.name, encodable(str(self.cwd)), attached=True)
        return start, ControlsSet(0, unavailable, ShellJob.CAUTION if self.shell_job else "")

    def read(self, now: float, final: bool) -> Iterator[Event]:
        for session, _ in self.finder.take_found() if self.finder else ():
            self.logs.follow(session, self._attached_at)
        yield from self.logs.read(now, final and self.processes is not None)

    def is_waiting(self) -> bool | None:
        running = self._target.running
        return running.is_waiting() if running and self.launcher.names_its_session else None

    async def ending(self) -> RunEnded:
        return RunEnded(0, "finished", "The agent has exited.")

    def before_freezing(self) -> None:
        if self.processes and not self._keeper:
            self._terminal = Terminal.of(self.processes.root)
            if self.shell_job:
                self.shell_job.terminal = self._terminal
            silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            self._keeper = KeeperLink("thaw", str(self.processes.root.pid), start_new_session=True, **silent)

    async def close(self, in_good_order: bool) -> None:
        if self._keeper:
            await asyncio.to_thread(self._keeper.close, in_good_order)
        if self._terminal and self.has_exited:
            self._terminal.reset_screen()  # it was frozen when it was stopped, and could not tidy up
