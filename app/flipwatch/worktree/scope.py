"""Which files under the root count. Paths are relative; a folder's ends in "/", and the root's is empty."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from flipwatch.worktree import disk
from flipwatch.worktree.repository import Repository

_LITTER = re.compile(
    r"""(?:^|/)(?:
        \.git | \.hg | \.svn | \.jj | \.DS_Store | \.aider[^/]*
      | \.(?:claude|gemini)/worktrees                     # each is a tree of its own
      | node_modules | \.venv | \.tox | __pycache__ | \.(?:mypy|pytest|ruff)_cache | \.hypothesis
      | [^/]+\.tmp\.\d+\.[0-9a-f]+                          # Claude Code, and our own restore
      | [^/]+\.[0-9a-f-]{36}\.tmp(?:dir)?                   # Gemini CLI, dsh
      | \.[^/]+\.sw[a-px] | 4913 | [^/]+~                   # Vim
      | \.\#[^/]+ | \#[^/]+\#                               # Emacs
      | [^/]+(?:___jb_(?:tmp|old)___|\.crswap|\.kate-swp) | \.goutputstream-\w+ | \.nfs[0-9a-f]+
    )(?:/|$)""",
    re.VERBOSE,
)
"""Caches and temporary files, which count only if git tracks them."""


def folder_of(path: str) -> str:
    return path[: path.rfind("/", 0, len(path) - 1) + 1]


def names_folder(path: str) -> bool:
    return not path or path[-1] == "/"


class Scope:
    def __init__(self, root: Path, own_files: Collection[Path]) -> None:
        self.root = f"{root}/".replace("//", "/")
        self.repositories: dict[str, Repository] = {}
        """By folder: the root's, and those nested in it."""
        self.tracked: dict[str, str] = {}
        """Each file's blob when its repository was found."""
        self._tracked_folders: set[str] = set()
        self._ignored: dict[str, bool] = {}
        self._once_ignored: set[str] = set()
        inside = (self.relative(str(file.absolute())) for file in own_files)
        self._own = tuple(f"{path}/" for path in inside if path)

    def add_repository(self, folder: str, repository: Repository) -> None:
        self.repositories[folder] = repository
        tracked = repository.tracked()
        self.tracked |= {folder + path: blob for path, blob in tracked.items()} if folder else tracked
        for parent in {path[: path.rfind("/") + 1] for path in tracked}:
            while parent and folder + parent not in self._tracked_folders:
                self._tracked_folders.add(folder + parent)
                parent = folder_of(parent)

    def relative(self, absolute: str) -> str | None:
        """Where a path leads, once links are followed; None if that is outside the root."""
        try:
            real = os.path.realpath(absolute)
        except ValueError:  # a log can name what no file can be named
            return None
        return real.removeprefix(self.root) if real.startswith(self.root) else None

    def is_real_folder(self, folder: str) -> bool:
        """False at or beyond a link that has taken a folder's place."""
        while folder and disk.is_folder(self.root + folder[:-1]):
            folder = folder_of(folder)
        return not folder

    def is_own(self, path: str) -> bool:
        return f"{path}/".startswith(self._own)

    def by_repository(self, paths: Iterable[str]) -> Iterator[tuple[str, Repository, list[str]]]:
        """Each repository with its folder, and its share of `paths` relative to that folder."""
        shares: dict[str, list[str]] = {}
        for path in paths:
            folder = folder_of(path)
            while folder and folder not in self.repositories:
                folder = folder_of(folder)
            shares.setdefault(folder, []).append(path.removeprefix(folder))
        for folder, share in shares.items():
            if folder in self.repositories:
                yield folder, self.repositories[folder], share

    def counted(self, paths: Iterable[str]) -> list[str]:
        """Those that are neither ours, litter nor ignored."""
        counted, untracked = [], []
        for path in paths:
            if self._own and self.is_own(path):
                continue
            if path in self.tracked or path in self._tracked_folders:
                counted.append(path)
            elif not _LITTER.search(path):
                untracked.append(path)
        for folder, repository, share in self.by_repository(p for p in untracked if p not in self._ignored):
            ignored = repository.ignored([path.removesuffix("/") for path in share])
            self._ignored |= {folder + path: path.removesuffix("/") in ignored for path in share}
        return counted + [path for path in untracked if not self._ignored.get(path)]

    def is_hidden(self, folder: str) -> bool:
        """Whether a folder is litter or ignored. It changes nothing, so any thread may ask."""
        top = self.repositories.get("")
        return bool(_LITTER.search(folder) or (top and top.ignored([folder])))

    def reread_rules(self) -> None:
        self._once_ignored.update(path for path, ignored in self._ignored.items() if ignored)
        self._ignored.clear()

    def was_ignored(self, path: str) -> bool:
        """Whether earlier rules hid it, or a folder above it."""
        while path and path not in self._once_ignored:
            path = folder_of(path)
        return bool(path)

    def walk(self, top: str) -> Iterator[list[str]]:
        """The folders and files that count from `top` down, a few at a time. Git is asked once per depth."""
        level = [top]
        yield level
        while level:
            untracked: list[str] = []
            for folder in level:
                entries = self._entries(folder)
                untracked += [path for path in entries if path not in self.tracked]
                tracked = [path for path in entries if path in self.tracked]
                yield self.counted(tracked) if self._own else tracked
            found = self.counted(untracked)
            yield found
            level = [path for path in found if names_folder(path)]

    def _entries(self, folder: str) -> list[str]:
        try:
            with os.scandir(self.root + folder) as entries:
                paths = [f"{folder}{e.name}{'/' if e.is_dir(follow_symlinks=False) else ''}" for e in entries]
        except OSError:
            return []
        known = self.repositories.get(folder)
        if not (known and known.git_dir) and (f"{folder}.git/" in paths or f"{folder}.git" in paths):
            found = Repository.around(self.root + folder)
            if found and found.is_top:
                self.add_repository(folder, found)
        return paths
