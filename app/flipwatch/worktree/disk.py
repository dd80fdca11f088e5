"""Read and replace single files without following links or blocking on pipes."""

import os
import stat
from pathlib import Path

MAX_FILE_BYTES = 2 * 2**20
"""A larger file is not read: its edits are counted, without text."""


def status_of(path: str) -> os.stat_result | None:
    """None unless it is a regular file or a symbolic link."""
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status if stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFLNK) else None


def stamp_of(status: os.stat_result | None) -> int:
    """Changes whenever the file is written, replaced or removed."""
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino)) if status else 0


def is_folder(path: str) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except OSError:
        return False


def content_of(path: str, status: os.stat_result) -> bytes | None:
    """A link's content is its target's name, as in git. None if it cannot be read."""
    try:
        if stat.S_ISLNK(status.st_mode):
            return os.fsencode(Path(path).readlink())
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read(status.st_size)
    except OSError:
        return None


def replace_file(path: Path, content: bytes | None) -> None:
    """Atomically, and keeping the mode. None removes the file."""
    if content is None:
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".flipwatch.tmp.{os.getpid()}.{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            if status := status_of(str(path)):
                os.fchmod(file.fileno(), stat.S_IMODE(status.st_mode))
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
