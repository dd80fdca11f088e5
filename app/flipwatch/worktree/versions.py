"""A private, bounded store of whole-file versions, each named by its digest."""

import os
import sys
from collections import OrderedDict
from hashlib import sha256
from pathlib import Path

from flipwatch.worktree import disk

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MISSING = ""
"""The version of a file that does not exist."""
UNKNOWN = "?"
"""Opens the name of a version that was never read."""

MAX_STORE_BYTES = 512 * 2**20
_BLOCK_BYTES = 4096
_MAX_LINES = 50_000


class Versions:
    """When it is full the oldest versions go, except those of the baseline, which may take half of it."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder
        self._sizes: OrderedDict[str, int] = OrderedDict()
        self._pinned: set[str] = set()
        self._bytes = self._pinned_bytes = 0
        self.error: OSError | None = None
        """Why a version could not be written."""

    @property
    def can_pin(self) -> bool:
        return self._pinned_bytes < MAX_STORE_BYTES // 2

    def __contains__(self, digest: str) -> bool:
        return digest in self._sizes or digest in self._pinned

    def add(self, content: bytes, pin: bool = False) -> str:
        digest = sha256(content).hexdigest()
        if digest not in self:
            self._write(digest, zstd.compress(content, 1))
        if digest in self._sizes:
            self._sizes.move_to_end(digest)
            if pin and self.can_pin:
                self._pinned.add(digest)
                self._pinned_bytes += self._sizes.pop(digest)
        return digest

    def add_file(self, path: str, status: os.stat_result | None, pin: bool = False) -> str:
        """Keep what a file holds now."""
        if not status:
            return MISSING
        content = disk.content_of(path, status) if status.st_size <= disk.MAX_FILE_BYTES else None
        if content is None:
            return f"{UNKNOWN}{status.st_size}:{status.st_mtime_ns}"
        return self.add(content, pin)

    def content(self, digest: str) -> bytes | None:
        try:
            return zstd.decompress((self._folder / digest).read_bytes()) if digest in self else None
        except (OSError, zstd.ZstdError):
            return None

    def text(self, digest: str) -> str | None:
        """None for a version that cannot be compared by lines: binary, too long or not kept."""
        content = b"" if digest == MISSING else self.content(digest)
        if content is None or b"\0" in content or content.count(b"\n") > _MAX_LINES:
            return None
        return content.decode(errors="replace")

    def _write(self, digest: str, packed: bytes) -> None:
        size = max(len(packed), _BLOCK_BYTES)
        try:
            while self._sizes and self._bytes + size > MAX_STORE_BYTES:
                oldest, freed = self._sizes.popitem(last=False)
                self._bytes -= freed
                (self._folder / oldest).unlink(missing_ok=True)
            (self._folder / digest).write_bytes(packed)
        except OSError as error:
            self.error = error
        else:
            self._sizes[digest] = size
            self._bytes += size
