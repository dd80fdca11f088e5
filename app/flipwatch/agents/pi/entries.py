"""Decode pi's session log and its JSON output, which open with the same header and hold the same messages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from flipwatch.agents.pi import subagents
from flipwatch.agents.pi.usage import Tokens
from flipwatch.agents.tools import Call, ToolTable, ToolTracker
from flipwatch.diffs.edits import changes_in_patch, edit_of
from flipwatch.logs import transcript
from flipwatch.logs.decoder import Decoder, refuse_unknown_format
from flipwatch.model.events import CallKind, Edit, Event, ModelCall, SessionStarted
from flipwatch.model.usage import Count

VERSIONS = range(1, 4)
_ORPHAN_NOTICE = "This fork's parent is gone, so its copied history is shown. What that cost is left out."


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    arguments: Raw = Raw(b"{}")
    status: str = ""


class NestedCalls(Struct, gc=False):
    calls: list[Block] = []


class Message(Struct, rename="camel", gc=False):
    role: str = ""
    timestamp: Count = 0
    duration_ms: Count = 0
    content: str | list[Block] | None = None
    provider: str = ""
    model: str = ""
    response_model: str | None = None
    response_id: str | None = None
    usage: Tokens | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    tool_call_id: str = ""
    is_error: bool | None = False
    details: Raw = Raw(b"{}")
    nested_calls: NestedCalls | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join([block.text for block in self.content if block.text])
        return self.content or ""


class Row(Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    timestamp: str | None = None
    message: Message | str | None = None
    usage: Tokens | None = None
    provider: str = ""
    model: str = ""
    model_id: str = ""
    first_kept_entry_id: str | None = None
    tokens_before: float = 0
    # Only in the header
    version: object = 1
    cwd: str = ""
    parent_session: str | None = None
    branched_from: str | None = None
    # Only on stdout
    result: Row | None = None
    entry: Row | None = None


class EditDetails(Struct, gc=False):
    patch: str = ""


_details = msgspec.json.Decoder(EditDetails | None).decode


class Tools(ToolTracker[Raw | bytes]):
    table = ToolTable(
        kinds={
            "edit": ("edit", "write"),
            "shell": ("bash", "powershell"),
            "read": ("read", "grep", "find", "ls"),
            "delegate": ("subagent",),
        },
        target=("command", "pattern", "path", "url", "query", "task"),
        path=("path",),
        old=("oldText",),
        new=("newText",),
        write_tool="write",
        has_edits=True,
        tolerated={"edits": dict | str},
    )

    def result(self, at: float, id: str, message: Message) -> Iterator[Event]:
        """A script's result also lists the calls that the script made."""
        for nested in message.nested_calls.calls if message.nested_calls else ():
            call = self.describe(message.tool_call_id, nested.name, nested.arguments)
            if call.kind == "edit" and nested.status == "ok":
                yield from self.edits(at, f"{id}:{nested.id}", call, b"{}")
        failed = bool(message.is_error)
        yield from self.finish(at, message.tool_call_id, message.text, failed, message.details, id)

    def edits(self, at: float, id: str, call: Call, details: Raw | bytes) -> Iterator[Edit]:
        if named := self.table.path(call.given):
            path, patch = named.removeprefix("@"), (_details(details) or EditDetails()).patch
            reported = [] if call.is_write else changes_in_patch(patch)
            yield edit_of(at, id, path, reported or self.requested_changes(call, path), tool=call.id)


