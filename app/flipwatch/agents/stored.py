"""Look into the files that an agent keeps. It may be writing or deleting any of them at any time."""

import os
from pathlib import Path
from typing import TypeVar

import msgspec

from flipwatch.logs.decoder import MALFORMED
from flipwatch.logs.growing_file import GrowingFile

Shape = TypeVar("Shape")


def modified_time(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except OSError:
        return 0.0


def names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 (polled, and a Path for each name costs most of the time)
    except OSError:
        return []


def first_bytes(path: Path, count: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(count)
    except OSError:
        return b""


def first_chunk(log: Path) -> bytes:
    """The start of a log, which may be compressed. Raises OSError or UserError."""
    return next(filter(None, GrowingFile(log).read()), b"")


def read_json(path: Path, shape: type[Shape]) -> Shape | None:
    """None if the file is missing or has another shape."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except (OSError, *MALFORMED):
        return None
