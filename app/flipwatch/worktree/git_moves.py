"""Notice when git itself rewrites files: a stash, a branch switch, a merge, a rebase or a pull.

A commit moves HEAD but writes no file. A reset, a revert and a restore are the agent's way to undo its work.
"""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from flipwatch.worktree import disk
from flipwatch.worktree.history import Snapshot
from flipwatch.worktree.repository import NO_BLOB, Repository, is_blob
from flipwatch.worktree.scope import Scope
from flipwatch.worktree.versions import MISSING, Versions

_REFLOG_ROW = re.compile(r"^([0-9a-f]{40,}) ([0-9a-f]{40,}) [^\t\n]*\t?([\w-]*).*\n", re.MULTILINE)
_REWRITING_COMMANDS = frozenset({"checkout", "merge", "pull", "rebase", "cherry-pick", "am", "clone"})
_LONGEST_COMMAND_SECONDS = 10.0
_LONGEST_TAIL_SECONDS = 2.0
_CLOCK_TICK_SECONDS = 0.005
_REMEMBERED_SECONDS = 120.0


@dataclass(slots=True)
class _Move:
    """One git command that rewrote files, known by its trace in the git folder."""

    at: float
    blobs: dict[str, str]
    """What it wrote, for the files whose snapshot has not been released yet."""
    written_first: bool = True
    """Git wrote the files before it left this trace."""
    may_be_revert: bool = False


