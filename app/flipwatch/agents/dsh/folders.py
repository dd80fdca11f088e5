"""A session is a folder with one log for each format that it has had. Its subagents are folders beside it."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from flipwatch.agents.dsh.rows import Row
from flipwatch.agents.stored import first_chunk, names_in
from flipwatch.logs.decoder import MALFORMED, recover
from flipwatch.model.errors import UserError

LOG_NAME = re.compile(r"session(?:\.v(\d+))?\.jsonl(?:\.zstd)?")
_UNSAFE = re.compile(r"[^A-Za-z0-9._-]+")
_REMEMBERED_HEADERS = 1 << 14


def folder_name(session_id: str) -> str:
    return _UNSAFE.sub(lambda unsafe: "~" + unsafe[0].encode("utf-16-be").hex("~", 2).upper(), session_id)


def newest_log(folder: Path) -> Path | None:
    versions = {name: int(match[1] or 0) for name in names_in(folder) if (match := LOG_NAME.fullmatch(name))}
    return folder / max(versions, key=lambda name: (versions[name], name)) if versions else None


def header_in(folder: Path) -> Row | None:
    with suppress(OSError, UserError, LookupError, *MALFORMED):
        return _header_in(folder)
    return None


@lru_cache(_REMEMBERED_HEADERS)
def _header_in(folder: Path) -> Row:
    """Raises while there is none, so that only a header, which never changes, is remembered."""
    if log := newest_log(folder):
        records, _ = recover(first_chunk(log).lstrip().partition(b"\n")[0])
        header = msgspec.json.decode(records[0], type=Row)
        if header.type == "session" and header.created_at:
            return header
    raise LookupError(folder)


class Subagents:
    """Finds a session's descendants by their headers: before format 4 the parent's log does not list them."""

    def __init__(self, session: Path) -> None:
        self._session = session
        self._examined: set[str] = set()
        self._children: dict[str | None, list[tuple[str, Path]]] = {}

    def logs(self, session_id: str) -> list[Path]:
        for name in set(names_in(self._session.parent)) - self._examined:
            if header := header_in(folder := self._session.parent / name):
                self._examined.add(name)
                if header.is_subagent and folder != self._session and (log := newest_log(folder)):
                    self._children.setdefault(header.parent_session, []).append((header.id, log))
        found: dict[str, Path] = {}
        parents = [session_id]
        while parents:
            for id, log in self._children.get(parents.pop(), ()):
                if id not in found and id != session_id:
                    found[id] = log
                    parents.append(id)
        return sorted(found.values())
