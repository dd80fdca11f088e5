"""Split bytes into lines, and recover the JSON records in a line that is damaged."""

import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from flipwatch.model.errors import UserError

MAX_LINE_BYTES = 64 << 20
_MAX_FALSE_STARTS = 200
_RECORD_START = re.compile(r'\{\s*"')
_INSIDE_A_RECORD = (",", "}", "]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)

Line = bytes | memoryview


class LineSplitter:
    """Gives the same lines however the bytes are chunked. One over the limit comes out damaged."""

    def __init__(self) -> None:
        self.overflowed = False
        self._pending: list[bytes] = []
        self._pending_bytes = 0

    def feed(self, chunk: bytes) -> Iterator[Line]:
        view, start = memoryview(chunk), 0
        while (end := chunk.find(b"\n", start)) >= 0:
            if self._pending:
                self._hold(chunk[start:end])
                yield self.take_rest()
            else:
                yield view[start:end]
            start = end + 1
        if start < len(chunk):
            self._hold(chunk[start:])

    def take_rest(self) -> bytes:
        """The last line, which no newline has ended."""
        line = b"".join(self._pending)
        self._pending, self._pending_bytes = [], 0
        return line

    def _hold(self, part: bytes) -> None:
        self._pending.append(part)
        self._pending_bytes += len(part)
        if self._pending_bytes > MAX_LINE_BYTES:
            self._pending, self.overflowed = [b"\0"], True

    def refuse_overflow(self, path: Path) -> None:
        if self.overflowed:
            raise UserError(f"cannot read {path}: a line is longer than {MAX_LINE_BYTES >> 20} MiB")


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


def type_of(line: Line) -> object:
    """The `type` field of a JSON object. Raises ValueError or RecursionError for anything else."""
    return msgspec.json.decode(line, type=_Typed).type
