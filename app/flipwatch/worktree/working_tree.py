"""What the supervisor sees of the tree. The slow work happens on a thread behind it."""

import os
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from flipwatch.model.errors import UserError
from flipwatch.model.events import Edit, Event, ModelCall, Prompt, SessionStarted, ToolCall, ToolResult
from flipwatch.model.text import encodable
from flipwatch.worktree import disk
from flipwatch.worktree.baseline import Baseline
from flipwatch.worktree.follower import Follower
from flipwatch.worktree.net_diff import ChangedFile
from flipwatch.worktree.scope import Scope, folder_of, names_folder
from flipwatch.worktree.versions import Versions
from flipwatch.worktree.watcher import Watcher

_RELEASED_PER_MERGE = 50
_EVENTS_FOR_MATCHING = Edit, ToolCall, ToolResult, ModelCall, Prompt, SessionStarted
_BUSY_WAIT_MS, _ACTIVE_WAIT_MS, _IDLE_WAIT_MS = 2, 5, 30
_ACTIVE_FOR_SECONDS = 2.0


class WorkingTree:
    """Takes the baseline and starts watching before it returns. `own_files` never count as edits."""

    def __init__(self, root: Path, store: Path, own_files: Collection[Path]) -> None:
        self._versions = Versions(store)
        self._scope = Scope(root.resolve(), [*own_files, store])
        self._baseline = Baseline(self._scope, self._versions, store.absolute() / "git")
        self._watcher = Watcher(self._scope.root, filter(names_folder, self._baseline.paths))
        self._follower = Follower(self._scope, self._baseline, self._versions)
        self._log_read_at = 0.0
        self._lock = threading.Lock()
        self._closed = False
        self._thread = threading.Thread(target=self._follow, name="working tree", daemon=True)
        self._thread.start()

    def merge(self, events: Iterable[Event], now: float, tools_logged: bool) -> Iterator[Event]:
        """Pass the log's events on, except its edits, and add the edits that are now certain."""
        follower = self._follower
        for_matching: list[Event] = []
        for event in events:
            if isinstance(event, Edit) and 0 < event.at < self._baseline.taken_at:
                yield self._from_before_the_start(event)
                continue
            if isinstance(event, _EVENTS_FOR_MATCHING):
                for_matching.append(event if event.at else replace(event, at=now))
            if not isinstance(event, Edit):
                yield event
        if for_matching:
            follower.inbox.append(for_matching)
        follower.merger.tools_logged, self._log_read_at = tools_logged, now
        for _ in range(min(len(follower.outbox), _RELEASED_PER_MERGE)):
            yield follower.outbox.popleft()

    def finish(self, now: float) -> Iterator[Event]:
        """Look once more and release everything. Watching goes on."""
        with self._lock:
            self._log_read_at = now
            self._follower.catch_up()
        while self._follower.outbox:
            yield self._follower.outbox.popleft()

    def close(self) -> None:
        self._closed = True
        self._thread.join()

    def changed_files(self) -> list[ChangedFile]:
        """Against the baseline, as of the edits released so far."""
        with self._lock:
            return self._follower.merger.differences.files()

    def version(self, digest: str) -> bytes | None:
        return self._versions.content(digest)

    def read(self, path: str) -> bytes | None:
        """None if there is no such file."""
        file = self._scope.root + self._real_name(path)
        if not (status := disk.status_of(file)):
            return None
        if (content := disk.content_of(file, status)) is None:
            raise UserError(f"cannot read {path}")
        return content

    def restore(self, path: str, content: bytes | None) -> None:
        """Replace a file, or with None remove it. That is an outside edit."""
        name = self._real_name(path)
        follower = self._follower
        with self._lock:
            counted = self._scope.counted([name])
            follower.read_now(counted)
            try:
                disk.replace_file(Path(self._scope.root, name), content)
            except OSError as error:
                raise UserError(f"cannot restore {path}: {error.strerror}") from error
            follower.read_now(counted, restored=name)

    def _real_name(self, path: str) -> str:
        """The name on disk of a path in an edit, which must lead straight to a place under the root."""
        name = self._follower.odd_names.get(path, path)
        absolute = os.path.normpath(Path(self._scope.root, name))
        if not absolute.startswith(self._scope.root) or ".git" in Path(name).parts:
            raise UserError(f"{path} is outside the working tree")
        name = absolute.removeprefix(self._scope.root)
        if self._scope.relative(absolute) != name:
            raise UserError(f"{path} leads through a symbolic link")
        return name

    def _from_before_the_start(self, edit: Edit) -> Edit:
        """The tree cannot confirm an attached session's past, so it passes at once and in order."""
        path = edit.path.removeprefix(self._scope.root)
        if path not in self._baseline.paths:
            path = self._scope.relative(str(Path(self._scope.root, path))) or edit.path
        changes = edit.changes if path in self._baseline.paths else ()
        return replace(edit, path=encodable(path), changes=changes)

    def _follow(self) -> None:
        follower, watcher = self._follower, self._watcher
        listened_at = heard_at = time.time()
        while not self._closed:
            since, listened_at = listened_at, time.time()
            wait = _ACTIVE_WAIT_MS if listened_at - heard_at < _ACTIVE_FOR_SECONDS else _IDLE_WAIT_MS
            if heard := watcher.wait(_BUSY_WAIT_MS if follower.has_backlog else wait):
                heard_at = listened_at
            with self._lock:
                try:
                    self._turn(heard, since)
                except Exception as error:  # the budget must hold, and the next turn may go well
                    follower.report_trouble(
                        f"Some edits may be missing: {type(error).__name__} while reading the tree."
                    )
        watcher.close()

    def _turn(self, heard: dict[str, bool], since: float) -> None:
        follower, watcher = self._follower, self._watcher
        if heard:
            follower.hear(heard, since)
        if watcher.missed or watcher.problem:
            watcher.missed = False
            follower.rescanner.hurry()
        if watcher.problem:
            follower.report_trouble(
                f"Cannot watch every file ({watcher.problem}), so quick shell edits may be missed."
            )
        follower.turn(self._log_read_at)
        if folders := follower.scanner.unwatched:
            follower.scanner.unwatched = set()
            watcher.add(folders)
            # Files can have arrived between the scan that found a folder and the start of its watch.
            follower.rescanner.scan((f for f in folders if folder_of(f) not in folders), since)
