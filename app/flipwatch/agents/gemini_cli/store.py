"""Find sessions in Gemini's folder, and follow the older kind, which is one JSON document."""

import codecs
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from flipwatch.agents.stored import first_bytes, read_json
from flipwatch.logs.decoder import Decoder
from flipwatch.logs.growing_file import GrowingFile
from flipwatch.model.errors import UserError
from flipwatch.model.events import Event

_HEADER_BYTES = 400
_HEADER = re.compile(rb'\W{0,8}\{\s*"sessionId":\s*"([\w-]+)",\s*"projectHash"')
_SUBAGENT = re.compile(rb'"kind":\s*"subagent"')


class _Projects(msgspec.Struct):
    projects: dict[str, str] = {}


def id_in(path: Path) -> str:
    match = _HEADER.match(first_bytes(path, _HEADER_BYTES))
    return match[1].decode() if match else ""


def is_document(path: Path) -> bool:
    header = first_bytes(path, _HEADER_BYTES)
    return bool(_HEADER.match(header)) and b'"messages"' in header.partition(b"}")[0]


def main_logs(home: Path, name_ends: str = "") -> dict[str, Path]:
    """By session id. A resume briefly leaves a second, nearly empty file, or converts a document."""
    logs: dict[str, Path] = {}
    paths = home.glob(f"tmp/*/chats/session-*{name_ends}.json*")
    for path in sorted(paths, key=lambda path: (path.suffix == ".json", path.name[:24], len(path.name))):
        header = first_bytes(path, _HEADER_BYTES) if path.suffix in (".json", ".jsonl") else b""
        if (match := _HEADER.match(header)) and not _SUBAGENT.search(header):
            logs.setdefault(match[1].decode(), path)
    return logs


def subagents_of(path: Path) -> list[Path]:
    """Each has its file in a folder that is named after whoever started it."""
    family = [path]
    for member in family:
        if id := id_in(member):
            family += [log for log in sorted((path.parent / id).glob("*.jsonl")) if log not in family]
    return family[1:]


def folder_of(log: Path, project_hash: str) -> str:
    """The working folder, which a log names only by its hash."""
    project = log.absolute().parent.parent
    listed = read_json(project.parent.parent / "projects.json", _Projects) or _Projects()
    for folder, slug in listed.projects.items():
        if slug == project.name or sha256(folder.encode()).hexdigest() == project_hash:
            return folder
    return ""


class Document:
    """A log that is written anew at each change. Its decoder passes over what it has seen."""

    progress = 1.0

    def __init__(self, path: Path, decoder: Decoder[Any]) -> None:
        self._file, self._decoder = GrowingFile(path), decoder
        self.paths = [path]
        self._is_cut = False

    def read(self, final: bool = False) -> Iterator[Event]:
        if not (self._file.changed() or (final and self._is_cut)):
            return
        try:
            text = self._file.path.read_bytes().removeprefix(codecs.BOM_UTF8)
        except FileNotFoundError:
            return  # Gemini deletes its logs; what was read stands
        except OSError as error:
            raise UserError(f"cannot read {self._file.path}: {error.strerror}") from error
        self._is_cut = not text.rstrip(b"\r\n").endswith((b"\n}", b'"}', b"]}"))
        if final or not self._is_cut:
            yield from self._decoder.decode_lines([text])
