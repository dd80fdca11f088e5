"""Follow a file that may grow, shrink, be replaced or be compressed, and split its bytes into lines."""

import sys
import zlib
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from flipwatch.model.errors import UserError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK_BYTES = 1 << 20
MAX_EXPANSION = 200
"""Past the allowance, a compressed log may hold this many times its size. Real ones hold under 20."""
EXPANSION_ALLOWANCE = 256 << 20
MAX_LINE_BYTES = 64 << 20
_ANCHOR_BYTES = 64

Line = bytes | memoryview


class GrowingFile:
    """Hands over each byte once. The file is held open only while it is read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.offset = 0
        self.size = 0
        self._seen: tuple[int, int, int] | None = None
        self._anchor = b""  # the last bytes read: if they are still there, the file has only grown
        self._frames: _Frames | None = None

    def changed(self) -> bool:
        try:
            status = self.path.stat()
        except OSError:
            return False
        seen, self._seen = self._seen, (status.st_ino, status.st_size, status.st_mtime_ns)
        self.size = status.st_size
        return seen != self._seen

    def rewritten(self) -> bool:
        with self.path.open("rb") as file:
            file.seek(self.offset - len(self._anchor))
            return file.read(len(self._anchor)) != self._anchor

    def read(self) -> Iterator[bytes]:
        with self.path.open("rb", buffering=0) as file:
            file.seek(self.offset)
            while chunk := file.read(CHUNK_BYTES):
                if self.offset == 0 and chunk[0] in _Frames.FIRST_BYTES:
                    if len(chunk) < _Frames.MAGIC_BYTES:
                        return
                    self._frames = _Frames.starting_with(chunk, self.path)
                self.offset += len(chunk)
                self._anchor = (self._anchor + chunk[-_ANCHOR_BYTES:])[-_ANCHOR_BYTES:]
                yield from self._frames.expand(chunk) if self._frames else (chunk,)


class _Frames:
    """zstd frames or gzip members end to end, the last of which may be unfinished."""

    ZSTD, GZIP = b"\x28\xb5\x2f\xfd", b"\x1f\x8b"
    FIRST_BYTES = ZSTD[:1] + GZIP[:1]
    MAGIC_BYTES = 4
    _STEP = 1 << 14  # the library copies the unused input at each frame's end

    def __init__(self, magic: bytes, path: Path) -> None:
        self._magic, self._path = magic, path
        self._frame = self._new_frame()
        self._allowance = EXPANSION_ALLOWANCE
        self._lost: bytes | None = None
        self._has_looked_ahead = False

    @classmethod
    def starting_with(cls, chunk: bytes, path: Path) -> "_Frames | None":
        return next((cls(magic, path) for magic in (cls.ZSTD, cls.GZIP) if chunk.startswith(magic)), None)

    def _new_frame(self) -> "zstd.ZstdDecompressor | zlib._Decompress":
        if self._magic == self.ZSTD:
            return zstd.ZstdDecompressor()
        return zlib.decompressobj(zlib.MAX_WBITS | 16)

    def expand(self, chunk: bytes) -> Iterator[bytes]:
        self._allowance += MAX_EXPANSION * len(chunk)
        for start in range(0, len(chunk), self._STEP):
            for piece in self._decompress(chunk[start : start + self._STEP]):
                self._allowance -= len(piece)
                if self._allowance < 0:
                    raise UserError(f"{self._path} expands to over {MAX_EXPANSION} times its size")
                if len(piece) == CHUNK_BYTES and not self._has_looked_ahead:
                    self._look_ahead(chunk)
                yield piece

    def _look_ahead(self, chunk: bytes) -> None:
        """Expanding is far quicker than parsing, so a log that will be refused is refused at once."""
        trial = _Frames(self._magic, self._path)
        self._has_looked_ahead = trial._has_looked_ahead = True
        deque(trial.expand(chunk), maxlen=0)

    def _decompress(self, data: bytes) -> Iterator[bytes]:
        while True:
            if self._lost is not None:
                _, magic, rest = (searched := self._lost + data).partition(self._magic)
                if not magic:
                    self._lost = searched[1 - len(self._magic) :]
                    return
                data, self._lost, self._frame = magic + rest, None, self._new_frame()
            try:
                piece = self._frame.decompress(data, max_length=CHUNK_BYTES)
            except (zstd.ZstdError, zlib.error):
                # Skip to the next frame, and leave a line that counts as damaged.
                data, self._lost = data[1:], b""
                yield b"\0\n"
                continue
            yield piece
            if self._frame.eof:
                data, self._frame = self._frame.unused_data, self._new_frame()
            else:
                data = getattr(self._frame, "unconsumed_tail", b"")
            if not data and not piece:
                return


class LineSplitter:
    """Gives the same lines however the bytes are chunked. One over the limit comes out damaged."""

    def __init__(self) -> None:
        self.overflowed = False
        self._pending: list[bytes] = []
        self._pending_bytes = 0

    def feed(self, chunk: bytes) -> Iterator[Line]:
        view, start = memoryview(chunk), 0
        while (end := chunk.find(b"\n", start)) >= 0:
            if self._pending:
                self._hold(chunk[start:end])
                yield self.take_rest()
            else:
                yield view[start:end]
            start = end + 1
        if start < len(chunk):
            self._hold(chunk[start:])

    def take_rest(self) -> bytes:
        """The last line, which no newline has ended."""
        line = b"".join(self._pending)
        self._pending, self._pending_bytes = [], 0
        return line

    def _hold(self, part: bytes) -> None:
        self._pending.append(part)
        self._pending_bytes += len(part)
        if self._pending_bytes > MAX_LINE_BYTES:
            self._pending, self.overflowed = [b"\0"], True

    def refuse_overflow(self, path: Path) -> None:
        if self.overflowed:
            raise UserError(f"cannot read {path}: a line is longer than {MAX_LINE_BYTES >> 20} MiB")
