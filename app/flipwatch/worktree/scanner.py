"""Find the files that may have changed, and make snapshots of them once they are at rest."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import filterfalse, islice
from math import inf

from flipwatch.worktree import disk
from flipwatch.worktree.baseline import Baseline
from flipwatch.worktree.history import Snapshot
from flipwatch.worktree.scope import Scope, folder_of, names_folder
from flipwatch.worktree.versions import Versions

_STABLE_SECONDS = 0.009
_CONFIRM_EMPTY_SECONDS = 0.08
"""A file is empty or absent for a moment while it is being saved."""
_RESTLESS_SECONDS = 0.3
"""A file that never rests is read this often."""
_RESTLESS_EMPTY_SECONDS = 5.0
_CLOCK_TICK_SECONDS = 0.02
_FILES_PER_LOOK = 250
_BYTES_PER_LOOK = 8 * 2**20
_SHORTEST_REST_SECONDS = 30.0
_SHORTEST_HURRIED_REST_SECONDS = 0.1
# A rest lasts this many times as long as a sweep takes, which bounds the share of a core.
_REST_FACTOR = 1500
_HURRIED_REST_FACTOR = 15


@dataclass(slots=True)
class _Suspect:
    """A file that may have changed. It is read once its stamp has stood still for a moment."""

    not_before: float
    """The change, if there is one, came after this."""
    noticed_at: float
    stamp: int | None = None
    stamp_since: float = 0.0


class Scanner:
    def __init__(self, scope: Scope, baseline: Baseline, versions: Versions) -> None:
        self._scope, self._baseline, self._versions = scope, baseline, versions
        self._paths = baseline.paths.copy()
        """The files and folders that exist, as far as we know."""
        self._stamps: dict[str, int] = {}
        self._latest: dict[str, str] = {}
        self.suspects: dict[str, _Suspect] = {}
        self.unwatched: set[str] = set()
        """New folders, for the caller to watch and then scan again."""
        self.now_ignored: list[str] = []
        """For the caller to clear."""

    def suspect(self, path: str, not_before: float) -> None:
        if path not in self.suspects:
            self.suspects[path] = _Suspect(not_before, time.time())

    def hear(self, heard: dict[str, bool], not_before: float) -> list[str]:
        """Take the watcher's news. Returns the folders that came or went, which need a scan."""
        gone, touched = set(), []
        for path, came_or_went in heard.items():
            folder = f"{path}/"
            if came_or_went and folder in self._paths:
                self._paths.remove(folder)  # its watch went with it, even if another has taken its name
                gone.add(folder)
            if path in self._paths or self._status(path):
                touched.append(path)
            if folder not in self._paths and self._scope.is_real_folder(folder):
                touched.append(folder)
        if gone:
            self._lose_folders(gone, not_before)
        counted = self._scope.counted(touched)
        for path in filterfalse(names_folder, counted):
            self.suspect(path, not_before)
        return list(filter(names_folder, counted))

    def scan(self, top: str, not_before: float) -> Iterator[None]:
        """Compare everything from `top` down with what we know. It pauses after each folder."""
        unseen = set() if top else self._paths.copy()
        for found in self._scope.walk(top):
            unseen.difference_update(found)
            for path in found:
                if not names_folder(path):
                    self._check(path, not_before)
                elif path not in self._paths:
                    self._paths.add(path)
                    self.unwatched.add(path)
            yield
        for path in unseen:
            if names_folder(path):
                self._paths.discard(path)
            elif not self._status(path):
                self.suspect(path, not_before)
            elif not self._scope.counted([path]):
                self._paths.discard(path)
                self.now_ignored.append(path)

    def look(self) -> dict[str, Snapshot]:
        """Read some of the suspects that have come to rest. A snapshot may repeat the one before it."""
        snapshots, size = {}, 0
        for path, suspect in list(islice(self.suspects.items(), _FILES_PER_LOOK)):
            file, now = self._scope.root + path, time.time()
            status = self._status(path)
            stamp = disk.stamp_of(status)
            del self.suspects[path]
            if path not in self._paths and not status:
                continue
            if not _has_settled(suspect, status, now):
                self.suspects[path] = suspect
                continue
            version = self._versions.add_file(file, status)
            if status and disk.stamp_of(disk.status_of(file)) != stamp and not _is_restless(suspect, now):
                self.suspects[path] = suspect
                continue
            if (stamp, version) != (self._stamps.get(path), self._latest.get(path)):
                snapshots[path] = Snapshot(version, suspect.stamp_since, now, now)
            self._stamps[path], self._latest[path] = stamp, version
            (self._paths.add if status else self._paths.discard)(path)
            size += status.st_size if status else 0
            if size > _BYTES_PER_LOOK:
                break
        self._baseline.resolve({path: snapshot.version for path, snapshot in snapshots.items()})
        return snapshots

    def _check(self, path: str, not_before: float) -> None:
        status = disk.status_of(self._scope.root + path)
        if not status:
            if path in self._paths:
                self.suspect(path, not_before)
            return
        stamp = disk.stamp_of(status)
        if path not in self._paths:
            if self._scope.was_ignored(path) and status.st_ctime < not_before:
                self._baseline.adopt(path)
                self._paths.add(path)
                self._stamps[path] = stamp
            else:
                self.suspect(path, not_before)
        elif path not in self._stamps and status.st_ctime < self._baseline.taken_at - _CLOCK_TICK_SECONDS:
            self._stamps[path] = stamp
        elif stamp != self._stamps.get(path):
            self.suspect(path, not_before)

    def _lose_folders(self, gone: set[str], not_before: float) -> None:
        for path in _within(self._paths, gone):
            if names_folder(path):
                self._paths.remove(path)
            else:
                self.suspect(path, not_before)

    def _status(self, path: str) -> os.stat_result | None:
        is_reachable = self._scope.is_real_folder(folder_of(path))
        return disk.status_of(self._scope.root + path) if is_reachable else None


