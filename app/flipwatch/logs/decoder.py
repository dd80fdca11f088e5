"""The base of every agent's decoder, which also recovers the JSON records in a damaged line."""

import codecs
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import msgspec

from flipwatch.logs.estimator import Estimator
from flipwatch.logs.growing_file import Line
from flipwatch.logs.transcript import EventBuilder
from flipwatch.model.errors import UserError
from flipwatch.model.events import Damage, Event

RowT = TypeVar("RowT")
Shape = TypeVar("Shape", bound=msgspec.Struct)

MALFORMED = (ValueError, RecursionError, OverflowError)
"""What parsing raises for bad input; msgspec's errors are ValueErrors."""
_MAX_FALSE_STARTS = 200
_RECORD_START = re.compile(r'\{\s*"')
_INSIDE_A_RECORD = (",", "}", "]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


class Decoder(EventBuilder, ABC, Generic[RowT]):
    """Turns the rows of one file or stream into events. It keeps whatever state that needs."""

    rows: ClassVar[msgspec.json.Decoder[Any]]
    """Parses a line into `RowT`, which should name only the fields that are used."""
    row_types: ClassVar[frozenset[str]] = frozenset()
    """Rows of these types are damaged if they do not parse; others are merely unknown."""
    times_calls_at_end: ClassVar[bool] = False
    """A call's time is that of a row after its reply. Otherwise it is the time of the reply's first row."""

    @abstractmethod
    def decode(self, row: RowT) -> Iterable[Event]:
        """Raise UserError for a format version that is not known."""

    def companions(self, log: Path) -> Iterable[Path]:
        """The files by now that belong to one of the main thread's logs, such as those of its subagents."""
        return ()

    def for_companion(self, path: Path) -> "Decoder[Any]":
        raise NotImplementedError

    def decode_lines(self, lines: Iterable[Line]) -> Iterator[Event]:
        return self._estimator.fill(self.logged_events(lines))

    @cached_property
    def _estimator(self) -> Estimator:
        return Estimator(self.times_calls_at_end)

    def logged_events(self, lines: Iterable[Line]) -> Iterator[Event]:
        parse, decode = self.rows.decode, self.decode
        for line in lines:
            try:
                yield from decode(parse(line))
            except MALFORMED:
                yield from self._salvage(line)

    def _salvage(self, line: Line) -> Iterator[Event]:
        records, damaged = recover(line)
        for record in records:
            try:
                yield from self.decode(self.rows.decode(record))
            except MALFORMED:
                damaged = damaged or self._should_parse(record)
        if damaged:
            yield Damage(self.at)

    def _should_parse(self, record: bytes) -> bool:
        try:
            return str(msgspec.json.decode(record, type=_Typed).type) in self.row_types
        except MALFORMED:
            return True


def parser_with_defaults(shape: type[Shape]) -> Callable[[msgspec.Raw], Shape]:
    """For a tool's input, which has another shape if the tool is a plugin's or the model made a mistake."""
    decode = msgspec.json.Decoder(shape).decode

    def parse(raw: msgspec.Raw) -> Shape:
        try:
            return decode(raw)
        except msgspec.ValidationError:
            return shape()

    return parse


def refuse_unknown_format(source: Path | str, agent: str, version: object, known: range) -> None:
    if version not in known:
        raise UserError(
            f"{source} is in {agent}'s session format {version!r:.20}; "
            f"flipwatch reads formats {known[0]} to {known[-1]}"
        )


def recover(line: Line) -> tuple[list[bytes], bool]:
    """The whole records in a line that a strict parser refused, as valid JSON, and whether it is damaged.

    A byte order mark, a lone surrogate, invalid UTF-8 in a string or a blank line is not damage.
    """
    text = bytes(line).removeprefix(codecs.BOM_UTF8).decode(errors="replace").strip()
    records: list[bytes] = []
    position = false_starts = recovered = 0
    while false_starts < _MAX_FALSE_STARTS and (match := _RECORD_START.search(text, position)):
        try:
            record, end = _LENIENT.raw_decode(text, match.start())
            if text[end : end + 1] not in _INSIDE_A_RECORD:
                records.append(_SURROGATE.sub("\ufffd", json.dumps(record, ensure_ascii=False)).encode())
                recovered += end - match.start()
            position = end
        except (ValueError, RecursionError):
            position, false_starts = match.end(), false_starts + 1
    return records, recovered < len(text) or len(records) > 1


class _Typed(msgspec.Struct):
    type: object = None
