"""Find a session's files. One that changes its folder, as into a worktree, is filed there as well."""

import os
import re
from contextlib import suppress
from pathlib import Path

from flipwatch.agents.stored import first_bytes, names_in

_TIME = re.compile(rb'"timestamp":\s*"([^"]+)"')
_BYTES_TO_A_TIME = 1 << 16


def namesakes(log: Path) -> list[Path]:
    projects = log.absolute().parent.parent
    if projects.name != "projects":
        return [log]
    places = (f"{projects}/{folder}/{log.name}" for folder in names_in(projects))
    return in_order([Path(place) for place in places if os.access(place, os.F_OK)]) or [log]


def in_order(logs: list[Path]) -> list[Path]:
    """By their first rows. Of two that begin alike, the longer is a copy that went on."""
    if len(logs) < 2:
        return logs
    return sorted(
        {log.resolve(): log for log in logs}.values(), key=lambda log: (_first_time(log), size_of(log))
    )


def _first_time(log: Path) -> bytes:
    match = _TIME.search(first_bytes(log, _BYTES_TO_A_TIME))
    return match[1] if match else b""


def size_of(log: Path) -> int:
    with suppress(OSError):
        return log.stat().st_size
    return 0
