"""Find sessions in Gemini's folder. An older chat is one JSON document, and a newer one is JSON Lines."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from flipwatch.agents.stored import read_json

_END_BYTES = 1024
_ID_CHARACTERS_IN_NAME = 8
_FIELD = re.compile(rb'"(sessionId|projectHash|kind|startTime|lastUpdated)":\s*"([^"\\]*)"')
_DOCUMENT = re.compile(rb'\W{0,8}\{[^}]*?"messages":\s*\[')
_ID = re.compile(rb"[\w-]+")


class _Projects(msgspec.Struct):
    projects: dict[str, str] = {}


class Header(NamedTuple):
    id: str
    kind: bytes
    started: bytes
    updated: bytes
    is_document: bool


class Chats(NamedTuple):
    """The files that bear one session's id."""

    main: list[Path]
    subagents: list[Path]


def header_of(path: Path) -> Header | None:
    """A document's own fields stand before or after its messages, in any order, so both its ends are read."""
    try:
        with path.open("rb") as file:
            head = file.read(_END_BYTES)
            if is_document := bool(_DOCUMENT.match(head)):
                file.seek(max(file.seek(0, os.SEEK_END) - _END_BYTES, 0))
                ends = file.read() + head.partition(b'"messages"')[0]
            else:
                ends = head.lstrip().partition(b"\n")[0]
    except OSError:
        return None
    fields = dict(_FIELD.findall(ends))
    if b"projectHash" not in fields or not _ID.fullmatch(id := fields.get(b"sessionId", b"")):
        return None
    kind, started, updated = (fields.get(name, b"") for name in (b"kind", b"startTime", b"lastUpdated"))
    return Header(id.decode(), kind, started, updated, is_document)


def id_in(path: Path) -> str:
    header = header_of(path)
    return header.id if header else ""


def label_of(subagent_log: Path) -> str:
    name = subagent_log.stem
    return name.removeprefix("session-") if name.startswith("session-") else name[:_ID_CHARACTERS_IN_NAME]


def names_for(session_id: str) -> str:
    return f"session-*{glob.escape(session_id[:_ID_CHARACTERS_IN_NAME])}.json*"


def chats_by_id(paths: Iterable[Path]) -> dict[str, Chats]:
    """Older versions start another chat under the same id for a subagent, and after a compaction."""
    logs = {path for path in paths if path.suffix in (".json", ".jsonl")}
    converted = {path.with_suffix(".json") for path in logs if path.suffix == ".jsonl"}
    chats: defaultdict[str, Chats] = defaultdict(lambda: Chats([], []))
    busy_until: dict[str, bytes] = {}
    for path in sorted(logs - converted, key=lambda path: (path.name[:24], len(path.name), path)):
        if header := header_of(path):
            # The oldest do not say their kind, but a subagent starts while its parent is at work.
            is_nested = header.is_document and header.started < busy_until.get(header.id, b"")
            if header.kind == b"subagent" or (is_nested and not header.kind):
                chats[header.id].subagents.append(path)
            else:
                chats[header.id].main.append(path)
                busy_until[header.id] = header.updated
    return chats


def chats_beside(log: Path) -> Chats:
    id = id_in(log)
    return chats_by_id(log.parent.glob(names_for(id)) if id else ()).get(id, Chats([], []))


def subagents_of(path: Path) -> list[Path]:
    """A newer one has its file in a folder that is named after whoever started it."""
    chats = chats_beside(path)
    if path in chats.subagents:
        return []
    family = [path]
    for member in family:
        if id := id_in(member):
            family += [log for log in sorted((path.parent / id).glob("*.json*")) if log not in family]
    return [log for log in (*chats.subagents, *family[1:]) if log.suffix in (".json", ".jsonl")]


def folder_of(log: Path, project_hash: str) -> str:
    """The working folder, which a log names only by its hash."""
    from hashlib import sha256

    project = log.absolute().parent.parent
    listed = read_json(project.parent.parent / "projects.json", _Projects) or _Projects()
    for folder, slug in listed.projects.items():
        if slug == project.name or sha256(folder.encode()).hexdigest() == project_hash:
            return folder
    return ""
