"""Find, freeze and stop the processes of one agent, and no others."""

import os
import signal
import time
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil
from psutil import Process

_MAX_SWEEPS = 100
_KILL_WAIT_SECONDS = 2.0


class Family:
    """A process's descendants, and whatever carries the launch's marker variable.

    psutil checks a process's start time before each signal, so a reused id is never hit.
    """

    def __init__(self, root: Process, marker: str = "", include_root: bool = False) -> None:
        self._root, self._marker, self._include_root = root, marker, include_root
        self._known = {root}
        self._strangers_ids: set[int] = set()
        self._frozen: set[Process] = set()

    def members(self, quick: bool = False) -> list[Process]:
        """`quick` skips the ids that were strangers' at the last search, and so could miss a reused one."""
        children: defaultdict[int, list[Process]] = defaultdict(list)
        found = []
        everyone = set(psutil.pids())
        for pid in everyone - self._strangers_ids if quick else everyone:
            with suppress(psutil.Error):
                process = Process(pid)
                children[process.ppid()].append(process)
                if process in self._known or self._is_marked(process):
                    found.append(process)
        self._known = set()
        while found:
            if (process := found.pop()) not in self._known and (
                process.pid != os.getpid() or process == self._root
            ):
                self._known.add(process)
                found += children[process.pid]
        self._strangers_ids = everyone - {process.pid for process in self._known}
        members = self._known if self._include_root else self._known - {self._root}
        return sorted(filter(is_alive, members), key=lambda process: (process.create_time(), process.pid))

    def _is_marked(self, process: Process) -> bool:
        is_younger = process.create_time() >= self._root.create_time()
        return bool(self._marker) and is_younger and self._marker in process.environ()

    def freeze(self) -> None:
        """Stop every member, until a search finds no new one."""
        _send(self._known - {self._root} - self._frozen, signal.SIGSTOP)  # before the search takes its time
        stopped: set[Process] = set()
        for _ in range(_MAX_SWEEPS):
            if not (new := [process for process in self.members() if process not in stopped]):
                break
            _send(new, signal.SIGSTOP)
            stopped.update(new)
        self._frozen = stopped

    def thaw(self, only: Iterable[Process] | None = None) -> None:
        chosen = set(self.members() if only is None else only)
        _send(sorted(chosen, key=lambda process: -process.pid), signal.SIGCONT)
        self._frozen -= chosen

    def ask_to_stop(self) -> None:
        """Send each member the signal that leaves its session resumable, and let it act on it."""
        from flipwatch.agents.recognise import recognise_command

        members = self.members()
        for process in members:
            with suppress(psutil.Error):
                process.send_signal(recognise_command(process.cmdline())[0].stop_signal)
        self.thaw(members)

    def kill(self) -> list[Process]:
        """Returns the survivors."""
        deadline = time.monotonic() + _KILL_WAIT_SECONDS
        while (members := self.members()) and time.monotonic() < deadline:
            self.freeze()
            _send(self._frozen, signal.SIGKILL)
            time.sleep(0.005)
        return members

    def writers(self, folder: Path) -> list[Process]:
        """The frozen members that are in the middle of rewriting a file under `folder`."""
        return [process for process in self._frozen if is_writing(process, folder)]


def is_alive(process: Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def is_writing(process: Process, folder: Path) -> bool:
    try:
        files = process.open_files()
    except psutil.Error:
        return False
    # Only Linux tells the mode. A file opened for appending is a log, and loses nothing.
    return any(
        getattr(file, "mode", "") in ("w", "r+") and Path(file.path).is_relative_to(folder) for file in files
    )


def name_of(process: Process) -> str:
    with suppress(psutil.Error):
        return f"{process.name()} (PID {process.pid})"
    return f"PID {process.pid}"


def _send(processes: Iterable[Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)
