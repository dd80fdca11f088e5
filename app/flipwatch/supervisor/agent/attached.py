"""An agent that the user started."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

import psutil

from flipwatch.agents.command_line import CommandLine
from flipwatch.agents.launcher import Launcher
from flipwatch.agents.log_format import Session
from flipwatch.discovery.running import RunningAgent
from flipwatch.discovery.session_finder import SessionFinder
from flipwatch.model.events import Control, ControlsSet, Event, RunEnded, RunStarted
from flipwatch.model.text import encodable
from flipwatch.processes.keeper_link import KeeperLink
from flipwatch.processes.process_tree import ProcessTree, is_alive
from flipwatch.processes.terminal import Terminal
from flipwatch.supervisor.metering.followed_logs import FollowedLogs

PAUSE_CAUTION = (
    "Pausing hands the agent's terminal back to your shell, where whatever you type runs as a command."
    " To resume, run `fg` there."
)
_ALIVE_CHECK_SECONDS = 0.25


@dataclass(frozen=True)
class Target:
    agent: Launcher
    cwd: Path
    session: Session | None
    """None until the agent has written its first row."""
    running: RunningAgent | None = None
    hands_off: str = ""
    """Why its process must not be signalled, unless it is tied to the session for certain."""


class AttachedAgent:
    def __init__(self, target: Target) -> None:
        self.cwd, self.agent, self.logs_tools = target.cwd, target.agent, target.agent.format.logs_tools
        self._target = target
        self._attached_at = time.time()
        self._logs = FollowedLogs()
        self._keeper: KeeperLink | None = None
        self._terminal: Terminal | None = None
        self._check_at = 0.0
        running = target.running
        relatives = ProcessTree(running.process, include_root=True) if running else None
        self._finder = SessionFinder(relatives, interactive=True, log_places={}) if relatives else None
        self.processes = None if target.hands_off else relatives
        self.is_shell_job = bool(self.processes and running and _is_shell_job(running.process))
        if target.session:
            self._logs.follow(target.session, since=0.0, may_have_past=False)
            if self._finder:
                self._finder.accounted_for = target.agent

    @property
    def progress(self) -> float:
        return self._logs.progress

    def introduction(self, run_id: str, now: float) -> tuple[RunStarted, ControlsSet]:
        """Both have no time, because the history that follows is older than they are."""
        controls: tuple[Control, ...] = ("pause", "kill", "keep") if self._target.hands_off else ()
        unavailable = dict.fromkeys(controls, self._target.hands_off)
        start = RunStarted(0, run_id, self.agent.name, encodable(str(self.cwd)), attached=True)
        return start, ControlsSet(0, unavailable, PAUSE_CAUTION if self.is_shell_job else "")

    def history(self) -> Iterator[Event]:
        return self._logs.read(time.time())

    def start(self) -> None:
        """It is running already."""

    def read(self, now: float, final: bool = False) -> Iterator[Event]:
        for session in self._finder.search(self._logs, final) if self._finder else ():
            self._logs.follow(session, self._attached_at)
        return self._logs.read(now, final and self.processes is not None)

    def is_waiting(self) -> bool | None:
        running = self._target.running
        return running.is_waiting() if running and self.agent.names_its_session else None

    def ending(self, now: float) -> RunEnded | None:
        """A process that is not surely the session's proves nothing by ending."""
        if self.processes and self._target.running and now >= self._check_at:
            self._check_at = now + _ALIVE_CHECK_SECONDS
            if not is_alive(self._target.running.process):
                return RunEnded(now, "finished", "The agent has exited.")
        return None

    def command_to_continue(self, handoff: Path) -> str:
        """For the user's shell, with the options that the agent has now."""
        running, slot = self._target.running, "HANDOFF"
        command = running.command if running else CommandLine((), (), self.agent.syntax)
        words = [*self.agent.programs[:1], *command.with_prompt(slot).argv[len(command.program) :]]
        spelled = (f'"$(cat {quote(str(handoff))})"' if word == slot else quote(word) for word in words)
        return f"cd {quote(str(self.cwd))} && {' '.join(spelled)}"

    def before_freezing(self) -> None:
        """Note its terminal's modes, and make sure that it does not stay frozen if we die."""
        if not (running := self._target.running):
            return
        with suppress(psutil.Error):
            if not self._terminal and (path := running.process.terminal()):
                self._terminal = Terminal(path)
        if not self._keeper:
            silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            self._keeper = KeeperLink("thaw", str(running.process.pid), start_new_session=True, **silent)

    def after_fg(self) -> None:
        """The shell has set its own modes meanwhile, and the agent does not know that it was away."""
        if self._terminal and self.is_shell_job:
            self._terminal.restore_modes()

    def close(self) -> None:
        if self._keeper:
            self._keeper.release()
        if self._terminal and self._target.running and not is_alive(self._target.running.process):
            self._terminal.reset_screen()  # it was frozen when it was stopped, and could not tidy up


def _is_shell_job(process: psutil.Process) -> bool:
    """A shell notices only its own children stopping, and puts those in a group apart from its own."""
    with suppress(psutil.Error, OSError):
        pid, parent = process.pid, process.ppid()
        shares_session = process.terminal() is not None and os.getsid(pid) == os.getsid(parent)
        return shares_session and os.getpgid(pid) != os.getpgid(parent)
    return False
