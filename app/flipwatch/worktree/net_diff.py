"""How the tree differs from the baseline, whatever has been committed since."""

from io import StringIO
from typing import Literal, NamedTuple

from flipwatch.model.text import encodable
from flipwatch.worktree.versions import MISSING, Versions


class ChangedFile(NamedTuple):
    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    added: int
    removed: int


class _Difference(NamedTuple):
    first: str
    latest: str
    added: int
    removed: int


class Differences:
    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        self._by_path: dict[str, _Difference] = {}
        self.changed = False
        """For the caller to clear."""

    def update(self, path: str, first: str, latest: str) -> None:
        self.changed = True
        if first == latest:
            self._by_path.pop(path, None)
        else:
            counts = _count_lines(self._versions.text(first), self._versions.text(latest))
            self._by_path[path] = _Difference(first, latest, *counts)

    def files(self) -> list[ChangedFile]:
        """A file that moved unchanged is listed once, under its new name."""
        files: dict[str, ChangedFile] = {}
        gone: dict[str, list[str]] = {}
        for path, (first, latest, added, removed) in self._by_path.items():
            if latest == MISSING:
                files[path] = ChangedFile(encodable(path), "deleted", added, removed)
                gone.setdefault(first, []).append(path)
        for path, (first, latest, added, removed) in self._by_path.items():
            if first == MISSING and gone.get(latest):
                del files[gone[latest].pop()]
                files[path] = ChangedFile(encodable(path), "renamed", 0, 0)
            elif latest != MISSING:
                files[path] = ChangedFile(encodable(path), "modified" if first else "added", added, removed)
        return sorted(files.values())


def _count_lines(before: str | None, after: str | None) -> tuple[int, int]:
    from rapidfuzz.distance import LCSseq

    if before is None or after is None:
        return 0, 0
    old, new = StringIO(before, "\n").readlines(), StringIO(after, "\n").readlines()
    common = LCSseq.similarity(old, new)
    return len(new) - common, len(old) - common
