"""Follow the tree in short turns: hear, scan, read, match with the log, release."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from math import inf
from pathlib import Path

from msgspec.structs import replace

from flipwatch.model.events import Edit, Event, NetDiff, SessionStarted, Trouble
from flipwatch.model.text import encodable
from flipwatch.worktree.baseline import Baseline
from flipwatch.worktree.git_moves import AllGitMoves
from flipwatch.worktree.merger import Merger
from flipwatch.worktree.scanner import Rescanner, Scanner
from flipwatch.worktree.scope import Scope
from flipwatch.worktree.versions import Versions

_SLICE_SECONDS = 0.01
_RELEASED_PER_TURN = 50
_SETTLE_SECONDS = 0.005
_LONGEST_SETTLE_SECONDS = 1.0
_BURST_PATHS = 100


class Follower:
    def __init__(self, scope: Scope, baseline: Baseline, versions: Versions) -> None:
        self._scope, self._baseline, self._versions = scope, baseline, versions
        self.inbox: deque[list[Event]] = deque()
        """The log's events, read by read. Another thread adds to it."""
        self._outbox: list[Event] = [NetDiff(baseline.taken_at, 0, 0, 0)]
        self.scanner = Scanner(scope, baseline, versions)
        self.rescanner = Rescanner(scope, self.scanner, baseline.taken_at)
        self._git = AllGitMoves(scope, versions)
        self.merger = Merger(versions, baseline.version, self._git)
        self._claims: list[Edit] = []
        """Logged edits that wait for their files to be read."""
        self._logged: set[tuple[str, str]] = set()
        self._agent_folder = scope.root
        self._net = 0, 0, 0
        self.snapshots_taken = 0
        self.odd_names: dict[str, str] = {}
        """Names that are not UTF-8, by their spelling in events."""
        self._reported: set[str] = set()

    @property
    def has_backlog(self) -> bool:
        return bool(self.scanner.suspects or self.inbox or self.rescanner.under_way or self._baseline.unread)

    def take_events(self) -> list[Event]:
        events, self._outbox = self._outbox, []
        return events

    def hear(self, heard: dict[str, bool], not_before: float) -> None:
        """Take the watcher's news. None of those changes came before `not_before`."""
        names = {path.rpartition("/")[2] for path in heard}
        if ".gitignore" in names:
            self._scope.reread_rules()
        if ".gitignore" in names or ".git" in names or len(heard) > _BURST_PATHS:
            self.rescanner.hurry()
        self.rescanner.scan(self.scanner.hear(heard, not_before), not_before)

    def turn(self, log_read_at: float) -> None:
        """Do a little of whatever is waiting. The inbox holds all that the log had said by `log_read_at`."""
        self._take_log()
        self.rescanner.work(time.monotonic() + _SLICE_SECONDS)
        self._baseline.read_on(time.monotonic() + _SLICE_SECONDS)
        self._read_and_match()
        if self.merger.holding and not self._claims:
            released = list(islice(self.merger.release(log_read_at), _RELEASED_PER_TURN))
            self._outbox += released
            if len(released) == _RELEASED_PER_TURN:
                return
        self._report_net_diff()
        self._report_store_error()

    def catch_up(self) -> None:
        """Look at everything, and hold nothing back."""
        self._take_log()
        self.rescanner.sweep_now()
        self._settle()
        self._outbox.extend(self.merger.release(inf))
        self._report_net_diff()
        self._report_store_error()

    def read_now(self, paths: Iterable[str], restored: str = "") -> None:
        """Read these files without waiting for the watcher. `restored` is one that we have just written."""
        self._take_log()
        for path in paths:
            self.scanner.suspect(path, self.rescanner.swept_at)
        self._settle(restored)

    def _settle(self, restored: str = "") -> None:
        """Read every suspect, waiting for those that are being written."""
        deadline = time.monotonic() + _LONGEST_SETTLE_SECONDS
        while (self.scanner.suspects or self._claims) and time.monotonic() < deadline:
            waiting = len(self.scanner.suspects)
            self._read_and_match(restored)
            if len(self.scanner.suspects) < waiting:
                deadline = time.monotonic() + _LONGEST_SETTLE_SECONDS
            else:
                time.sleep(_SETTLE_SECONDS)

    def report_trouble(self, trouble: str) -> None:
        if trouble not in self._reported:
            self._reported.add(trouble)
            self._outbox.append(Trouble(time.time(), encodable(trouble)))

    def _take_log(self) -> None:
        while self.inbox:
            events = self.inbox.popleft()
            self.merger.tool_runs.note(events)
            for event in events:
                if isinstance(event, SessionStarted) and event.cwd:
                    self._agent_folder = event.cwd
                elif isinstance(event, Edit) and (event.id, event.path) not in self._logged:
                    self._logged.add((event.id, event.path))
                    self._take_edit(event)

    def _take_edit(self, edit: Edit) -> None:
        path, source = self._locate(edit.path), self._locate(edit.renamed_from)
        if path and self._scope.is_own(path):
            return
        counted = self._scope.counted(filter(None, (path, source)))
        if path not in counted:
            self._outbox.append(replace(edit, path=encodable(path or edit.path), changes=()))
            return
        for name in counted:
            self.scanner.suspect(name, min(edit.at, self.rescanner.swept_at))
        located = replace(edit, path=path, renamed_from=source if source in counted else "")
        self._claims.append(located)

    def _locate(self, logged: str) -> str:
        absolute = str(Path(self._scope.root, self._agent_folder, logged))
        return (logged and self._scope.relative(absolute)) or ""

    def _read_and_match(self, restored: str = "") -> None:
        while self.scanner.now_ignored:
            self.merger.forget(self.scanner.now_ignored.pop())
        if self.scanner.suspects:
            for path, snapshot in self.scanner.look().items():
                snapshot.restored = path == restored
                self.snapshots_taken += 1
                self.merger.see(path, snapshot)
                if (spelled := encodable(path)) != path:
                    self.odd_names[spelled] = path
        if self.merger.holding:
            self._git.poll()
        if self._claims:
            claims, self._claims = self._claims, []
            self._outbox.extend(self._match(claims))

    def _match(self, claims: Iterable[Edit]) -> Iterator[Edit]:
        """In the log's order, and each only once its file has been read."""
        now, suspects = time.time(), self.scanner.suspects
        for edit in claims:
            if self._claims or edit.path in suspects or edit.renamed_from in suspects:
                self._claims.append(edit)
            else:
                yield from self.merger.claim(edit, now)

    def _report_net_diff(self) -> None:
        differences = self.merger.differences
        if differences.changed:
            differences.changed = False
            files = differences.files()
            net = len(files), sum(file.added for file in files), sum(file.removed for file in files)
            if net != self._net:
                self._net = net
                self._outbox.append(NetDiff(time.time(), *net))

    def _report_store_error(self) -> None:
        if error := self._versions.error:
            self.report_trouble(
                f"Cannot keep file versions ({error.strerror}), so shell edits are counted without text."
            )
