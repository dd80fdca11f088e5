"""The seam between an agent's rows and our events."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import msgspec

from flipwatch.logs.records import Line, recover, type_of
from flipwatch.logs.transcript import EventBuilder
from flipwatch.model.errors import UserError
from flipwatch.model.events import Damage, Event

RowT = TypeVar("RowT")
Shape = TypeVar("Shape", bound=msgspec.Struct)

MALFORMED = (ValueError, RecursionError, OverflowError)
"""What parsing raises for bad input; msgspec's errors are ValueErrors."""


class Decoder(EventBuilder, ABC, Generic[RowT]):
    """Turns the rows of one file or stream into events. It keeps whatever state that needs."""

    rows: ClassVar[msgspec.json.Decoder[Any]]
    """Parses a line into `RowT`, which should name only the fields that are used."""
    row_types: ClassVar[frozenset[str]] = frozenset()
    """Rows of these types are damaged if they do not parse; others are merely unknown."""

    @abstractmethod
    def decode(self, row: RowT) -> Iterable[Event]:
        """Raise UserError for a format version that is not known."""

    def companions(self) -> Iterable[Path]:
        """Other files of the same session that exist by now, such as its subagents' logs."""
        return ()

    def for_companion(self, path: Path) -> "Decoder[Any]":
        raise NotImplementedError

    def decode_lines(self, lines: Iterable[Line]) -> Iterator[Event]:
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
            return str(type_of(record)) in self.row_types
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
