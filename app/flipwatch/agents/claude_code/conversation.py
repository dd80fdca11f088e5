"""The rows of Claude Code's session log and stream-json output, and the messages that both hold."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Raw, Struct, field
from msgspec.structs import replace

from flipwatch.agents.claude_code.replies import CallIds, Reply
from flipwatch.agents.claude_code.usage import ApiUsage, ModelTotals
from flipwatch.agents.tools import Call, ToolTable, ToolTracker
from flipwatch.diffs.edits import change_in_hunk, edit_of
from flipwatch.logs import transcript
from flipwatch.logs.decoder import Decoder, parser_with_defaults
from flipwatch.model.events import Accuracy, CallKind, Change, Edit, Event, ModelCall, SessionStarted
from flipwatch.model.usage import Count, Usage, tier_named

_INTERRUPTION = "[Request interrupted"
_INJECTED = (
    *("<system-reminder>", "<task-notification>", "<local-command-", "<bash-", "<ide_"),
    "<command-name>",  # a built-in command, such as /clear
    _INTERRUPTION,
)
_HOOK_STOP = "msg_hook_"
_COMMAND_PART = re.compile(r"<command-(?:name|args)>(.*?)</command-", re.DOTALL)


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Raw = Raw(b"{}")
    tool_use_id: str = ""
    content: str | list[Block] | Block | None = None
    is_error: bool | None = False


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: ApiUsage | None = None

    @property
    def is_from_a_model(self) -> bool:
        """Claude Code writes some replies itself: notices, and a hook's stop."""
        return self.model != "<synthetic>" and not (self.id and self.id.startswith(_HOOK_STOP))


class PatchHunk(Struct, rename="camel", gc=False):
    lines: list[str]
    new_start: int = 0


class EditResult(Struct, rename="camel", gc=False):
    type: str = ""
    structured_patch: list[PatchHunk] = []


class SearchResult(Struct, rename="camel", gc=False):
    search_count: Count = 0


class Identity(Struct, rename="camel", gc=False):
    model_id: str = ""


class Attachment(Struct, gc=False):
    """A `queued_command`, the `model` in use, or a `model_call`, whose request and reply have a row each."""

    type: str = ""
    source: object = None
    sent: Message | None = None
    came: Message | None = None
    prompt: str | list[Block] | None = None
    identity: Identity | str | None = None


class Progress(Struct, gc=False):
    agent_id: str = field(default="", name="agentId")
    message: Row | str | None = None


class StreamEvent(Struct, gc=False):
    type: str = ""
    message: Message | None = None
    usage: ApiUsage | None = None


