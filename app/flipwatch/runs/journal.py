"""Write and read a journal: a header line, and then one event on each line."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import get_args

import msgspec
from msgspec.structs import replace

from flipwatch.analysis.contents import names_a_file
from flipwatch.logs.decoder import Decoder
from flipwatch.logs.log import JsonLinesLog, Log
from flipwatch.model import events
from flipwatch.model.errors import UserError
from flipwatch.model.events import AnyEvent, Event, Output

VERSION = 1
MAX_BYTES_WITH_OUTPUT = 128 << 20
"""Past this size a journal takes figures only."""


class Header(msgspec.Struct, tag="flipwatch-journal"):
    version: int


_encoder = msgspec.json.Encoder()
HEADER_LINE = _encoder.encode_lines([Header(VERSION)])


def encode(batch: Iterable[Event]) -> bytes:
    return _encoder.encode_lines(batch)


def is_header(row: dict[str, object]) -> bool:
    return row.get("type") == Header.__struct_config__.tag


def read_journal(path: Path) -> Log:
    return JsonLinesLog(path, lambda: _JournalDecoder(path))


class _JournalDecoder(Decoder[Header | Event]):
    rows = msgspec.json.Decoder(Header | AnyEvent)
    row_types = frozenset(event.__name__ for event in get_args(AnyEvent))

    def __init__(self, path: Path) -> None:
        self._path = path

    def decode(self, row: Header | Event) -> Iterable[Event]:
        if isinstance(row, Event):
            self.at = row.at
            return (row,)
        if row.version > VERSION:
            raise UserError(
                f"{self._path} is in journal format {row.version}, and this flipwatch reads up to {VERSION}:"
                " upgrade flipwatch"
            )
        return ()


class JournalWriter:
    """Appends events, within a size limit and through a full disk."""

    def __init__(self, path: Path, with_content: bool = True) -> None:
        self.path = path
        self.error: str | None = None
        """Why the last write failed. What it left unwritten is tried again with the next."""
        self._with_content = with_content
        self._unwritten = bytearray(HEADER_LINE)
        self._size = 0
        self._full_told = False
        try:
            self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
            if path.is_file():
                path.chmod(0o600)  # it may have existed
        except OSError as error:
            raise UserError(f"cannot write {path}: {error.strerror}") from error
        self.write([])

    def write(self, batch: Sequence[Event]) -> None:
        self._unwritten += encode(self._fit(batch))
        try:
            while self._unwritten:
                written = os.write(self._descriptor, self._unwritten)
                self._size += written
                del self._unwritten[:written]
            self.error = None
        except OSError as error:
            self.error = error.strerror

    def is_on_disk(self) -> bool:
        """Wait until everything written would survive a power cut."""
        try:
            os.fsync(self._descriptor)
        except OSError:
            return False
        return not self._unwritten

    def close(self) -> None:
        os.close(self._descriptor)

    def _fit(self, batch: Sequence[Event]) -> Iterator[Event]:
        events = iter(batch) if self._with_content else map(without_content, batch)
        if self._size < MAX_BYTES_WITH_OUTPUT and not self.error:
            self._full_told = False
            yield from events
            return
        for event in events:
            if not self._full_told:
                self._full_told = True
                yield Output(event.at, "notice", "The journal is full: output is left out from here on.")
            if not (isinstance(event, Output) and event.kind in ("stdout", "stderr")):
                yield without_output(event)


def without_output(event: Event) -> Event:
    """The event without the text that a run produces in bulk. Every figure stays."""
    match event:
        case events.Output() | events.ToolResult():
            return replace(event, text="")
        case events.Edit():
            return replace(event, changes=())
    return event


def without_content(event: Event) -> Event:
    """The event as it may be shared: no prompt, command, output or file content."""
    match event:
        case events.Prompt():
            return replace(event, text="")
        case events.ToolCall() if not names_a_file(event):
            return replace(event, target="")
        case events.RunStarted():
            return replace(event, command=(), task="")
        case events.VersionKept():
            return replace(event, discarded=b"")
    return without_output(event)
