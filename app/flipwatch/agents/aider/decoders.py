"""Decode what aider prints, which it also copies to its chat history, and its analytics log."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct, field

from flipwatch.agents.stored import first_bytes
from flipwatch.diffs.edits import edit_of
from flipwatch.logs import transcript
from flipwatch.logs.decoder import Decoder
from flipwatch.logs.growing_file import GrowingFile, Line, LineSplitter
from flipwatch.model.events import Accuracy, Event, ModelCall, PhaseChanged, SessionStarted
from flipwatch.model.usage import Count, Usage

_NUMBER = r"(\d{1,9}(?:\.\d)?k?)"
_TOKENS = re.compile(
    rf"Tokens: {_NUMBER} sent(?:, {_NUMBER} cache write)?(?:, {_NUMBER} cache hit)?, {_NUMBER} received"
)
_MODEL = re.compile(r"(?:Main model|Model): (\S+) with ")
_VERSION = re.compile(r"Aider v\d")
_ROUNDED_FROM = 1000
_BYTES_TO_SNIFF = 4096
_EDIT = "Applied edit to "
_NEW_CHAT = "# aider chat started at "
_USER = "#### "


class Report(NamedTuple):
    """One `Tokens:` line. Counts of 1,000 and more are rounded."""

    sent: int
    cache_write: int
    cache_hit: int
    received: int

    @classmethod
    def parse(cls, notice: str) -> "Report | None":
        match = _TOKENS.match(notice)
        return cls(*[_number(text) for text in match.groups("0")]) if match else None

    def split(self, sent: int, received: int) -> Usage:
        read = min(self.cache_hit, sent)
        write = min(self.cache_write, sent - read)
        return Usage(sent - read - write, read, write, received)


class Reply(NamedTuple):
    report: Report
    model: str
    is_exact: bool
    """Not so if it was streamed, which aider only estimates, or if the cache's share is rounded."""


def _number(text: str) -> int:
    return round(float(text[:-1]) * 1000) if text.endswith("k") else round(float(text))


def _as_printed(count: int) -> int:
    if count < _ROUNDED_FROM:
        return count
    return _number(f"{count / 1000:.1f}k" if count < 10_000 else f"{round(count / 1000)}k")


def _text(line: Line) -> str:
    return bytes(line).decode("utf-8-sig", "replace").rstrip()


def is_chat(path: Path) -> bool:
    """Whether the file is aider's saved output or its history."""
    lines = first_bytes(path, _BYTES_TO_SNIFF).splitlines()
    return any(_VERSION.match(_text(line).removeprefix("> ")) for line in lines)


class Chat(Decoder[str]):
    """Saved output or a history, on its own: rounded counts, and edits without their text."""

    def __init__(self) -> None:
        self._launches = self._events = 0
        self._model = ""

    def decode_lines(self, lines: Iterable[Line]) -> Iterator[Event]:
        for line in lines:
            yield from self.decode(_text(line))

    def decode(self, row: str) -> Iterator[Event]:
        notice = row.removeprefix("> ")
        self._events += 1
        self._launches += bool(is_start := _VERSION.match(notice))
        session = f"aider-{self._launches}"
        if is_start:
            yield SessionStarted(self.at, session, "aider")
        elif model := _MODEL.match(notice):
            self._model = model[1]
        elif report := Report.parse(notice):
            usage = report.split(report.sent, report.received)
            yield ModelCall(self.at, str(self._events), session, self._model, usage, accuracy="estimated")
        elif notice.startswith(_EDIT):
            yield edit_of(self.at, str(self._events), notice.removeprefix(_EDIT), ())
        if row.startswith(_USER):
            yield transcript.prompt(self.at, row.removeprefix(_USER))
        elif row:
            yield self.output("stdout", row)


class History:
    """Supplies what the analytics log lacks. aider writes a reply's line here first."""

    def __init__(self, path: Path) -> None:
        self._file, self._lines = GrowingFile(path), LineSplitter()
        self._replies: dict[tuple[int, int], list[Reply]] = {}
        self._model = ""
        self._streams = True

    def take(self, sent: int, received: int) -> Reply | None:
        """The latest reply with those counts: earlier runs share the file."""
        with suppress(OSError):
            for chunk in self._file.read():
                for line in self._lines.feed(chunk):
                    self._note(_text(line))
        replies = self._replies.get((_as_printed(sent), _as_printed(received)))
        return replies.pop() if replies else None

    def _note(self, line: str) -> None:
        notice = line[2:] if line.startswith("> ") else ""
        if line.startswith(_NEW_CHAT):
            self._model, self._streams = "", True
        elif model := _MODEL.match(notice):
            self._model = model[1]
        elif report := Report.parse(notice):
            is_rounded = max(report.cache_hit, report.cache_write) >= _ROUNDED_FROM
            reply = Reply(report, self._model, not (self._streams or is_rounded))
            self._replies.setdefault((report.sent, report.received), []).append(reply)
        elif not self._model and "--no-stream" in notice.split():  # it opens with the command line
            self._streams = False


class _Properties(Struct, gc=False):
    main_model: str | None = None
    prompt_tokens: Count = 0
    completion_tokens: Count = 0


class _Row(Struct, gc=False):
    event: str = ""
    time: Annotated[float, Meta(ge=0, le=2**33)] = 0.0
    properties: _Properties = field(default_factory=_Properties)


class Analytics(Decoder[_Row]):
    """The analytics log has each call's unrounded counts, but not the cache's share."""

    rows = msgspec.json.Decoder(_Row)
    row_types = frozenset({"None"})  # no row has a `type`, so any that does not parse is damaged

    def __init__(self, name: str, history: Path | None) -> None:
        self._name, self._history = name, History(history) if history else None
        self._launches = self._calls = 0

    def decode(self, row: _Row) -> Iterator[Event]:
        self.at = row.time or self.at
        if row.event == "launched":
            self.session = ""
        elif row.event in ("message_send_starting", "message_send"):
            if not self.session:
                self._launches += 1
                self.session = self._name if self._launches == 1 else f"{self._name}-{self._launches}"
                yield SessionStarted(self.at, self.session, "aider")
            if row.event == "message_send":
                yield self._call(row.properties)
            yield PhaseChanged(self.at, "waiting" if row.event == "message_send" else "running")

    def _call(self, counts: _Properties) -> ModelCall:
        self._calls += 1
        sent, received = counts.prompt_tokens, counts.completion_tokens
        usage, model = Usage(sent, output=received), counts.main_model or ""
        accuracy: Accuracy = "estimated"
        if self._history and (reply := self._history.take(sent, received)):
            usage, accuracy = reply.report.split(sent, received), "exact" if reply.is_exact else accuracy
            if model == "None" or model.endswith("/REDACTED"):  # models that aider does not list
                model = reply.model
        id = f"{self.session}:{self._calls}"
        return ModelCall(self.at, id, self.session, model, usage, accuracy=accuracy)
