"""The tree as it stood at the start. Git already holds the clean files, so only the others are read."""

import time
from collections.abc import Mapping
from pathlib import Path

from flipwatch.worktree import disk
from flipwatch.worktree.repository import NO_BLOB, Repository, is_blob
from flipwatch.worktree.scope import Scope, names_folder
from flipwatch.worktree.versions import MISSING, UNKNOWN, Versions

_READ_AT_ONCE_SECONDS = 0.25


class Baseline:
    def __init__(
        self, scope: Scope, versions: Versions, spare_git_dir: Path, since: float | None = None
    ) -> None:
        self.taken_at = since or time.time()
        self._scope, self._versions = scope, versions
        self._digests: dict[str, str] = {}
        listings = {}
        if top := Repository.around(scope.root) or Repository.stand_in(scope.root, spare_git_dir):
            listings[""] = top.start_listing_modified()
            scope.add_repository("", top)
        self.paths = {path for found in scope.walk("") for path in found}
        """Files and folders."""
        listings |= {f: nested.start_listing_modified() for f, nested in scope.repositories.items() if f}
        self._blobs = scope.tracked.copy()
        for folder, modified in listings.items():
            changed = [folder + path for path in modified()]
            self._blobs |= {path: NO_BLOB for path in changed if not since or self._is_untouched(path)}
        if since:
            untracked = [path for path in self.paths - self._blobs.keys() if not names_folder(path)]
            self.paths -= {path for path in untracked if not self._is_untouched(path)}
        unread = (path for path in self.paths if not self._blobs.get(path) and not names_folder(path))
        self.unread = sorted(unread, key=lambda path: (path in self._blobs, -path.count("/")))
        """The files that git does not hold. They are read from the end, the likeliest to be edited first."""
        self.read_on(time.monotonic() + _READ_AT_ONCE_SECONDS)

    def read_on(self, deadline: float) -> None:
        while self.unread and time.monotonic() < deadline:
            path = self.unread.pop()
            if not self._versions.can_pin:
                self.unread.clear()
            elif path not in self._digests and self._is_untouched(path):
                self.adopt(path)

    def adopt(self, path: str) -> None:
        """Count a file as having always been what it is now."""
        file = self._scope.root + path
        self._digests[path] = self._versions.add_file(file, disk.status_of(file), pin=True)

    def resolve(self, current: Mapping[str, str]) -> None:
        """Find the first version of files that now have these versions, with one visit to git."""
        in_git, with_crlf = [], set()
        for path, digest in current.items():
            if path in self._digests or path not in self.paths:
                continue
            blob, content = self._blobs.get(path), self._versions.content(digest)
            if blob and content is not None and is_blob(content, blob):
                self._digests[path] = self._versions.add(content, pin=True)
                continue
            self._digests[path] = digest if self._is_untouched(path) else UNKNOWN
            if blob:
                in_git.append(path)
                if content and b"\r\n" in content:
                    with_crlf.add(path)
        for folder, repository, share in self._scope.by_repository(in_git):
            blobs = {path: self._blobs[folder + path] for path in share}
            found = repository.checked_out(blobs, {path for path in share if folder + path in with_crlf})
            self._digests |= {folder + path: self._versions.add(found[path], pin=True) for path in found}

    def version(self, path: str) -> str:
        return self._digests.get(path, MISSING)

    def _is_untouched(self, path: str) -> bool:
        status = disk.status_of(self._scope.root + path)
        return status is not None and status.st_mtime < self.taken_at
