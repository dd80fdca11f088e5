"""Find, freeze and stop the processes of one agent, and no others."""

import os
import signal
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

import psutil
from psutil import Process

from flipwatch.processes.programs import program_index

_MAX_SWEEPS = 100
_KILL_WAIT_SECONDS = 2.0
_REST_WAIT_SECONDS = 0.5
_AT_REST = (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP, psutil.STATUS_ZOMBIE)


class ProcessTree:
    """A process's descendants, and whatever carries the launch's marker variable.

    psutil checks a process's start time before each signal, so a reused id is never hit.
    """

    def __init__(self, root: Process, marker: str = "", include_root: bool = False) -> None:
        self.root, self._marker, self._include_root = root, marker, include_root
        self._known = {root}
        self._strangers_ids: set[int] = set()
        self._searching = threading.Lock()
        self.frozen: set[Process] = set()

    def members(self, quick: bool = False) -> list[Process]:
        """`quick` skips the ids that were strangers' at the last search, and so could miss a reused one."""
        with self._searching:
            self._known = self._search(quick)
            members = self._known if self._include_root else self._known - {self.root}
        return sorted(filter(is_alive, members), key=lambda process: (process.create_time(), process.pid))

    def may_have_changed(self) -> bool:
        """Far cheaper than a search."""
        return set(psutil.pids()) - self._strangers_ids != {process.pid for process in self._known}

    def _search(self, quick: bool) -> set[Process]:
        children: defaultdict[int, list[Process]] = defaultdict(list)
        found = []
        everyone = set(psutil.pids())
        for pid in everyone - self._strangers_ids if quick else everyone:
            with suppress(psutil.Error):
                process = Process(pid)
                children[process.ppid()].append(process)
                if process in self._known or self._is_marked(process):
                    found.append(process)
        known = set()
        while found:
            if (process := found.pop()) not in known and (process.pid != os.getpid() or process == self.root):
                known.add(process)
                found += children[process.pid]
        self._strangers_ids = everyone - {process.pid for process in known}
        return known

    def _is_marked(self, process: Process) -> bool:
        is_younger = process.create_time() >= self.root.create_time()
        return bool(self._marker) and is_younger and self._marker in process.environ()

    def adopt(self, process: Process) -> None:
        """Count a process as a member although it is no descendant."""
        with self._searching:
            self._known = self._known | {process}
            self._strangers_ids.discard(process.pid)

    def freeze(self, is_spared: Callable[[Process], bool] = lambda _: False) -> None:
        """Stop the members, until a search finds no new one."""
        at_once = self._known - {self.root} - self.frozen  # before the search takes its time
        _send(filterfalse(is_spared, at_once), signal.SIGSTOP)
        stopped: set[Process] = set()
        for _ in range(_MAX_SWEEPS):
            if not (
                new := [
                    process for process in self.members() if process not in stopped and not is_spared(process)
                ]
            ):
                break
            _send(new, signal.SIGSTOP)
            stopped.update(new)
        self.frozen = stopped
        deadline = time.monotonic() + _REST_WAIT_SECONDS
        for process in stopped:
            while not _has_come_to_rest(process) and time.monotonic() < deadline:
                time.sleep(0.001)

    def thaw(self, only: Iterable[Process] | None = None) -> None:
        chosen = set(self.members() if only is None else only)
        _send(sorted(chosen, key=lambda process: -process.pid), signal.SIGCONT)
        self.frozen -= chosen

    def ask_to_stop(self, must_be_killed: Container[str], members: Sequence[Process]) -> None:
        """Send SIGTERM and let each member act on it. The programs that are named get SIGKILL instead."""
        for process in members:
            with suppress(psutil.Error):
                is_named = program_index(process.cmdline(), must_be_killed) is not None
                process.send_signal(signal.SIGKILL if is_named else signal.SIGTERM)
        self.thaw(members)

    def kill(self) -> list[Process]:
        """Returns the survivors."""
        deadline = time.monotonic() + _KILL_WAIT_SECONDS
        while (members := self.members()) and time.monotonic() < deadline:
            self.freeze()
            _send(self.frozen, signal.SIGKILL)
            time.sleep(0.005)
        return members


def is_alive(process: Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def is_frozen(process: Process) -> bool:
    with suppress(psutil.Error):
        return process.status() == psutil.STATUS_STOPPED
    return False


class Write(NamedTuple):
    process: Process
    path: str


def writes_in(folders: Sequence[Path], processes: Iterable[Process]) -> set[Write]:
    """The files under these folders that these are in the middle of rewriting."""
    writes = set()
    for process in processes:
        with suppress(psutil.Error):
            # Only Linux tells the mode. A file opened for appending is a log, and loses nothing.
            paths = (file.path for file in process.open_files() if getattr(file, "mode", "") in ("w", "r+"))
            writes |= {Write(process, path) for path in paths if any(map(Path(path).is_relative_to, folders))}
    return writes


def _has_come_to_rest(process: Process) -> bool:
    """A thread finishes its system call first, which may be the one that empties a file."""
    with suppress(psutil.Error):
        threads = [Process(thread.id) for thread in process.threads()] if psutil.LINUX else [process]
        return all(thread.status() in _AT_REST for thread in threads)
    return not is_alive(process)


def name_of(process: Process) -> str:
    with suppress(psutil.Error):
        return f"{process.name()} (PID {process.pid})"
    return f"PID {process.pid}"


def _send(processes: Iterable[Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)
