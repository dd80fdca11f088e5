"""Release each edit once, whether the tree saw it, the log, or both. It has no clock and watches nothing."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from itertools import count, takewhile
from math import inf
from typing import Any, Protocol

from msgspec.structs import replace

from flipwatch.model.events import Edit
from flipwatch.model.text import encodable
from flipwatch.worktree.describe import describe
from flipwatch.worktree.edit_matcher import Transition
from flipwatch.worktree.history import History, Snapshot
from flipwatch.worktree.net_diff import Differences
from flipwatch.worktree.tool_runs import ToolRuns
from flipwatch.worktree.versions import MISSING, Versions

LOG_LAG_SECONDS = 0.45
"""How long a change waits for the log to claim it."""
_GIT_LAG_SECONDS = 0.15
"""Without a log: how long it waits for a sign that git made it, or that it is half of a rename."""
_EDIT_TOOL_SECONDS = 3.0
_SCRATCH_SECONDS = 0.25
"""A new file that is gone again within this time was a temporary one."""


class Git(Protocol):
    def is_busy(self, path: str) -> bool: ...

    def wrote(self, path: str, held: Sequence[Snapshot]) -> bool: ...


class Merger:
    def __init__(self, versions: Versions, first_version: Callable[[str], str], git: Git) -> None:
        self._versions, self._first_version, self._git = versions, first_version, git
        self.tool_runs = ToolRuns()
        self.tools_logged = False
        """The agent's log is being read and shows its tools, so a change may yet be claimed."""
        self.differences = Differences(versions)
        self._histories: dict[str, History] = {}
        self.holding: dict[str, History] = {}
        """The histories that hold snapshots, by path."""
        self._removed: dict[str, list[str]] = {}
        """The files that held each version before they vanished."""
        self._ids = (f"tree:{time.time_ns():x}:{number}" for number in count())

    def see(self, path: str, snapshot: Snapshot) -> None:
        """Hold a snapshot until the log claims it or it is due."""
        history = self.holding[path] = self._history(path)
        held = history.held
        if snapshot.version == MISSING:
            if history.is_unborn and held and snapshot.changed_at - held[0].changed_at < _SCRATCH_SECONDS:
                for draft in held:
                    draft.scratch = True
            else:
                self._removed.setdefault(held[-1].version if held else history.version, []).append(path)
        held.append(snapshot)

    def forget(self, path: str) -> None:
        self._histories.pop(path, None)
        self.holding.pop(path, None)
        self.differences.update(path, MISSING, MISSING)

    def claim(self, edit: Edit, now: float) -> Iterator[Edit]:
        """Take a logged edit, once the tree has been read after it. Earlier changes come first."""
        path, source = edit.path, edit.renamed_from
        history = self.holding[path] = self._history(path)
        if source:
            if not (yield from self._move(source, path)):
                if history.version == MISSING:
                    yield _with_encodable_paths(edit)
                return
            if not edit.changes and history.held:
                yield self._release_claimed(path, edit, source)
                return
        place = history.place(edit, self.tool_runs.period_of(edit), now)
        if isinstance(place, int):
            for _ in range(place):
                yield from self._release_unclaimed(path)
            yield self._release_claimed(path, edit, source)
        elif place is None and (edit.added or edit.removed or history.version == MISSING):
            yield _with_encodable_paths(edit)

    def release(self, now: float) -> Iterator[Edit]:
        """The changes that the log, read up to `now`, has had time enough to claim."""
        # A removal comes last, because it may be the first half of a rename.
        for path, history in sorted(self.holding.items(), key=lambda item: item[1].ends_missing):
            while history.held and (now == inf or self._is_due(path, history.held[0], now)):
                yield from self._release_unclaimed(path)
            if not history.held:
                self.holding.pop(path, None)
        if not self.holding:
            self._removed.clear()

    def _history(self, path: str) -> History:
        if path not in self._histories:
            self._histories[path] = History(self._versions, self._first_version(path))
        return self._histories[path]

    def _is_due(self, path: str, snapshot: Snapshot, now: float) -> bool:
        """Whether neither the log nor git can still be expected to account for it."""
        waited = now - snapshot.held_since
        if snapshot.restored:
            return True
        if waited < (LOG_LAG_SECONDS if self.tools_logged else _GIT_LAG_SECONDS) or self._git.is_busy(path):
            return False
        if not self.tools_logged:
            return True
        if run := self.tool_runs.running_at(snapshot.changed_at, path):
            return run.kind != "edit" or run.end < inf or waited > _EDIT_TOOL_SECONDS
        return waited > self.tool_runs.patience(snapshot.changed_at)

    def _release_unclaimed(self, path: str) -> Iterator[Edit]:
        history = self._histories[path]
        snapshot = history.held[0]
        if snapshot.scratch or snapshot.version == history.version:
            del history.held[0]
            return
        authorship = self._authorship(path, history.held)
        source = self._rename_source(path, snapshot) if history.version == MISSING else ""
        if source:
            yield from self._move(source, path)
        step = history.advance(claimed=False)
        yield self._describe(step, next(self._ids), path, None, renamed_from=encodable(source), **authorship)

    def _release_claimed(self, path: str, logged: Edit, source: str) -> Edit:
        step = self._histories[path].advance(claimed=True)._replace(at=logged.at)
        return self._describe(step, logged.id, path, logged, tool=logged.tool, renamed_from=encodable(source))

    def _describe(self, step: Transition, id: str, path: str, logged: Edit | None, **fields: Any) -> Edit:
        self.differences.update(path, self._first_version(path), step.after)
        return describe(self._versions, step, id, path, logged, **fields)

    def _authorship(self, path: str, held: list[Snapshot]) -> dict[str, str]:
        if held[0].restored:
            return {"author": "outside"}
        run = self.tool_runs.running_at(held[0].changed_at, path)
        if self._git.wrote(path, held):
            author = "git"
        else:
            author = "agent" if run or not self.tools_logged else "outside"
        return {"author": author, "tool": run.id if run else ""}

    def _rename_source(self, path: str, arrival: Snapshot) -> str:
        """Another file that had the same content first, and whose removal is still held."""
        candidates = self._removed.get(arrival.version, [])
        for index in reversed(range(len(candidates))):
            if candidates[index] != path and (history := self.holding.get(source := candidates.pop(index))):
                before_removal = list(takewhile(lambda snapshot: snapshot.version != MISSING, history.held))
                is_removal_held = len(before_removal) < len(history.held)
                if is_removal_held and all(each.changed_at < arrival.changed_at for each in before_removal):
                    return source
        return ""

    def _move(self, source: str, path: str) -> Generator[Edit, None, bool]:
        """Let a file's history go on under a new name. False if its removal is not held."""
        history = self._history(source)
        if not any(snapshot.version == MISSING for snapshot in history.held):
            return False
        while history.held[0].version != MISSING:
            yield from self._release_unclaimed(source)
        self._histories[path].version = history.advance(claimed=True).before
        self.differences.update(source, self._first_version(source), MISSING)
        return True


def _with_encodable_paths(edit: Edit) -> Edit:
    return replace(edit, path=encodable(edit.path), renamed_from=encodable(edit.renamed_from))
