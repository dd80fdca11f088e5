"""The journal's format: a header line, and then one event on each line."""

from collections.abc import Iterable
from pathlib import Path
from typing import get_args

import msgspec
from msgspec.structs import replace

from flipwatch.analysis.contents import names_a_file
from flipwatch.logs.decoder import Decoder
from flipwatch.logs.log import JsonLinesLog, Log
from flipwatch.model import events
from flipwatch.model.errors import UserError
from flipwatch.model.events import AnyEvent, Event

VERSION = 1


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
