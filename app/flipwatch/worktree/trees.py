"""Every working tree in which the agent works: the run's own folder, and those to which it moves."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from flipwatch.model.events import Edit, Event, Moved, NetDiff, SessionStarted, ToolCall
from flipwatch.model.text import encodable
from flipwatch.system.folders import repository_top
from flipwatch.system.watchers import Watcher
from flipwatch.worktree.net_diff import ChangedFile
from flipwatch.worktree.working_tree import WorkingTree

MAX_TREES = 16
_CLOCK_SLACK_SECONDS = 0.3
_CHANGE_OF_FOLDER = re.compile(r"""(?:\bcd|\bpushd|\s-C)\s+(?:"([^"]+)"|'([^']+)'|([^\s;&|)]+))""")


class Trees:
    """Paths are relative to the tree in which the agent began its work, and absolute in any other.

    As with a `WorkingTree`, only `sift` and `version` may be called from a second thread.
    """

    def __init__(self, root: Path, store: Path, own_files: Collection[Path]) -> None:
        self._store, self._own_files = store, own_files
        self._home = WorkingTree(root, store, own_files)
        self._trees = [self._home]
        self._net: dict[WorkingTree, NetDiff] = {}
        self._agent_folder, self._has_edits = self._home.root, False

    @property
    def roots(self) -> list[Path]:
        return [tree.root for tree in self._trees]

    @property
    def watchers(self) -> list[Watcher]:
        return [tree.watcher for tree in self._trees]

    @property
    def file_changes(self) -> int:
        return sum(tree.file_changes for tree in self._trees)

    @property
    def has_news_from_log(self) -> bool:
        return any(tree.has_news_from_log for tree in self._trees)

    @property
    def awaits_log(self) -> bool:
        return any(tree.awaits_log for tree in self._trees)

    @property
    def pause(self) -> float:
        return min(tree.pause for tree in self._trees)

    def sift(self, events: Iterable[Event], now: float, tools_logged: bool) -> Iterator[Event]:
        """Pass on the log's events, as read at `now`. Its edits come out of `turn`, once they are matched."""
        for_matching: list[Event] = []
        for event in events:
            is_past = 0 < event.at < self._trees[0].started_at
            if isinstance(event, Edit) and is_past:
                yield self._trees[0].from_before_the_start(event)
                continue
            if not is_past:
                yield from self._follow_agent(event, now)
            for_matching.append(event if event.at else replace(event, at=now))
            if not isinstance(event, Edit):
                yield event
        for tree in self._trees:
            tree.note(
                [e for e in for_matching if not isinstance(e, Edit) or self._tree_of(e) is tree],
                now,
                tools_logged,
            )

    def turn(self) -> list[Event]:
        return [self._renamed(event, tree) for tree in self._trees for event in tree.turn()]

    def finish(self) -> list[Event]:
        return [self._renamed(event, tree) for tree in self._trees for event in tree.finish()]

    def close(self) -> None:
        for tree in self._trees:
            tree.close()

    def changed_files(self) -> list[ChangedFile]:
        return [
            f._replace(path=self._named(f.path, tree)) for tree in self._trees for f in tree.changed_files()
        ]

    def version(self, digest: str) -> bytes | None:
        return next((found for tree in self._trees if (found := tree.version(digest)) is not None), None)

    def read(self, path: str) -> bytes | None:
        return self._holding(self._home.root / path).read(str(self._home.root / path))

    def restore(self, path: str, content: bytes | None) -> None:
        self._holding(self._home.root / path).restore(str(self._home.root / path), content)

    def _follow_agent(self, event: Event, now: float) -> Iterator[Moved]:
        """A session may start anywhere. A tool is followed only into a checkout of the same repository."""
        at = (event.at or now) - _CLOCK_SLACK_SECONDS
        with suppress(OSError, ValueError, RuntimeError):  # a log can name what no folder can be named
            if isinstance(event, SessionStarted) and event.cwd and not event.resumed:
                self._agent_folder = Path(event.cwd).resolve()
                tree = self._cover(self._agent_folder, at)
                if tree is not self._home and not (self._has_edits or event.lane or event.parent):
                    self._home = tree
                    yield Moved(event.at, encodable(str(tree.root)))
            for place in _places_in(event):
                top = repository_top((self._agent_folder / Path(place).expanduser()).resolve())
                here = repository_top(self._home.root)
                if top != here and (common := _common_git_dir(top)) and common == _common_git_dir(here):
                    self._cover(top, at)

    def _cover(self, folder: Path, since: float) -> WorkingTree:
        tree = self._holding(folder)
        is_too_wide = Path.home().resolve().is_relative_to(folder)
        if tree.covers(folder) or is_too_wide or not folder.is_dir() or len(self._trees) >= MAX_TREES:
            return tree
        store = self._store.with_name(f"{self._store.name}-{len(self._trees)}")
        tree = WorkingTree(folder, store, [*self._own_files, *self.roots], since)
        self._trees = [*self._trees, tree]
        return tree

    def _holding(self, path: Path) -> WorkingTree:
        around = (tree for tree in self._trees if path.is_relative_to(tree.root))
        return max(around, key=lambda tree: len(tree.root.parts), default=self._home)

    def _tree_of(self, edit: Edit) -> WorkingTree:
        with suppress(ValueError):
            return self._holding(Path(os.path.realpath(self._agent_folder / edit.path)))
        return self._home

    def _renamed(self, event: Event, tree: WorkingTree) -> Event:
        if isinstance(event, NetDiff):
            self._net[tree] = event
            sums = (
                sum(getattr(net, name) for net in self._net.values())
                for name in ("files", "added", "removed")
            )
            return NetDiff(event.at, *sums)
        if not isinstance(event, Edit):
            return event
        self._has_edits |= event.author == "agent"
        return replace(
            event, path=self._named(event.path, tree), renamed_from=self._named(event.renamed_from, tree)
        )

    def _named(self, path: str, tree: WorkingTree) -> str:
        return path if tree is self._home or not path else encodable(str(tree.root / path))


def _places_in(event: Event) -> list[str]:
    match event:
        case Edit():
            return [event.path]
        case ToolCall(kind="edit") if event.target:
            return [event.target]
        case ToolCall(kind="shell"):
            return ["".join(spellings) for spellings in _CHANGE_OF_FOLDER.findall(event.target)]
    return []


def _common_git_dir(top: Path) -> Path | None:
    """In a linked worktree, `.git` is a file that names COMMON/worktrees/NAME."""
    if (git := top / ".git").is_file():
        own = (top / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()).resolve()
        return own.parents[1] if own.parent.name == "worktrees" else own
    return git if git.is_dir() else None
