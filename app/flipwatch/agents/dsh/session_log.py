"""Decode DeepSeek Harness's session log. The SDK's stream holds the same rows, and shares `Thread`."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from flipwatch.agents.dsh.folders import LOG_NAME, Subagents, header_in, newest_log
from flipwatch.agents.dsh.rows import Block, Data, Message, Row, Source, StreamEntry, Tokens, text_of
from flipwatch.agents.tools import Call, ToolTable, ToolTracker
from flipwatch.diffs.edits import edit_of
from flipwatch.logs import transcript
from flipwatch.logs.decoder import Decoder, refuse_unknown_format
from flipwatch.logs.transcript import EventBuilder
from flipwatch.model.events import CallKind, Change, Edit, Event, ModelDescribed, SessionStarted, Totals

FORMATS = range(5)
_BAD_EXIT = re.compile(r"\[(?:exit code: [1-9]\d*|killed by signal: \w+)\]$")
_BAD_EXIT_CHARACTERS = 40
_data = msgspec.json.Decoder(Data).decode
_stream = msgspec.json.Decoder(list[StreamEntry]).decode


class _Diff(Struct, rename="camel", gc=False):
    old_text: str | None = None
    new_text: str = ""


class _Outcome(Struct, gc=False):
    path: str = ""
    operation: str = ""
    diffs: list[_Diff] = []


_outcome = msgspec.json.Decoder(_Outcome | None).decode


class Tools(ToolTracker[Raw | bytes]):
    table = ToolTable(
        kinds={
            "edit": ("edit", "write", "str_replace_editor"),
            "shell": ("bash", "pwsh"),
            "read": ("read", "read_image", "grep", "glob"),
            "delegate": ("subagent", "subagent_fork", "workflow", "ralph"),
        },
        target=("file_path", "command", "pattern", "path", "url", "query", "description"),
        path=("file_path", "path"),
        content=("file_text", "content"),
        old=("old_str", "old_string"),
        new=("new_str", "new_string"),
        tolerated={"content": None, "file_text": None, "old_str": None, "new_str": None},
    )

    def describe(self, id: str, name: str, input: Raw) -> Call:
        try:
            if bytes(input).startswith(b'"'):  # as the model wrote it: a string that should hold JSON
                input = Raw(msgspec.json.decode(input, type=str))
            call = super().describe(id, name, input)
        except msgspec.DecodeError:
            call = super().describe(id, name, Raw(b"{}"))
        call.is_write = call.given.content is not None or call.given.file_text is not None
        if name == "str_replace_editor":  # its `command` says what to do with the file
            call.kind = "read" if call.given.command == "view" else "edit"
            call.target = call.given.path or ""
        return call

    def edits(self, at: float, id: str, call: Call, details: Raw | bytes) -> Iterator[Edit]:
        outcome, named = _outcome(details) or _Outcome(), self.table.path(call.given)
        if path := outcome.path or named:
            self.learn_folder(path, named)
            requested = self.requested_changes(call, path)  # always, since the next write may have no diff
            changes = [Change(diff.old_text or "", diff.new_text) for diff in outcome.diffs] or requested
            created = "create" in (outcome.operation, call.given.command)
            yield edit_of(at, id, path, changes, tool=call.id, kind="create" if created else "modify")

    def shell_result(self, text: str, failed: bool, details: Raw | bytes) -> tuple[str, bool]:
        return text, failed or bool(_BAD_EXIT.search(text[-_BAD_EXIT_CHARACTERS:]))


class Thread(EventBuilder):
    """A main session, or with `main` one of that session's subagents."""

    ROW_TYPES = frozenset(
        {"assistant/chunk", "assistant/message", "assistant/attempt", "step/end", "llm/retry", "user/message"}
        | {"tool/call", "tool/code-dispatch-start", "tool/ptc-dispatch-start"}
        | {"tool/result", "tool/code-dispatch", "tool/ptc-dispatch", "compaction/summary", "compaction/end"}
        | {"request/context", "turn/start", "turn/end", "subagent/catalog", "session/end-seed"}
    )

    def __init__(self, id: str, main: str = "") -> None:
        self.id, self.session = id, main or id
        self.tools = Tools()
        self.subagent = f"subagent {id[:8]}" if main else ""
        self._model = ""
        self._turn = self._step = self._attempt = 0
        self._unclaimed: Tokens | None = None
        self._is_unmeasured = False
        self._busy_children: set[str] = set()

    def decode(self, row: Row, at: float) -> Iterator[Event]:
        is_copy = isinstance(row.surface_op, dict)  # pruning appends a copy that replaces a row
        if is_copy or row.type not in self.ROW_TYPES:
            return
        data, self.at = _data(row.data), at
        if data.turn and data.step and (data.turn, data.step) != (self._turn, self._step):
            self._turn, self._step, self._attempt = data.turn, data.step, 0
        match row.type:
            case "assistant/chunk":
                yield from self._chunk(data)
            case "assistant/message":
                yield from self._reply(data)
            case "assistant/attempt" | "step/end":
                yield from self._end_attempt(data)
            case "llm/retry":
                yield from self._end_attempt(data)
                yield self.output("notice", "The model call is being retried.")
            case "user/message":
                yield from self._user_message(data)
            # A dispatch is a call made by a program that the model wrote. `code` is the old name of `ptc`.
            case "tool/call" | "tool/code-dispatch-start" | "tool/ptc-dispatch-start":
                id = data.call_id or data.sub_call_id
                yield self.tools.start(at, id, data.name, data.arguments, self.subagent)
                yield from self._estimate()
            case "tool/result" | "tool/code-dispatch" | "tool/ptc-dispatch":
                yield from self._tool_result(data)
            case "compaction/summary":
                yield from self._call(data.usage, data.model, data.compaction_id or f"compaction:{at}")
                yield from self.compaction()
            case "compaction/end" if data.error:  # a rejected summary is paid for and not logged
                yield Totals(at, self.session, at, {}, complete=False)
            case "request/context":
                self._model, self.provider = data.model, data.provider
                if data.context_window:
                    yield ModelDescribed(at, data.model, window=data.context_window)
            case "turn/start":
                yield from self.phase("running")
            case "turn/end":
                if data.reason and data.reason.error:
                    yield self.output("notice", data.reason.notice)
                if not self._busy_children:  # a child that settles starts the next turn
                    yield from self.phase("waiting")
            case "subagent/catalog" if data.mode == "continuable":
                self._busy_children.add(data.child_id)
            case "session/end-seed":  # a resume
                self._busy_children.clear()

    @property
    def _step_id(self) -> str:
        return f"{self.id}:{self._turn}:{self._step}"

    def _call(self, tokens: Tokens | None, model: str = "", compaction: str = "") -> Iterator[Event]:
        self._unclaimed = None
        if tokens:
            id = f"{self.id}:{compaction}" if compaction else f"{self._step_id}:{self._attempt}"
            kind: CallKind = "compaction" if compaction else "main"
            yield from self.model_call(id, model or self._model, tokens.classes(), kind)

    def _chunk(self, data: Data) -> Iterator[Event]:
        """Formats 0 and 1. The message repeats the usage, unless the attempt fails before there is one."""
        if data.chunk and data.chunk.usage:
            self._unclaimed = data.chunk.usage
            if self._model:  # otherwise only the message names it
                yield from self._call(self._unclaimed)
        elif data.chunk and data.chunk.reason and data.chunk.reason.kind == "error":
            yield from self._end_attempt(data)

    def _end_attempt(self, data: Data) -> Iterator[Event]:
        yield from self._call(_streamed_tokens(data) or self._unclaimed)
        self._attempt += 1

    def _reply(self, data: Data) -> Iterator[Event]:
        message = data.message or Message()
        self._model = (message.source and message.source.model) or self._model
        self.provider = (message.source and message.source.provider) or self.provider
        tokens = data.usage or _streamed_tokens(data) or self._unclaimed
        yield from self._call(tokens)
        self._is_unmeasured = bool(tokens and not tokens.classes() and not data.interrupted)
        for block in message.content:
            if block.text and block.type == "text":
                yield self.output("reply", block.text)
            elif block.text and block.type == "reasoning":
                yield self.output("thinking", block.text)
        yield from self._estimate()

    def _estimate(self) -> Iterable[Event]:
        """Again after each of the reply's tool calls, which have rows of their own."""
        return (
            self.unmeasured_call(f"{self._step_id}:{self._attempt}", self._model)
            if self._is_unmeasured
            else ()
        )

    def _user_message(self, data: Data) -> Iterator[Event]:
        source = data.source or Source()
        if source.kind == "subagent-settled":
            self._busy_children.discard(source.sender_session_id)
        elif source.kind == "user" and not self.subagent and (text := text_of(data.content)).strip():
            yield transcript.prompt(self.at, text)

    def _tool_result(self, data: Data) -> Iterator[Event]:
        message = data.message or Message(data.content, is_error=data.is_error)
        id = message.source.call_id if message.source else data.sub_call_id
        wrapper = message.content[0] if message.content else Block()  # holds the flag before format 4
        text, failed = text_of(message.content), bool(message.is_error or wrapper.is_error)
        return self.tools.finish(self.at, id, text, failed, data.meta, f"{self._step_id}:{id}")