class Entries(Decoder[Row]):
    """With `main`, the log of one of that session's subagents."""

    rows = msgspec.json.Decoder(Row)
    row_types = frozenset(
        {"session", "message", "compaction", "branch_summary", "usage", "model_change"}
        | {"message_end", "compaction_end", "entry_appended"}
    )

    def __init__(self, path: Path | None = None, main: Entries | None = None) -> None:
        self._path, self._main = path, main
        self._id = ""
        self._model = ""
        self._forked_at = 0.0
        self._shows_copies = self._is_waiting = False
        self._tools = Tools()

    def companions(self, log: Path) -> Iterable[Path]:
        return subagents.logs_of(log)

    def for_companion(self, path: Path) -> Entries:
        return Entries(path, self)

    def decode(self, row: Row) -> Iterable[Event]:
        if row.type not in self.row_types:
            return ()
        if row.timestamp:
            self.at = transcript.epoch_seconds(row.timestamp, self.at)
        elif isinstance(row.message, Message):
            self.at = max(self.at, (row.message.timestamp + row.message.duration_ms) / 1000)
        if row.type == "session":
            return self._begin(row)
        if not self._id:  # `--mode rpc` prints no header
            return [*self._begin(Row()), *self._entry(row)]
        if self.at >= self._forked_at:
            return self._entry(row)
        copied = self._entry(row) if self._shows_copies else ()
        return (event for event in copied if not isinstance(event, ModelCall))

    def _begin(self, header: Row) -> Iterator[Event]:
        refuse_unknown_format(self._path or "the output", "pi", header.version, VERSIONS)
        self.session = self._id = header.id or "unknown"
        parent = header.parent_session or header.branched_from
        self._forked_at = self.at if parent else 0.0  # the entries that a fork copies keep their times
        if self._main:
            self.session, self.subagent = self._main.session, f"subagent {self._id[-8:]}"
            return
        self._shows_copies = bool(parent and self._path and not _exists(parent, self._path.parent))
        yield SessionStarted(self.at, self.session, "pi", header.cwd)
        if self._shows_copies:
            yield self.output("notice", _ORPHAN_NOTICE)

    def _entry(self, row: Row) -> Iterator[Event]:
        if isinstance(message := row.message, Message):
            # Not the entry's id: stdout has none, and an upgrade from format 1 invents them.
            size = message.usage and message.usage.classes().context
            own = message.response_id or message.tool_call_id or size
            yield from self._message(f"{self._id}:{message.timestamp or row.timestamp}:{own}", message)
        elif summary := (row if row.type == "compaction" else row.result):
            id = f"{self._id}:{summary.first_kept_entry_id}:{summary.tokens_before}"
            yield from self._call(id, summary.usage, "compaction")
            yield from self.compaction()
        elif row.entry:
            yield from self._entry(row.entry)
        else:
            if row.model_id:
                self._model, self.provider = row.model_id, row.provider
            for call in self._call(f"{self._id}:{row.id}", row.usage, "side", row.model):
                yield replace(call, provider=row.provider) if row.model else call

    def _call(self, id: str, tokens: Tokens | None, kind: CallKind, model: str = "") -> Iterator[ModelCall]:
        tokens = tokens or Tokens()
        return self.model_call(id, model or self._model, tokens.classes(), kind, dollars=tokens.dollars)

    def _message(self, id: str, message: Message) -> Iterator[Event]:
        if message.role == "assistant":
            yield from self._tools.abandon(self.at)
            yield from self._reply(id, message)
        elif message.role == "toolResult":
            yield from self._spent_by_tool(id, message)
            yield from self._tools.result(self.at, id, message)
        elif message.role == "user":
            yield from self._enter_phase(waiting=False)
            if not self.subagent and (text := _typed(message.text)):
                yield transcript.prompt(self.at, text)

    def _spent_by_tool(self, id: str, result: Message) -> Iterator[Event]:
        """A result sums up its subagents' calls. That counts only where their own logs do not list them."""
        call = self._tools.running.get(result.tool_call_id)
        children = subagents.summed_in(result.details)
        if not (children or (call and call.kind == "delegate")):
            yield from self._call(id, result.usage, "side")
            return
        top = (self._main or self)._path
        label = f"subagent {result.tool_call_id[-8:]}"
        for number, child in enumerate(children or [subagents.Child(result.usage)]):
            if child.usage and (usage := child.usage.classes()) and not (top and child.is_logged(top)):
                model, call_id = child.model_name or self._model, child.session_file or f"{id}:{number}"
                provider = child.provider or (self.provider if model == self._model else "")
                mean_prompt = usage.context // (child.usage.turns or 1)
                summed = ModelCall(self.at, call_id, self.session, model, usage, "subagent", label)
                yield replace(summed, context=mean_prompt, provider=provider, dollars=child.usage.dollars)

    def _reply(self, id: str, message: Message) -> Iterator[Event]:
        self._model = message.response_model or message.model or self._model
        self.provider = message.provider or self.provider
        yield from self._call(id, message.usage, "main")
        was_cut, goes_on = message.stop_reason in ("aborted", "error"), False
        for block in message.content if isinstance(message.content, list) else ():
            if block.type == "toolCall" and not was_cut:  # pi runs no call of a reply that was cut
                goes_on = True
                yield self._tools.start(self.at, block.id, block.name, block.arguments, self.subagent)
            elif block.text or block.thinking:
                yield self.output("reply" if block.text else "thinking", block.text or block.thinking)
        if message.usage and not (was_cut or message.usage.classes()):
            yield from self.unmeasured_call(id, self._model)
        if message.error_message:
            yield self.output("notice", message.error_message)
        if (waiting := not goes_on) != self._is_waiting:
            yield from self._enter_phase(waiting)

    def _enter_phase(self, waiting: bool) -> Iterable[Event]:
        self._is_waiting = waiting
        return self.phase("waiting" if waiting else "running")


def _exists(parent: str, folder: Path) -> bool:
    """Where the header says, or beside the fork if both were moved. The name may come from Windows."""
    with suppress(OSError):
        return (folder / PureWindowsPath(parent).name).is_file() or Path(parent).is_file()
    return False


def _typed(text: str) -> str:
    """Without the skill or the files that pi puts before the user's words, unless they are all there is."""
    for opening, closing in (("<skill ", "</skill>"), ("<file ", "</file>")):
        if text.startswith(opening):
            text = text.rpartition(closing)[2].strip() or text
    return text if text.strip() else ""
