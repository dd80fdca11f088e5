"""Hear from the operating system which paths change. A watcher's descriptor is readable when it has news."""

import socket
import sys
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from errno import ENOSPC

_BATCH_MS = 20

Changes = dict[str, bool]
"""Absolute paths, and for each whether it came or went."""


class Watcher:
    """This one hears nothing. It stands in where no other can be had."""

    descriptor: int | None = None
    missed = False
    """Set when some changes may have been lost; for the caller to clear."""

    def __init__(self, problem: str = "") -> None:
        self.problem = problem
        """Why some changes will not be heard."""

    def add(self, folders: Iterable[str]) -> None:
        """Each is an absolute path that ends in a slash."""

    def take(self) -> Changes:
        return {}

    def close(self) -> None:
        pass


def folder_watcher() -> Watcher:
    """For the folders that are added to it, and not those inside them. Only Linux can do that cheaply."""
    try:
        return _Inotify() if sys.platform == "linux" else Watcher("this system has no inotify")
    except OSError as error:
        return Watcher(f"inotify: {error.strerror}")


def tree_watcher(root: str) -> Watcher:
    """On Linux each folder is watched by itself, so that ignored ones cost nothing."""
    return folder_watcher() if sys.platform == "linux" else RecursiveWatcher(root)


class _Inotify(Watcher):
    def __init__(self) -> None:
        from inotify_simple import INotify, flags

        super().__init__()
        self._inotify = INotify()
        self.descriptor = self._inotify.fileno()
        self._folders: dict[int, str] = {}
        self._came_or_went = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        self._wanted = self._came_or_went | flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
        self._overflow, self._dropped = flags.Q_OVERFLOW, flags.IGNORED

    def add(self, folders: Iterable[str]) -> None:
        for folder in folders:
            try:
                self._folders[self._inotify.add_watch(folder, self._wanted)] = folder
            except OSError as error:  # a folder that has gone, or that we may not read, has no news
                if error.errno == ENOSPC:
                    self.problem = "the limit on inotify watches is reached"

    def take(self) -> Changes:
        changes: Changes = {}
        for watch, mask, _, name in self._inotify.read(timeout=0):
            if mask & self._overflow:
                self.missed = True
            elif mask & self._dropped:
                self._folders.pop(watch, None)
            elif name and watch in self._folders:
                path = self._folders[watch] + name
                changes[path] = changes.get(path, False) or bool(mask & self._came_or_went)
        return changes

    def close(self) -> None:
        self._inotify.close()


class RecursiveWatcher(Watcher):
    """One watch for a whole tree. Given a path for each folder, FSEvents closes descriptors that are not its
    own (notify-rs/notify#971). watchfiles has no descriptor to wait on, so a thread listens to it.
    """

    def __init__(self, root: str) -> None:
        super().__init__()
        self._heard: deque[tuple[str, bool]] = deque()
        self._ours, self._theirs = socket.socketpair()
        self.descriptor = self._ours.fileno()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._listen, args=(root,), name="watchfiles", daemon=True)
        self._thread.start()

    def take(self) -> Changes:
        with suppress(BlockingIOError):
            self._ours.recv(1 << 16, socket.MSG_DONTWAIT)
        changes: Changes = {}
        while self._heard:
            path, came_or_went = self._heard.popleft()
            changes[path] = changes.get(path, False) or came_or_went
        return changes

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._ours.close()
        self._theirs.close()

    def _listen(self, root: str) -> None:
        from watchfiles import Change, watch

        batches = watch(
            root,
            watch_filter=None,
            debounce=_BATCH_MS,
            step=_BATCH_MS,
            stop_event=self._stop,
            rust_timeout=1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        try:
            for number, batch in enumerate(batches):
                self.missed |= number == 0  # only now is the watch known to have begun
                inside = ((kind, path) for kind, path in batch if path.startswith(root) and path != root)
                self._heard.extend((path.rstrip("/"), kind != Change.modified) for kind, path in inside)
                if batch or number == 0:
                    self._ring()
        except (OSError, RuntimeError) as error:  # such as a name that is not UTF-8
            self.problem = f"the watch ended with {type(error).__name__}"
            self._ring()

    def _ring(self) -> None:
        with suppress(BlockingIOError):
            self._theirs.send(b".", socket.MSG_DONTWAIT)
