"""Sort what a launched command prints into JSON rows and text, keeping up with any rate."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from flipwatch.agents.generic import UsageLines
from flipwatch.agents.launcher import Launcher
from flipwatch.agents.launchers import AGENTS, GENERIC
from flipwatch.logs.decoder import MALFORMED, Decoder
from flipwatch.model.errors import UserError
from flipwatch.model.events import Damage, Estimate, Event, Output, SessionStarted, Trouble
from flipwatch.pricing.tokens import count_tokens
from flipwatch.processes.pipe import Pipe

Printed = tuple[Launcher, Event]
"""An event, with the agent in whose stream it stood; GENERIC for all other output."""
MAX_ROW_BYTES = 16 << 20
"""A longer line is text, whatever it starts with."""
SHOWN_BYTES_PER_SECOND = 64_000
_MAX_PARTIAL_TEXT_BYTES = 1 << 16
_PARTIAL_LINE_SECONDS = 0.5
_SAMPLE_BYTES, _SAMPLES = 4096, 8

_ROW = re.compile(rb'^(?:[ \t]*|([^\n{]*+)(?=[^\n]*"usage))(\{[^\n]*)\n?', re.MULTILINE)
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")


class OutputReader:
    """Gives rows to the decoder of whichever agent printed them, and the rest to the transcript."""

    def __init__(self, pipes: Sequence[Pipe], agent: Launcher, name: str) -> None:
        stdout, stderr = pipes
        self.text = b""
        """What was printed as text in the latest read."""
        self.printed_to_stdout = False
        self.shows_stdout = True
        self._stdout, self._stdout_lines, self._shown_stdout = stdout, WholeLines(), ShownText("stdout")
        self._stderr, self._stderr_lines, self._shown_stderr = stderr, WholeLines(), ShownText("stderr")
        self._launched = agent
        self._usage_lines = UsageLines(name)
        self._stream = None if agent is GENERIC else (agent, agent.format.stream_decoder())

    def read(self, now: float, final: bool) -> list[Printed]:
        rows, stdout = self._take_rows(self._stdout_lines.feed(self._stdout.take(), now, final), now)
        stderr = self._stderr_lines.feed(self._stderr.take(), now, final)
        self.text = stdout + stderr
        self.printed_to_stdout |= bool(stdout.strip())
        shown = [
            *self._shown_stdout.events(stdout if self.shows_stdout else b"", now, final),
            *self._shown_stderr.events(stderr, now, final),
        ]
        return [*rows, *((GENERIC, output) for output in shown)]

    def _take_rows(self, stdout: bytes, now: float) -> tuple[list[Printed], bytes]:
        """Also returns what is left as text."""
        printed: list[Printed] = []
        texts = []
        for text, row in split_rows(stdout):
            texts.append(text)
            if (events := self._decode(row, now)) is not None:
                printed += events
            elif row:
                texts.append(row + b"\n")
        return printed, b"".join(texts)

    def _decode(self, row: bytes, now: float) -> list[Printed] | None:
        """None for a row that is merely text."""
        if b'"type"' in row:
            if self._launched is GENERIC:
                self._notice_new_stream(row)
            if self._stream:
                return [(self._stream[0], event) for event in _events(self._stream[1], row, now)]
        events = _events(self._usage_lines, row, now) if b'"usage' in row else ()
        return [(self._launched, event) for event in events] or None

    def _notice_new_stream(self, row: bytes) -> None:
        """A script may pass on the streams of the agents that it starts. Each opens by naming its session."""
        with suppress(*MALFORMED):
            fields = msgspec.json.decode(row, type=dict)
            agent = next((agent for agent in AGENTS if agent.format.kind_of(fields)), None)
            if not agent or (self._stream and self._stream[0] is agent):
                return
            if any(
                isinstance(event, SessionStarted) for event in _events(agent.format.stream_decoder(), row, 0)
            ):
                self._stream = agent, agent.format.stream_decoder()


def _events(decoder: Decoder[Any], row: bytes, now: float) -> Iterator[Event]:
    try:
        events = (event for event in decoder.decode_lines([row]) if not isinstance(event, Damage))
        yield from (replace(event, at=now) for event in events)
    except UserError as error:
        yield Trouble(now, f"Cannot read the agent's output: {error}")


def split_rows(printed: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Pairs of some text and the row after it. Only a usage line may have other text before it."""
    start = 0
    if b'"usage' in printed:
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
        is_stale = now - self._partial_since > _PARTIAL_LINE_SECONDS
        return is_stale or len(self._partial) > _MAX_PARTIAL_TEXT_BYTES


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
        is_due = final or self._tokens > self._told * 1.01 or now > self._told_at + 1
        if self._tokens > self._told and is_due:
            self._told, self._told_at = self._tokens, now
            yield Estimate(now, self._tokens)
