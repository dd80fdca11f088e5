"""An agent that the user started."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from flipwatch.agents.agent import Agent, Session
from flipwatch.events import Control, ControlsSet, Event, RunEnded, RunStarted
from flipwatch.supervisor.metering.discovery import RunningAgent
from flipwatch.supervisor.metering.followed_logs import FollowedLogs
from flipwatch.supervisor.metering.session_finder import SessionFinder
from flipwatch.supervisor.processes.family import Family, is_alive
from flipwatch.supervisor.processes.keeper_link import KeeperLink
from flipwatch.text import encodable

PAUSE_CAUTION = (
    "Pausing hands the agent's terminal back to your shell, where whatever you type runs as a command."
    " To resume, run `fg` there."
)
_ALIVE_CHECK_SECONDS = 0.25


@dataclass(frozen=True)
class Target:
    agent: Agent
    cwd: Path
    session: Session | None
    """None until the agent has written its first row."""
    running: RunningAgent | None = None
    hands_off: str = ""
    """Why its process must not be signalled, unless it is tied to the session for certain."""


class AttachedAgent:
    def __init__(self, target: Target) -> None:
        self.cwd, self.agent, self.logs_tools = target.cwd, target.agent, target.agent.logs_tools
        self._target = target
        self._attached_at = time.time()
        self._logs = FollowedLogs()
        self._keeper: KeeperLink | None = None
        self._check_at = 0.0
        running = target.running
        relatives = Family(running.process, include_root=True) if running else None
        self._finder = SessionFinder(relatives, interactive=True) if relatives else None
        self.family = None if target.hands_off else relatives
        self.is_shell_job = bool(self.family and running and _is_shell_job(running.process))
        if target.session:
            self._logs.follow(target.session, 0.0, self._attached_at)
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
            self._logs.follow(session, self._attached_at, now)
        return self._logs.read(now, final and self.family is not None)

    def is_waiting(self) -> bool | None:
        running = self._target.running
        return running.is_waiting() if running and self.agent.names_its_session else None

    def ending(self, now: float) -> RunEnded | None:
        """A process that is not surely the session's proves nothing by ending."""
        if self.family and self._target.running and now >= self._check_at:
            self._check_at = now + _ALIVE_CHECK_SECONDS
            if not is_alive(self._target.running.process):
                return RunEnded(now, "finished", "The agent has exited.")
        return None

    def before_freezing(self) -> None:
        """Make sure that it does not stay frozen if we die."""
        if not self._keeper and self._target.running:
            pid, nothing = str(self._target.running.process.pid), subprocess.DEVNULL
            self._keeper = KeeperLink(
                "thaw", pid, stdin=nothing, stdout=nothing, stderr=nothing, start_new_session=True
            )

    def close(self) -> None:
        if self._keeper:
            self._keeper.release()


def _is_shell_job(process: psutil.Process) -> bool:
    with suppress(psutil.Error, OSError):
        return process.terminal() is not None and os.getpgid(process.pid) != os.getsid(process.pid)
    return False
