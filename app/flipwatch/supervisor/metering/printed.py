"""Sort what a process prints into JSON rows and text, keeping up with any rate."""

import re
from collections.abc import Iterator
from typing import Literal

from flipwatch.model.events import Estimate, Output
from flipwatch.pricing.tokens import count_tokens

MAX_ROW_BYTES = 16 << 20
"""A longer line is text, whatever it starts with."""
SHOWN_BYTES_PER_SECOND = 64_000
_MAX_PARTIAL_TEXT_BYTES = 1 << 16
_PARTIAL_LINE_SECONDS = 0.5
_SAMPLE_BYTES, _SAMPLES = 4096, 8

_ROW = re.compile(rb'^(?:[ \t]*|([^\n{]*+)(?=[^\n]*"usage"))(\{[^\n]*)\n?', re.MULTILINE)
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


def split_rows(printed: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Pairs of some text and the row after it. Only a usage line may have other text before it."""
    start = 0
    if b'"usage"' in printed:
        printed = _COLOUR.sub(b"", printed)
    for match in _ROW.finditer(printed) if b"{" in printed else ():
        yield printed[start : match.start()] + (match[1] + b"\n" if match[1] else b""), match[2]
        start = match.end()
    yield printed[start:], b""


class WholeLines:
    """Holds back an unfinished line: until it ends if it may be JSON, and otherwise only briefly."""

    def __init__(self) -> None:
        self._partial = bytearray()
        self._partial_since = 0.0

    def feed(self, data: bytes, now: float, final: bool) -> bytes:
        lines, newline, rest = data.rpartition(b"\n")
        whole = b""
        if newline:
            whole, self._partial = bytes(self._partial) + lines + newline, bytearray()
        if not self._partial:
            self._partial_since = now
        self._partial += rest
        if self._partial and (final or self._is_overdue(now)):
            whole, self._partial = whole + self._partial, bytearray()
        return whole

    def _is_overdue(self, now: float) -> bool:
        if self._partial.startswith(b"{"):
            return len(self._partial) > MAX_ROW_BYTES
        return (
            len(self._partial) > _MAX_PARTIAL_TEXT_BYTES or now - self._partial_since > _PARTIAL_LINE_SECONDS
        )


class ShownText:
    """Passes text to the transcript at a bounded rate, and marks what it leaves out."""

    def __init__(self, kind: Literal["stdout", "stderr"]) -> None:
        self._kind: Literal["stdout", "stderr"] = kind
        self._second = self._shown = self._left_out = 0

    def events(self, text: bytes, now: float, final: bool) -> Iterator[Output]:
        if int(now) != self._second:
            self._second, self._shown = int(now), 0
        room = max(0, SHOWN_BYTES_PER_SECOND - self._shown)
        shown = text if len(text) <= room else text[: text.rfind(b"\n", 0, room) + 1 or room]
        if self._left_out and (not self._shown or final):
            yield Output(now, "notice", f"{self._left_out:,} bytes of {self._kind} are left out here.")
            self._left_out = 0
        self._shown += len(text)
        self._left_out += len(text) - len(shown)
        if shown.strip():
            yield Output(now, self._kind, shown.decode(errors="replace").removesuffix("\n"), len(shown))
        if final and self._left_out:
            yield from self.events(b"", now, final)


def estimate_tokens(text: bytes) -> int:
    """Counted in full, except that a flood is judged from evenly spread samples."""
    sample = text
    if len(text) > _SAMPLES * _SAMPLE_BYTES:
        starts = range(0, len(text), len(text) // _SAMPLES)
        sample = b"".join(text[start : start + _SAMPLE_BYTES] for start in starts)
    return round(count_tokens(sample.decode(errors="replace")) * len(text) / len(sample)) if text else 0


class OutputEstimate:
    """The tokens in all the text that a run has printed."""

    def __init__(self) -> None:
        self._uncounted = bytearray()
        self._tokens = self._told = 0
        self._told_at = 0.0

    def hold(self, text: bytes) -> None:
        """Counting loads a large vocabulary, so it waits until an estimate is needed."""
        if len(self._uncounted) < MAX_ROW_BYTES * 4:
            self._uncounted += text

    def events(self, now: float, final: bool) -> Iterator[Estimate]:
        self._tokens += estimate_tokens(bytes(self._uncounted))
        self._uncounted.clear()
        if self._tokens > self._told and (
            final or self._tokens > self._told * 1.01 or now > self._told_at + 1
        ):
            self._told, self._told_at = self._tokens, now
            yield Estimate(now, self._tokens)