class Row(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    timestamp: str | None = None
    uuid: str | None = None
    cwd: str | None = None
    message: Message | str | None = None
    model_usage: dict[str, ModelTotals] = {}
    # Only in the session log
    session_id: str | None = None
    request_id: str | None = None
    request_session_id: str | None = None
    is_api_error_message: bool | None = False
    has_unknown_model_cost: bool | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = False
    is_meta: bool | None = False
    is_compact_summary: bool | None = False
    forked_from: object = None
    tool_use_result: Raw = Raw()
    attachment: Attachment | None = None
    data: Progress | None = None
    start_time: float = 0.0
    # Only on stdout
    stream_session_id: str | None = field(default=None, name="session_id")
    parent_tool_use_id: str | None = field(default=None, name="parent_tool_use_id")
    stream_tool_use_result: Raw = field(default=Raw(), name="tool_use_result")
    is_synthetic: bool | None = False
    event: StreamEvent | None = None
    usage: ApiUsage | None = None


_edit_result, _search_result = parser_with_defaults(EditResult), parser_with_defaults(SearchResult)


class Tools(ToolTracker[Raw]):
    table = ToolTable(
        kinds={
            "edit": ("Edit", "MultiEdit", "Write", "NotebookEdit"),
            "shell": ("Bash", "PowerShell"),
            "read": ("Read", "Grep", "Glob"),
            "delegate": ("Agent", "Task"),
        },
        target=("file_path", "notebook_path", "command", "pattern", "url", "query", "description"),
        path=("file_path", "notebook_path"),
        new=("new_string", "new_source"),
        write_tool="Write",
        has_edits=True,
    )

    def edits(self, at: float, id: str, call: Call, details: Raw) -> Iterator[Edit]:
        path, result = self.table.path(call.given), _edit_result(details) if details else EditResult()
        if result.structured_patch:
            changes = [change_in_hunk(hunk.lines, hunk.new_start) for hunk in result.structured_patch]
        elif result.type == "create":
            changes = [Change("", self.table.content(call.given), 1)]
        else:
            changes = self.requested_changes(call, path)
        yield edit_of(at, id, path, changes, tool=id, kind="create" if result.type == "create" else "modify")


class Conversation(Decoder[Row]):
    rows = msgspec.json.Decoder(Row)
    row_types = frozenset({"assistant", "user", "result", "cost-state"})
    RETRY_NOTICE = "The model call failed and is being retried."

    def __init__(self, ids: CallIds | None = None) -> None:
        self.ids = ids or CallIds()
        self.main_prompts = 0
        """The sizes of all the main thread's prompts, added up."""
        self._replies: defaultdict[str, Reply] = defaultdict(Reply)
        self._unmeasured: dict[str, ModelCall] = {}
        """By thread, a reply with zero usage so far. A later row of it may still bring the counts."""
        self._searches: set[str] = set()
        self._tools = Tools()
        self._unnamed_replies = 0

    def enter(self, session: str, row: Row) -> SessionStarted:
        self.session = session
        return SessionStarted(self.at, session, "claude-code", row.cwd or "")

    def reply(self, row: Row, message: Message, subagent: str) -> Iterator[Event]:
        if not message.is_from_a_model:
            unmeasured = self.end_reply(subagent)
            yield from unmeasured if self._replies[subagent].is_answered else ()  # or else it was cut off
            yield transcript.output(self.at, "notice", text_of(message.content), subagent)
            return
        final = message.stop_reason is not None
        if message.usage:
            id = message.id or row.uuid or self._unnamed()
            yield from self.calls(id, message.model or "", message.usage, final, subagent, row.request_id)
        for block in message.content if isinstance(message.content, list) else ():
            if block.type == "tool_use":
                yield self._tools.start(self.at, block.id, block.name, block.input, subagent)
                if block.name == "WebSearch":
                    self._searches.add(block.id)
            elif block.text:
                yield transcript.output(self.at, "reply", block.text, subagent)
            elif block.thinking:
                yield transcript.output(self.at, "thinking", block.thinking, subagent)
        if self._unmeasured and row.is_api_error_message:
            self._unmeasured.pop(subagent, None)
        elif self._unmeasured and final:
            yield from self.end_reply(subagent)

    def _unnamed(self) -> str:
        self._unnamed_replies += 1
        return f"{self.session}:{self._unnamed_replies}"

    def calls(
        self, id: str, model: str, usage: ApiUsage, final: bool, subagent: str, request: str | None = None
    ) -> Iterable[ModelCall]:
        reply = self._replies[subagent]
        goes_on = id == reply.message_id
        if goes_on and reply.call and usage == reply.reported and final == reply.is_final:
            return ()
        counts = usage.classes()
        size = counts.context
        ended: tuple[ModelCall, ...] = ()
        if goes_on and reply.goes_on_in(request, size):
            grown = max(size - reply.prompt_size, 0)
            reply.prompt_size, reply.reported, reply.is_final = reply.prompt_size + grown, usage, final
            self.ids.note_size(reply)
        else:
            ended, grown = self.end_reply(subagent) if self._unmeasured else (), size
            reply = self._replies[subagent] = Reply(
                id, request, self.ids.id_for(id, size), size, usage, final
            )
        self.main_prompts += 0 if subagent else grown
        kind: CallKind = "subagent" if subagent else "main"
        accuracy: Accuracy = "exact" if final else "lower-bound"
        tier = tier_named(usage.speed, usage.service_tier)
        call = ModelCall(
            self.at, reply.call_id, self.session, model, counts, kind, subagent, accuracy, 0, "", tier
        )
        if size or counts or usage.iterations:
            reply.call = call
            if self._unmeasured:
                self._unmeasured.pop(subagent, None)
            return ended + (tuple(usage.split(call)) if usage.iterations else (call,))
        if not reply.call:
            self._unmeasured.setdefault(subagent, replace(call, accuracy="estimated"))
        return ended

    def end_reply(self, subagent: str = "") -> tuple[ModelCall, ...]:
        """The thread's latest reply is complete. If it never had counts, they are to be estimated."""
        call = self._unmeasured.pop(subagent, None)
        return (call,) if call else ()

    def user_turn(self, row: Row, message: Message, subagent: str) -> Iterator[Event]:
        reply = self._replies[subagent]
        reply.is_answered = True
        has_results = False
        for block in message.content if isinstance(message.content, list) else ():
            if block.type == "tool_result":
                has_results, id = True, block.tool_use_id
                text, details = text_of(block.content), row.tool_use_result or row.stream_tool_use_result
                yield from self._tools.finish(self.at, id, text, bool(block.is_error), details)
                if id in self._searches and details and reply.call:
                    yield from _with_searches(reply, reply.call, _search_result(details).search_count)
        if self._unmeasured and text_of(message.content).startswith(_INTERRUPTION):
            self._unmeasured.pop(subagent, None)
        if not (has_results or subagent or row.is_meta or row.is_compact_summary or row.is_synthetic):
            yield from self.prompt(message.content)

    def prompt(self, content: str | list[Block] | None) -> Iterator[Event]:
        texts = [block.text for block in content] if isinstance(content, list) else [content or ""]
        if typed := [text for text in texts if text.strip() and not text.lstrip().startswith(_INJECTED)]:
            yield transcript.prompt(self.at, "\n".join(map(_as_typed, typed)))


def _with_searches(reply: Reply, call: ModelCall, count: int) -> Iterator[ModelCall]:
    """The tool makes a call of its own, which only the closing sums hold. Its fees are known at once."""
    if count:
        reply.call = replace(call, usage=Usage(web_searches=call.usage.web_searches + count))
        yield reply.call


def _as_typed(text: str) -> str:
    """One of the user's own slash commands is logged in tags."""
    return " ".join(_COMMAND_PART.findall(text)).strip() if text.startswith("<command-message>") else text


def text_of(content: str | list[Block] | Block | None) -> str:
    if isinstance(content, list):
        return "\n".join([block.text for block in content])
    return content if isinstance(content, str) else ""
