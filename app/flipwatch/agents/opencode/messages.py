"""Read OpenCode 2's messages. Each is one row that holds its parts, which are decoded like OpenCode 1's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec import Raw, Struct, field

from flipwatch.agents.opencode.database import parse
from flipwatch.agents.opencode.thread import Failure, Message, Part, Span, Thread, Tokens, ToolState
from flipwatch.logs.decoder import MALFORMED
from flipwatch.model.events import Damage, Event
from flipwatch.model.usage import Count

if TYPE_CHECKING:
    from sqlite3 import Connection

# The messages that a fork copies keep their times, which are before the fork's.
_OWN_IDS = """
    SELECT id FROM session_message
    WHERE session_id = :session AND time_created / 1000.0 >= :created {} ORDER BY seq
"""
_NOT_FROM_VERSION_1 = """
    AND id NOT IN (SELECT id FROM message WHERE session_id = :session)
    AND time_created NOT IN (SELECT time_created FROM message WHERE session_id = :session)
"""
_ROW = """
    SELECT type, coalesce(CAST(time_created AS REAL), 0) / 1000, coalesce(CAST(data AS BLOB), x'')
    FROM session_message WHERE id = ?
"""


class _Times(Struct, frozen=True, gc=False):
    created: Count = 0
    streamed: Count | None = None
    completed: Count | None = None


class _Model(Struct, frozen=True, gc=False):
    id: str = ""
    provider: str = field(default="", name="providerID")


class _Text(Struct, gc=False):
    text: str = ""


class _ToolState(Struct, gc=False):
    status: str = ""
    input: Raw = Raw(b"{}")
    content: list[_Text] = []
    error: Failure | None = None
    metadata: Raw = Raw(b"{}")


class _Content(Struct, gc=False):
    type: str = ""
    text: str = ""
    name: str = ""
    state: _ToolState | None = None
    time: _Times = _Times()

    def as_part(self) -> Part:
        if self.type != "tool" or not (state := self.state):
            return Part(self.type, text=self.text)
        status = "pending" if state.status == "streaming" else state.status
        output, error = (
            "\n".join([each.text for each in state.content]),
            state.error.message if state.error else "",
        )
        span = Span(self.time.created, self.time.completed)
        return Part(
            tool=self.name, state=ToolState(status, state.input, output, error, "", state.metadata, span)
        )


class _Message(Struct, gc=False):
    text: str = ""
    model: _Model | None = None
    content: list[_Content] = []
    status: str = ""
    finish: str | None = None
    cost: object = None
    tokens: Tokens | None = None
    error: Failure | None = None
    time: _Times = _Times()


class WholeMessages:
    """Of one session. A row is updated in place until its reply and its tools have ended."""

    def __init__(self, thread: Thread, created: float) -> None:
        self._thread, self._created = thread, created
        self._model = _Model()
        self._done: set[str] = set()
        self._told: set[tuple[str, str]] = set()

    def read(self, database: Connection, session: str, has_version_1: bool, final: bool) -> Iterator[Event]:
        """Messages that an upgrade copied are left out, as they are read from version 1's tables."""
        query = _OWN_IDS.format(_NOT_FROM_VERSION_1 if has_version_1 else "")
        for (id,) in database.execute(query, {"session": session, "created": self._created}).fetchall():
            if id not in self._done and (row := database.execute(_ROW, (id,)).fetchone()):
                type, at, data = row
                yield from self._decode(id, type, at, data, final)

    def _decode(self, id: str, type: str, at: float, data: bytes, final: bool) -> Iterator[Event]:
        if type not in ("user", "assistant", "compaction", "idle"):
            self._done.add(id)
            return
        try:
            if not (message := parse(data, _Message)):
                raise ValueError("not a message")
            yield from self._events(id, type, at, message, final)
        except MALFORMED:
            self._done.add(id)
            yield Damage(at)

    def _events(self, id: str, type: str, at: float, message: _Message, final: bool) -> Iterator[Event]:
        self._model = message.model or self._model
        summary = Raw(b"true") if type == "compaction" else Raw()
        about = Message(type, self._model.id, self._model.provider, summary, message.error)
        end = (message.time.completed or 0) / 1000 or at
        for name, part in _parts(type, message, final):
            if (key := (f"{id}:{name}", part.state.status if part.state else "")) not in self._told:
                self._told.add(key)
                yield from self._thread.decode(end if part.type == "step-finish" else at, key[0], part, about)
        if type == "idle":
            self._thread.at = at
            yield from self._thread.enter("waiting")
        if message.time.completed or type in ("user", "idle") or message.status in ("completed", "failed"):
            self._done.add(id)
            if message.error and type != "idle":
                yield from self._thread.fail(end, message.error)


def _parts(type: str, message: _Message, final: bool) -> Iterator[tuple[object, Part]]:
    """Those that are ready, each with a name of its own."""
    if type == "user":
        yield "text", Part("text", text=message.text)
    elif type == "assistant":
        yield "start", Part("step-start")
    is_whole = final or message.time.streamed or message.time.completed
    for number, content in enumerate(message.content, 1):
        if is_whole or content.state or number < len(message.content):
            yield number, content.as_part()
    if message.tokens or message.status == "completed":
        yield (
            "finish",
            Part("step-finish", reason=message.finish or "unknown", tokens=message.tokens, cost=message.cost),
        )