class GitMoves:
    def __init__(self, repository: Repository, versions: Versions, is_new: bool) -> None:
        self._repository, self._versions = repository, versions
        self._reflog = f"{repository.git_dir}/logs/HEAD"
        self._stash_log = f"{repository.common_dir}/logs/refs/stash"
        self._merge_result = f"{repository.git_dir}/AUTO_MERGE"
        self._stamps: dict[str, int] = {}
        for trace in (self._stash_log, self._merge_result):
            self._changed_at(trace)
        reflog = None if is_new else disk.status_of(self._reflog)
        self._reflog_read = reflog.st_size if reflog else 0
        self._stashes = self._read_stashes()
        self._moves: list[_Move] = []
        self._locked_since = self._busy_until = 0.0
        self.busy = False
        """A command is under way, and may not have left its trace yet."""

    def poll(self) -> None:
        now = time.time()
        lock = disk.status_of(f"{self._repository.git_dir}/index.lock")
        if lock and now - lock.st_mtime < _LONGEST_COMMAND_SECONDS:
            self._locked_since = self._locked_since or now
            # Git moves HEAD after it unlocks the index, and a slow command is slow at that too.
            self._busy_until = now + min(now - self._locked_since, _LONGEST_TAIL_SECONDS)
        else:
            self._locked_since = 0.0
        self.busy = now <= self._busy_until
        self._moves = [move for move in self._moves if move.blobs and now - move.at < _REMEMBERED_SECONDS]
        # A merge that stops at a conflict, and `stash apply`, move no ref.
        if (at := self._changed_at(self._merge_result)) and (tree := _read(self._merge_result).strip()):
            self._moves.append(_Move(at, self._repository.blobs_changed("HEAD", tree), may_be_revert=True))
        if at := self._changed_at(self._reflog):
            self._follow_head(at)
        if at := self._changed_at(self._stash_log):
            self._follow_stash(at)

    def wrote(self, path: str, held: Sequence[Snapshot]) -> bool:
        """Whether git made the first of a file's held snapshots. A move accounts for one at most."""
        moves = [m for m in self._moves if path in m.blobs and self._written_by(m, path, held) is held[0]]
        for move in moves:
            del move.blobs[path]
        return bool(moves)

    def _written_by(self, move: _Move, path: str, held: Sequence[Snapshot]) -> Snapshot | None:
        blob = move.blobs[path]
        near = [s for s in held if abs(s.changed_at - move.at) < _LONGEST_COMMAND_SECONDS]
        earlier = [s for s in near if s.changed_at <= move.at + _CLOCK_TICK_SECONDS]
        if not move.written_first:
            later = (s for s in near if s.changed_at >= move.at - _CLOCK_TICK_SECONDS)
            return next((s for s in later if self._holds(s, blob)), None)
        if blob == NO_BLOB:  # a removal is dated by when it was noticed
            return next((s for s in near if s.version == MISSING), None)
        # Filters, and changes carried across, make a file differ from its blob.
        candidates = [s for s in earlier if self._holds(s, blob)] or earlier
        return candidates[-1] if candidates else None

    def _holds(self, snapshot: Snapshot, blob: str) -> bool:
        if blob == NO_BLOB or snapshot.version == MISSING:
            return blob == NO_BLOB and snapshot.version == MISSING
        content = self._versions.content(snapshot.version)
        return content is None or is_blob(content, blob) or is_blob(content.replace(b"\r\n", b"\n"), blob)

    def _follow_head(self, at: float) -> None:
        status = disk.status_of(self._reflog)
        if not status or status.st_size < self._reflog_read:  # expired entries were removed
            self._reflog_read = status.st_size if status else 0
        rows = _read(self._reflog, self._reflog_read)
        self._reflog_read += rows.rfind("\n") + 1
        for old, new, command in _REFLOG_ROW.findall(rows):
            if command == "revert":
                self._moves = [move for move in self._moves if not move.may_be_revert]
            elif not old.strip("0") and command != "commit":
                self._moves.append(_Move(at, self._repository.blobs_in(new), written_first=False))
            elif command in _REWRITING_COMMANDS and old != new:
                self._moves.append(_Move(at, self._repository.blobs_changed(old, new)))

    def _follow_stash(self, at: float) -> None:
        before, self._stashes = self._stashes, self._read_stashes()
        for stash in self._stashes - before:
            untracked = dict.fromkeys(self._repository.blobs_in(f"{stash}^3"), NO_BLOB)
            tracked = self._repository.blobs_changed(stash, f"{stash}^")
            self._moves.append(_Move(at, tracked | untracked, written_first=False))
        for stash in before - self._stashes:
            tracked = self._repository.blobs_changed(f"{stash}^", stash)
            self._moves.append(_Move(at, tracked | self._repository.blobs_in(f"{stash}^3")))

    def _read_stashes(self) -> set[str]:
        return {new for _, new, _ in _REFLOG_ROW.findall(_read(self._stash_log))}

    def _changed_at(self, trace: str) -> float | None:
        status = disk.status_of(trace)
        stamp, known = disk.stamp_of(status), self._stamps.get(trace, 0)
        self._stamps[trace] = stamp
        if stamp == known:
            return None
        try:
            return (status or Path(trace).parent.stat()).st_mtime
        except OSError:
            return time.time()


class AllGitMoves:
    """The moves of the root's repository and of those nested in it."""

    def __init__(self, scope: Scope, versions: Versions) -> None:
        self._scope, self._versions = scope, versions
        self._by_repository: dict[Repository, GitMoves] = {}
        self.poll(is_new=False)

    def poll(self, is_new: bool = True) -> None:
        for repository in self._scope.repositories.values():
            if repository.git_dir:
                if repository not in self._by_repository:
                    self._by_repository[repository] = GitMoves(repository, self._versions, is_new)
                self._by_repository[repository].poll()

    def is_busy(self, path: str) -> bool:
        return any(moves.busy for moves, _ in self._moves_over(path))

    def wrote(self, path: str, held: Sequence[Snapshot]) -> bool:
        return any(moves.wrote(inner, held) for moves, inner in self._moves_over(path))

    def _moves_over(self, path: str) -> Iterator[tuple[GitMoves, str]]:
        for _, repository, (inner,) in self._scope.by_repository([path]):
            if repository in self._by_repository:
                yield self._by_repository[repository], inner


def _read(path: str, offset: int = 0) -> str:
    """One character for each byte."""
    try:
        with Path(path).open("rb") as file:
            file.seek(offset)
            return file.read().decode("latin-1")
    except OSError:
        return ""
