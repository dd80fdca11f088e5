"""Decode what aider prints, which it also copies to its chat history, and its analytics log."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from flipwatch.agents.aider.dialogue import USER, VERSION, Dialogue, Reply, as_printed
from flipwatch.agents.stored import first_bytes
from flipwatch.diffs.edits import edit_of
from flipwatch.logs import transcript
from flipwatch.logs.decoder import Decoder
from flipwatch.logs.growing_file import GrowingFile, Line, LineSplitter
from flipwatch.model.events import Accuracy, Event, ModelCall, PhaseChanged, SessionStarted
from flipwatch.model.usage import Count, Usage, logged_dollars

_BYTES_TO_SNIFF = 4096
_EDIT = "Applied edit to "


def _text(line: Line) -> str:
    return bytes(line).decode("utf-8-sig", "replace").rstrip()


def is_chat(path: Path) -> bool:
    """Whether the file is aider's saved output or its history."""
    lines = first_bytes(path, _BYTES_TO_SNIFF).splitlines()
    return any(VERSION.match(_text(line).removeprefix("> ")) for line in lines)


class Chat(Decoder[str]):
    """Saved output or a history, on its own: rounded counts, and edits without their text."""

    def __init__(self) -> None:
        self._launches = self._events = 0
        self._dialogue = Dialogue()

    def decode_lines(self, lines: Iterable[Line]) -> Iterator[Event]:
        for line in lines:
            yield from self.decode(_text(line))

    def decode(self, row: str) -> Iterator[Event]:
        notice = row.removeprefix("> ")
        self._events += 1
        self._launches += bool(is_start := VERSION.match(notice))
        session = f"aider-{self._launches}"
        if is_start:
            yield SessionStarted(self.at, session, "aider")
        if reply := self._dialogue.read(row):
            usage = reply.split(reply.sent, reply.received)
            id = str(reply.line_number)
            yield ModelCall(
                self.at, id, session, reply.model, usage, accuracy="estimated", dollars=reply.dollars
            )
        elif notice.startswith(_EDIT):
            yield edit_of(self.at, str(self._events), notice.removeprefix(_EDIT), ())
        if row.startswith(USER):
            yield transcript.prompt(self.at, row.removeprefix(USER))
        elif row:
            yield self.output("stdout", row)


class History:
    """Supplies what the analytics log lacks. aider writes a reply's line here first."""

    def __init__(self, path: Path) -> None:
        self._file, self._lines = GrowingFile(path), LineSplitter()
        self._replies: dict[tuple[int, int], dict[int, Reply]] = {}
        self._dialogue = Dialogue()

    def take(self, sent: int, received: int) -> Reply | None:
        """The next reply with those counts in the latest chat that has one: earlier runs share the file."""
        with suppress(OSError):
            for chunk in self._file.read():
                for line in self._lines.feed(chunk):
                    if reply := self._dialogue.read(_text(line)):
                        self._replies.setdefault((reply.sent, reply.received), {})[reply.line_number] = reply
        if not (replies := self._replies.get((as_printed(sent), as_printed(received)))):
            return None
        latest_chat = next(reversed(replies.values())).chat
        return replies.pop(next(number for number, reply in replies.items() if reply.chat is latest_chat))


class _Properties(Struct, gc=False):
    main_model: str | None = None
    prompt_tokens: Count = 0
    completion_tokens: Count = 0
    cost: object = None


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
            usage, accuracy = reply.split(sent, received), "exact" if reply.is_exact else accuracy
            if model == "None" or model.endswith("/REDACTED"):  # models that aider does not list
                model = reply.model
        id = f"{self.session}:{self._calls}"
        return ModelCall(
            self.at,
            id,
            self.session,
            model,
            usage,
            accuracy=accuracy,
            dollars=logged_dollars(counts.cost) or None,
        )
