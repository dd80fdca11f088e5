"""Decode what DeepSeek Harness prints under its headless, sdk and acp profiles."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Raw, Struct

from flipwatch.agents.dsh.rows import Block, Reason, Row, Tokens, text_of
from flipwatch.agents.dsh.session_log import Thread, Tools
from flipwatch.logs.decoder import Decoder
from flipwatch.logs.transcript import EventBuilder
from flipwatch.model.events import Accuracy, Event, ModelCall, ModelDescribed, SessionStarted
from flipwatch.model.usage import Count, Usage


class _Update(Struct, rename="camel", gc=False):
    session_update: str = ""
    content: list[Block] | Block | None = None
    tool_call_id: str = ""
    title: str = ""
    status: str = ""
    raw_input: Raw = Raw(b"{}")
    used: Count = 0
    size: Count = 0


class _Params(Struct, rename="camel", gc=False):
    session_id: str = ""
    event: Row | None = None
    update: _Update | None = None
    parent_session_id: str = ""
    child_session_id: str = ""


class _Answer(Struct, rename="camel", gc=False):
    stop_reason: str = ""


class _Line(Struct, rename="camel", gc=False):
    type: str = ""
    session_id: str = ""
    cwd: str = ""
    phase: str = ""
    turn: int = 0
    step: int = 0
    usage: Tokens | None = None
    reason: Reason | None = None
    text: str = ""
    call_id: str = ""
    tool: str = ""
    input: Raw = Raw(b"{}")
    status: str = ""
    result: str | _Answer | None = None
    params: _Params | None = None


class Stream(Decoder[_Line]):
    rows = msgspec.json.Decoder(_Line)
    row_types = frozenset({"session", "status", "tool_call", "tool_result"})

    def __init__(self) -> None:
        self._headless = _Headless("unknown")
        self._threads: dict[str, Thread] = {}
        self._acp: dict[str, _Acp] = {}
        self._entered = ("", "")

    def decode(self, row: _Line) -> Iterable[Event]:
        if params := row.params:
            if child := params.child_session_id:
                parent = self._thread(params.parent_session_id)
                self._threads.setdefault(child, Thread(child, parent.session))
            if params.event:
                return self._sdk_event(self._thread(params.session_id), params.event)
            return self._acp_update(params.session_id, params.update) if params.update else ()
        if isinstance(row.result, _Answer) and row.result.stop_reason:
            return [event for session in self._acp.values() for event in session.answered()]
        if row.type == "session":
            self._headless = _Headless(row.session_id)
            return self._enter(row.session_id, row.cwd)
        return self._headless.decode(row)

    def _enter(self, session: str, cwd: str = "") -> Iterable[Event]:
        entered, self._entered = self._entered, (session, cwd)
        return () if entered == self._entered else (SessionStarted(self.at, session, "dsh", cwd),)

    def _thread(self, id: str) -> Thread:
        return self._threads.get(id) or self._threads.setdefault(id, Thread(id))

    def _sdk_event(self, thread: Thread, event: Row) -> Iterator[Event]:
        self.at = event.time / 1000 or self.at
        events = list(thread.decode(event, self.at))
        if thread.id == thread.session:
            yield from self._enter(thread.id, thread.tools.folder)
        yield from events

    def _acp_update(self, id: str, update: _Update) -> Iterator[Event]:
        yield from self._enter(id)
        yield from (self._acp.get(id) or self._acp.setdefault(id, _Acp(id))).decode(update)


class _Headless(EventBuilder):
    """It has no times, and leaves out the usage of subagents, compactions and steps that were retried."""

    def __init__(self, session: str) -> None:
        self.session, self._step = session, session
        self._tools = Tools()
        self._context = 0
        self._accuracy: Accuracy = "exact"
        self._reply_is_unpaid = False

    def decode(self, row: _Line) -> Iterator[Event]:
        self._reply_is_unpaid |= row.type in ("text", "thinking", "tool_call")
        if row.type in ("text", "thinking"):
            yield self.output("reply" if row.type == "text" else "thinking", row.text)
        elif row.type == "tool_call":
            yield (call := self._tools.start(0, row.call_id, row.tool, row.input))
            if call.kind == "delegate":
                self._accuracy = "lower-bound"
        elif row.type == "tool_result":
            text = row.result if isinstance(row.result, str) else ""
            failed, edit_id = row.status != "completed", f"{self._step}:{row.call_id}"
            yield from self._tools.finish(0, row.call_id, text, failed, b"{}", edit_id)
        elif row.phase == "turn_start":
            yield from self.phase("running")
        elif row.phase == "step_start":
            self._step = f"{self.session}:{row.turn}:{row.step}"
        elif row.phase == "step_end":
            yield from self._step_end(row)
        elif row.phase == "turn_end" or row.type == "final":
            yield from self._turn_end(row)

    def _step_end(self, row: _Line) -> Iterator[Event]:
        if not (row.usage and (usage := row.usage.classes())):
            self._accuracy = "lower-bound"
            return
        if usage.context < self._context:
            self._accuracy = "lower-bound"
            yield from self.compaction()
        self._context, self._reply_is_unpaid = usage.context, False
        id = f"{self.session}:{row.turn}:{row.step}:0"
        yield ModelCall(0, id, self.session, "", usage, accuracy=self._accuracy)

    def _turn_end(self, row: _Line) -> Iterator[Event]:
        if self._reply_is_unpaid:  # no later call will say that one is missing
            self._reply_is_unpaid = False
            yield ModelCall(0, f"{self._step}:0", self.session, "", Usage(), accuracy="lower-bound")
        if row.reason and row.reason.error:
            yield self.output("notice", row.reason.notice)
        if row.phase:
            yield from self.phase("waiting")


class _Acp(EventBuilder):
    """It gives only the context's size after each call. What was there before is taken as cached."""

    def __init__(self, session: str) -> None:
        self.session = session
        self._tools = Tools()
        self._calls = self._used = self._window = 0
        self._working = False

    def answered(self) -> Iterable[Event]:
        was_working, self._working = self._working, False
        return self.phase("waiting") if was_working else ()

    def decode(self, update: _Update) -> Iterator[Event]:
        kind, id, step = update.session_update, update.tool_call_id, f"{self.session}:acp:{self._calls}"
        if kind in ("agent_message_chunk", "agent_thought_chunk"):
            text = text_of(update.content)
            yield self.output("reply" if kind == "agent_message_chunk" else "thinking", text)
        elif kind == "tool_call":
            yield self._tools.start(0, id, update.title, update.raw_input)
        elif kind == "tool_call_update" and update.status in ("completed", "failed"):
            text, failed = text_of(update.content), update.status == "failed"
            yield from self._tools.finish(0, id, text, failed, b"{}", f"{step}:{id}")
        elif kind == "usage_update" and update.used != self._used:
            yield from self._estimate(step, update)

    def _estimate(self, id: str, update: _Update) -> Iterator[Event]:
        if not self._working:
            self._working = True
            yield from self.phase("running")
        if update.size != self._window:
            yield ModelDescribed(0, "", window=update.size)
        cached = self._used if self._used < update.used else 0
        self._calls, self._used, self._window = self._calls + 1, update.used, update.size
        yield ModelCall(0, id, self.session, "", Usage(update.used - cached, cached), accuracy="estimated")
