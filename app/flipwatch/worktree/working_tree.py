"""What the supervisor sees of the tree."""

import os
import time
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec.structs import replace

from flipwatch.model.errors import UserError
from flipwatch.model.events import Edit, Event, ModelCall, Prompt, SessionStarted, ToolCall, ToolResult
from flipwatch.model.text import encodable
from flipwatch.system.watchers import tree_watcher
from flipwatch.worktree import disk
from flipwatch.worktree.baseline import Baseline
from flipwatch.worktree.follower import Follower
from flipwatch.worktree.net_diff import ChangedFile
from flipwatch.worktree.scope import Scope, folder_of, names_folder
from flipwatch.worktree.versions import Versions

_EVENTS_FOR_MATCHING = Edit, ToolCall, ToolResult, ModelCall, Prompt, SessionStarted
_BUSY_PAUSE_SECONDS, _HOLDING_PAUSE_SECONDS = 0.002, 0.02
_LONGEST_DELAY_SECONDS = 1.0


class WorkingTree:
    """Takes the baseline and starts watching before it returns. `own_files` never count as edits.

    One thread calls `turn` when the watcher has news or `pause` has passed, and makes all other calls too.
    Only `note`, `covers` and `version` may be called from another.
    """

    def __init__(
        self, root: Path, store: Path, own_files: Collection[Path], since: float | None = None
    ) -> None:
        """With `since`, what git shows to have changed after that moment counts as an edit already."""
        self.root = root.resolve()
        self._versions = Versions(store)
        self._scope = Scope(self.root, [*own_files, store])
        self._baseline = Baseline(self._scope, self._versions, store.absolute() / "git", since)
        self.started_at = self._baseline.taken_at
        self.watcher = tree_watcher(self._scope.root)
        self._watch(filter(names_folder, self._baseline.paths))
        self._follower = Follower(self._scope, self._baseline, self._versions)
        self._log_read_at = 0.0
        self._listened_at = self._rested_since = time.time()

    @property
    def has_news_from_log(self) -> bool:
        return bool(self._follower.inbox)

    @property
    def awaits_log(self) -> bool:
        """Some change is held until the log has had time to claim it."""
        return bool(self._follower.merger.holding)

    @property
    def pause(self) -> float:
        if self._follower.has_backlog:
            return _BUSY_PAUSE_SECONDS
        return _HOLDING_PAUSE_SECONDS if self.awaits_log else self._follower.rescanner.pause

    @property
    def file_changes(self) -> int:
        """How many it has seen, whoever made them."""
        return self._follower.snapshots_taken

    def covers(self, folder: Path) -> bool:
        """Whether the files in that folder are followed, as opposed to outside the root or ignored."""
        path = self._scope.relative(str(folder))
        return folder == self.root or (path is not None and not self._scope.is_hidden(f"{path}/"))

    def note(self, events: Iterable[Event], now: float, tools_logged: bool) -> None:
        """Take the log's events, as read at `now`. Its edits come out of `turn`, once they are matched."""
        if for_matching := [event for event in events if isinstance(event, _EVENTS_FOR_MATCHING)]:
            self._follower.inbox.append([*for_matching])
        self._follower.merger.tools_logged, self._log_read_at = tools_logged, now

    def turn(self) -> list[Event]:
        """Do a little of what is waiting, and return the edits that are now certain."""
        follower, watcher, root = self._follower, self.watcher, self._scope.root
        since, self._listened_at = self._listened_at, time.time()
        if self._listened_at - self._rested_since > _LONGEST_DELAY_SECONDS:  # a change would have woken us
            since = self._listened_at - _LONGEST_DELAY_SECONDS
        heard = {path.removeprefix(root): moved for path, moved in watcher.take().items()}
        follower.hear(heard, since)
        if watcher.missed or watcher.problem:
            watcher.missed = False
            follower.rescanner.hurry()
        if watcher.problem:
            trouble = f"Cannot watch every file ({watcher.problem}), so quick shell edits may be missed."
            follower.report_trouble(trouble)
        follower.turn(self._log_read_at)
        if folders := follower.scanner.unwatched:
            follower.scanner.unwatched = set()
            self._watch(folders)
            # Files can have arrived between the scan that found a folder and the start of its watch.
            follower.rescanner.scan((f for f in folders if folder_of(f) not in folders), since)
        self._rested_since = time.time()
        return follower.take_events()

    def finish(self) -> list[Event]:
        """Look once more and release everything. Watching goes on."""
        self._follower.catch_up()
        return self._follower.take_events()

    def close(self) -> None:
        self.watcher.close()

    def changed_files(self) -> list[ChangedFile]:
        """Against the baseline, as of the edits released so far."""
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
        counted = self._scope.counted([name])
        self._follower.read_now(counted)
        try:
            disk.replace_file(Path(self._scope.root, name), content)
        except OSError as error:
            raise UserError(f"cannot restore {path}: {error.strerror}") from error
        self._follower.read_now(counted, restored=name)

    def _watch(self, folders: Iterable[str]) -> None:
        self.watcher.add(self._scope.root + folder for folder in folders)

    def _real_name(self, path: str) -> str:
        """The name on disk of a path in an edit, which must lead straight to a place under the root."""
        path = path.removeprefix(encodable(self._scope.root))
        name = self._follower.odd_names.get(path, path)
        absolute = os.path.normpath(Path(self._scope.root, name))
        if not absolute.startswith(self._scope.root) or ".git" in Path(name).parts:
            raise UserError(f"{path} is outside the working tree")
        name = absolute.removeprefix(self._scope.root)
        if self._scope.relative(absolute) != name:
            raise UserError(f"{path} leads through a symbolic link")
        return name

    def from_before_the_start(self, edit: Edit) -> Edit:
        """The tree cannot confirm an attached session's past, so it passes at once and in order."""
        path = edit.path.removeprefix(self._scope.root)
        if path not in self._baseline.paths:
            path = self._scope.relative(str(Path(self._scope.root, path))) or edit.path
        changes = edit.changes if path in self._baseline.paths else ()
        return replace(edit, path=encodable(path), changes=changes)