def _streamed_tokens(data: Data) -> Tokens | None:
    chunks = (entry.chunk for entry in reversed(_stream(data.stream)))
    return next((chunk.usage for chunk in chunks if chunk and chunk.usage), None)


class SessionLog(Decoder[Row]):
    """With `main`, the log of one of that session's subagents. Rows before `since` are left out."""

    rows = msgspec.json.Decoder(Row)
    row_types = frozenset({"session", *Thread.ROW_TYPES})

    def __init__(self, path: Path, main: str = "", since: float = 0.0) -> None:
        self._path, self._main, self._since = path.absolute(), main, since
        self._subagents = Subagents(self._path.parent)
        self._thread: Thread | None = None
        self._in_seed = False
        self._seed_length = 0

    def companions(self, log: Path) -> Iterable[Path]:
        folder = self._path.parent
        if not (LOG_NAME.fullmatch(self._path.name) and (header := header_in(folder))):
            return ()
        upgrade = [newest] if (newest := newest_log(folder)) and newest != self._path else []
        return [*upgrade, *self._subagents.logs(header.id)]

    def for_companion(self, path: Path) -> "SessionLog":
        if path.parent == self._path.parent:  # a resume copied the session into a newer format
            return SessionLog(path, since=math.nextafter(self.at, math.inf))
        header = header_in(self._path.parent)
        return SessionLog(path, header.id if header else self._path.parent.name)

    def decode(self, row: Row) -> Iterable[Event]:
        if row.type == "session":
            return self._begin(row)
        if row.type not in self.row_types or self._is_inherited(row):
            return ()
        self.at = row.time / 1000 or self.at
        if self._thread:
            return self._thread.decode(row, self.at)
        return [*self._begin(Row(id=self._path.parent.name, created_at=row.time)), *self.decode(row)]

    def _begin(self, header: Row) -> Iterable[Event]:
        refuse_unknown_format(self._path, "DeepSeek Harness", header.version, FORMATS)
        self.at, self._thread = header.created_at / 1000, Thread(header.id, self._main)
        self._in_seed, self._seed_length = header.is_seeded, header.seed_length
        if header.is_seeded:
            self._since = max(self._since, self.at)  # a fork of a fork also copies its parent's marker
        return () if self._main else (SessionStarted(self.at, header.id, "dsh", header.cwd),)

    def _is_inherited(self, row: Row) -> bool:
        """A fork opens with its parent's rows: up to a marker or, in formats 0 and 1, a stated number."""
        if self._in_seed:
            self._in_seed = not (row.type == "session/end-seed" and _data(row.data).inherited)
            return True
        return row.seq < self._seed_length or 0 < row.time / 1000 < self._since
