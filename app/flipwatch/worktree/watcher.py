"""Hear which paths change. Each folder is watched by itself, so that ignored ones cost nothing."""

import os
import time
from collections.abc import Iterable

from watchfiles import Change
from watchfiles._rust_notify import RustNotify, WatchfilesRustInternalError

from flipwatch.model.text import encodable

_DEBOUNCE_MS = 10
_ATTEMPTS = 5
_GROUP_FOLDERS = 200
_MAX_GROUPS = 4


class _Group:
    """A watcher's folders are fixed. New ones join a small group, whose watcher is cheap to replace."""

    def __init__(self) -> None:
        self.folders: set[str] = set()
        self.notifier: RustNotify | None = None

    def close(self) -> None:
        if self.notifier:
            self.notifier.close()
        self.notifier = None


class Watcher:
    def __init__(self, root: str, folders: Iterable[str]) -> None:
        self._root = root
        self._groups = [_Group()]
        self.problem = ""
        """Why some changes will not be heard."""
        self.missed = False
        """Set when some may have been lost; for the caller to clear."""
        self._heard: dict[str, bool] = {}
        self.add(folders)

    def add(self, folders: Iterable[str]) -> None:
        if len(self._groups[-1].folders) > _GROUP_FOLDERS and len(self._groups) < _MAX_GROUPS:
            self._groups.append(_Group())
        self._groups[-1].folders.update(folders)
        self._renew(self._groups[-1])

    def wait(self, milliseconds: int) -> dict[str, bool]:
        """Waits about that long. Returns the paths that changed, and for each whether it came or went."""
        listening = [group for group in self._groups if group.notifier]
        if not listening:
            time.sleep(milliseconds / 1000)
        for group in listening:
            if group.notifier and not self._listen(group.notifier, max(1, milliseconds // len(listening))):
                self._renew(group)
        heard, self._heard = self._heard, {}
        return heard

    def close(self) -> None:
        for group in self._groups:
            group.close()

    def _listen(self, notifier: RustNotify, milliseconds: int) -> bool:
        try:
            changes = notifier.watch(_DEBOUNCE_MS, milliseconds, 1, None)
        except (WatchfilesRustInternalError, OSError):  # a name that is not UTF-8 ends a watcher
            self.missed = True
            return False
        for kind, absolute in changes if isinstance(changes, set) else ():
            if absolute.startswith(self._root) and (path := absolute.removeprefix(self._root)):
                path = path.removesuffix("/")
                self._heard[path] = self._heard.get(path, False) or kind != Change.modified
        return True

    def _renew(self, group: _Group) -> None:
        successor = self._open(group)
        if group.notifier:
            self._listen(group.notifier, 1)
        group.close()
        group.notifier = successor

    def _open(self, group: _Group) -> RustNotify | None:
        reason = ""
        for _ in range(_ATTEMPTS):
            group.folders = {folder for folder in group.folders if os.access(self._root + folder, os.R_OK)}
            paths = [self._root + folder for folder in group.folders]
            named = [path for path in paths if path == encodable(path)]
            if len(named) < len(paths):
                self.problem = self.problem or "a folder's name is not UTF-8"
            try:
                return RustNotify(named, False, False, 0, False, False)
            except FileNotFoundError:
                reason = "folders keep vanishing"
            except (OSError, WatchfilesRustInternalError) as error:
                reason = str(error).partition(" about [")[0]
                break
        self.problem = self.problem or reason
        return None