def _within(paths: Iterable[str], folders: set[str]) -> list[str]:
    outermost = tuple(folder for folder in folders if folder_of(folder) not in folders)
    return [path for path in paths if path.startswith(outermost)]


def _has_settled(suspect: _Suspect, status: os.stat_result | None, now: float) -> bool:
    if (stamp := disk.stamp_of(status)) != suspect.stamp:
        seen_at = suspect.noticed_at if suspect.stamp is None else now
        # The ctime says nothing if the file moved with its folder, or lives by another machine's clock.
        credible = status and suspect.not_before - _CLOCK_TICK_SECONDS <= status.st_ctime <= now
        suspect.stamp, suspect.stamp_since = stamp, status.st_ctime if status and credible else seen_at
        if not status:
            return False  # it may have gone only just now
    if status and status.st_size:
        return now - suspect.stamp_since >= _STABLE_SECONDS or _is_restless(suspect, now)
    never_rests = now - suspect.noticed_at >= _RESTLESS_EMPTY_SECONDS
    return now - suspect.stamp_since >= _CONFIRM_EMPTY_SECONDS or never_rests


def _is_restless(suspect: _Suspect, now: float) -> bool:
    return now - suspect.noticed_at >= _RESTLESS_SECONDS


class Rescanner:
    """Scans new folders, and now and then the whole tree, in case the watcher missed something."""

    def __init__(self, scope: Scope, scanner: Scanner, started_at: float) -> None:
        self._scope, self._scanner = scope, scanner
        self.swept_at = started_at
        """When the last whole sweep began."""
        self._scans: deque[Iterator[None]] = deque()
        self._sweep: Iterator[None] | None = None
        self._cost = self._rested_since = 0.0
        self._hurried = True

    @property
    def under_way(self) -> bool:
        return bool(self._scans or self._sweep)

    @property
    def pause(self) -> float:
        """Seconds until the next whole sweep."""
        return self._rested_since + self._rest() - time.monotonic()

    def scan(self, folders: Iterable[str], not_before: float) -> None:
        self._scans.extend(self._scanner.scan(folder, not_before) for folder in folders)

    def hurry(self) -> None:
        """Sweep as soon as is affordable."""
        self._hurried = True

    def sweep_now(self) -> None:
        self._sweep = self._start_sweep()
        self.work(inf)

    def work(self, deadline: float) -> None:
        while self._scans and _exhaust(self._scans[0], deadline):
            self._scans.popleft()
        began = time.monotonic()
        if not self._sweep and self.pause <= 0:
            self._sweep = self._start_sweep()
        if self._sweep:
            if _exhaust(self._sweep, deadline):
                self._sweep = None
            self._rested_since = time.monotonic()
            self._cost += self._rested_since - began

    def _rest(self) -> float:
        if self._hurried:
            return max(_SHORTEST_HURRIED_REST_SECONDS, self._cost * _HURRIED_REST_FACTOR)
        return max(_SHORTEST_REST_SECONDS, self._cost * _REST_FACTOR)

    def _start_sweep(self) -> Iterator[None]:
        began, self._cost, self._hurried = time.time(), 0.0, False
        self._scope.reread_rules()
        yield from self._scanner.scan("", self.swept_at)
        self.swept_at = began


def _exhaust(work: Iterator[None], deadline: float) -> bool:
    return all(time.monotonic() < deadline for _ in work)
