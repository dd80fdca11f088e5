"""Find rollouts in Codex's folder of sessions, which has one folder for each local day."""

import codecs
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from flipwatch.agents.codex.rows import Row, created_at
from flipwatch.agents.stored import first_chunk, modified_time, names_in
from flipwatch.logs.decoder import MALFORMED
from flipwatch.model.errors import UserError

_DAY_SECONDS = 86_400
_SETTLED_AFTER_SECONDS = 10.0
_LAST_DATE = 2**33
_row = msgspec.json.Decoder(Row).decode


class Thread(NamedTuple):
    id: str
    path: Path
    parent: str
    is_subagent: bool


def is_rollout(name: str) -> bool:
    return name.startswith("rollout-") and name.endswith((".jsonl", ".jsonl.zst"))


def thread_in(path: Path) -> Thread | None:
    try:
        return _first_row(path)
    except (OSError, UserError, *MALFORMED):
        return None


@lru_cache(maxsize=1 << 16)
def _first_row(path: Path) -> Thread:
    """Raises until the row is whole, so that only the final answer is cached."""
    row = _row(first_chunk(path).removeprefix(codecs.BOM_UTF8).lstrip().partition(b"\n")[0])
    if row.type != "session_meta" or not (meta := row.payload) or not meta.id:
        raise ValueError("not a rollout")
    return Thread(meta.id, path, meta.parent, meta.is_subagent)


def days(root: Path, since_thread: str = "") -> Iterator[Path]:
    """The folders, newest first, that can hold that thread or a later one."""
    start = min(created_at(since_thread) or 0, _LAST_DATE) - _DAY_SECONDS
    first = time.strftime("%Y %m %d", time.gmtime(max(start, 0))).split()

    def descend(folder: Path, date: list[str]) -> Iterator[Path]:
        if len(date) == len(first):
            yield folder
            return
        for name in sorted(names_in(folder), reverse=True):
            if name.isdigit() and [*date, name] >= first[: len(date) + 1]:
                yield from descend(folder / name, [*date, name])

    return descend(root, [])


def threads_in(folder: Path, containing: str = "") -> Iterator[Thread]:
    names = set(names_in(folder))
    for name in sorted(names):
        is_twin = name.endswith(".zst") and name.removesuffix(".zst") in names  # while it is compressed
        if containing in name and is_rollout(name) and not is_twin:
            yield from filter(None, [thread_in(folder / name)])


def subagents_of(path: Path) -> list[Path]:
    """The rollouts of a thread's subagents, and of theirs."""
    if not (main := thread_in(path)):
        return []
    folder = path.absolute().parent
    folders = {folder}
    if len(folder.parts) > 3 and all(part.isdigit() for part in folder.parts[-3:]):
        folders.update(days(folder.parents[2], main.id))
    children: dict[str, dict[str, Thread]] = defaultdict(dict)
    for day in sorted(folders):
        for thread in _subagents_in(day):
            children[thread.parent][thread.id] = thread
    family = [main]
    for member in family:
        family += [child for child in children.pop(member.id, {}).values() if child.id != main.id]
    return [thread.path for thread in family[1:]]


def _subagents_in(folder: Path) -> list[Thread]:
    modified = modified_time(folder)
    is_settled = time.time() - modified > _SETTLED_AFTER_SECONDS
    return (_list_subagents if is_settled else _list_subagents.__wrapped__)(folder, modified)


@lru_cache(maxsize=1 << 12)
def _list_subagents(folder: Path, _modified: float) -> list[Thread]:
    return [thread for thread in threads_in(folder) if thread.parent]
