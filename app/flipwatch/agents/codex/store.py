"""Find rollouts in Codex's home, which has one folder for each local day and one for archived threads."""

import codecs
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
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
_BY_DAY, _ARCHIVE = "sessions", "archived_sessions"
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


def _earliest_date(thread: str) -> list[str]:
    start = min(created_at(thread) or 0, _LAST_DATE) - _DAY_SECONDS
    return time.strftime("%Y %m %d", time.gmtime(max(start, 0))).split()


def folders(home: Path, since_thread: str = "") -> list[Path]:
    """Those that can hold that thread or a later one."""
    return [*_days(home / _BY_DAY, since_thread), home / _ARCHIVE]


def _days(root: Path, since_thread: str) -> Iterator[Path]:
    first = _earliest_date(since_thread)

    def descend(folder: Path, date: list[str]) -> Iterator[Path]:
        if len(date) == len(first):
            yield folder
            return
        for name in sorted(names_in(folder), reverse=True):
            if name.isdigit() and [*date, name] >= first[: len(date) + 1]:
                yield from descend(folder / name, [*date, name])

    return descend(root, [])


def threads_in(folder: Path, containing: str = "") -> Iterator[Thread]:
    for name in _listed(folder).rollouts:
        if containing in name:
            yield from filter(None, [thread_in(folder / name)])


def segments(threads: Iterable[Thread]) -> dict[str, list[Path]]:
    """Each thread's files in order: a rewind starts another. A file in two places counts once."""
    by_name = {thread.path.name.removesuffix(".zst"): thread for thread in threads}
    files: defaultdict[str, list[Path]] = defaultdict(list)
    for _, thread in sorted(by_name.items()):
        files[thread.id].append(thread.path)
    return files


def segments_of(path: Path) -> list[Path]:
    if not (is_rollout(path.name) and (own := thread_in(path))):
        return [path]
    others = (thread for folder in _folders_near(own) for thread in threads_in(folder, own.id))
    return segments([*others, own])[own.id]


def subagents_of(path: Path) -> list[Path]:
    """The rollouts of a thread's subagents, and of theirs."""
    if not (main := thread_in(path)):
        return []
    children: defaultdict[str, list[Thread]] = defaultdict(list)
    first_name = f"rollout-{'-'.join(_earliest_date(main.id))}"
    for folder in _folders_near(main):
        for thread in _listed(folder).subagents(first_name if folder.name == _ARCHIVE else ""):
            children[thread.parent].append(thread)
    family = [main]
    for member in family:
        family += [child for child in children.pop(member.id, ()) if child.id != main.id]
    return [path for files in segments(family[1:]).values() for path in files]


def _folders_near(thread: Thread) -> list[Path]:
    folder = thread.path.absolute().parent
    found = {folder}
    if folder.name == _ARCHIVE:
        found.update(folders(folder.parent, thread.id))
    elif len(folder.parts) > 4 and all(part.isdigit() for part in folder.parts[-3:]):
        found.update(_days(folder.parents[2], thread.id), [folder.parents[3] / _ARCHIVE])
    return sorted(found)


class _Listing:
    def __init__(self, folder: Path, _modified: float) -> None:
        names = set(names_in(folder))
        # While a rollout is being packed, only the plain file is whole.
        packing = {f"{name}.zst" for name in names}
        self.rollouts = sorted(name for name in names - packing if is_rollout(name))
        self._folder = folder
        self._subagents: dict[str, list[Thread]] = {}

    def subagents(self, first_name: str) -> list[Thread]:
        if first_name not in self._subagents:
            threads = (thread_in(self._folder / name) for name in self.rollouts if name >= first_name)
            self._subagents[first_name] = [thread for thread in threads if thread and thread.parent]
        return self._subagents[first_name]


_remembered_listing = lru_cache(maxsize=1 << 12)(_Listing)


def _listed(folder: Path) -> _Listing:
    modified = modified_time(folder)
    is_settled = time.time() - modified > _SETTLED_AFTER_SECONDS
    return (_remembered_listing if is_settled else _Listing)(folder, modified)
