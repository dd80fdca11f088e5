"""The rows of Claude Code's session log and stream-json output, and the messages that both hold."""

from __future__ import annotations

import re
from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct, field

from flipwatch.agents.tools import Call, ToolTable, ToolTracker
from flipwatch.diffs.edits import change_in_hunk, edit_of
from flipwatch.logs import transcript
from flipwatch.logs.decoder import Decoder
from flipwatch.model.events import Accuracy, CallKind, Change, Edit, Event, ModelCall, SessionStarted
from flipwatch.model.usage import Count, Usage

_INJECTED = (
    *("<system-reminder>", "<task-notification>", "<local-command-", "<bash-", "<ide_"),
    "<command-name>",  # a built-in command, such as /clear
    "[Request interrupted",
)
_COMMAND_PART = re.compile(r"<command-(?:name|args)>(.*?)</command-", re.DOTALL)


class CacheCreation(Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = 0


class ApiUsage(Struct, gc=False):
    input_tokens: Count | None = 0
    cache_read_input_tokens: Count | None = 0
    cache_creation_input_tokens: Count | None = 0
    output_tokens: Count | None = 0
    cache_creation: CacheCreation | None = None
    iterations: list[ApiUsage] | None = None
    type: str = "message"
    model: str | None = None

    def classes(self) -> Usage:
        write = self.cache_creation_input_tokens or 0
        long_lived = self.cache_creation and self.cache_creation.ephemeral_1h_input_tokens
        fresh, read = self.input_tokens or 0, self.cache_read_input_tokens or 0
        return Usage(fresh, read, write, self.output_tokens or 0, min(long_lived or 0, write))


class ModelTotals(Struct, rename="camel", gc=False):
    input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    output_tokens: Count = 0
    context_window: Count = 0

    def classes(self) -> Usage:
        read, write = self.cache_read_input_tokens, self.cache_creation_input_tokens
        return Usage(self.input_tokens, read, write, self.output_tokens)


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


class PatchHunk(Struct, rename="camel", gc=False):
    lines: list[str]
    new_start: int = 0


class EditResult(Struct, rename="camel", gc=False):
    type: str = ""
    structured_patch: list[PatchHunk] = []


class Attachment(Struct, gc=False):
    """A `queued_command` with its prompt, or a `model_call`: one row for the request, one for the reply."""

    type: str = ""
    source: object = None
    sent: Message | None = None
    came: Message | None = None
    prompt: str | list[Block] | None = None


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


_edit_result = msgspec.json.Decoder(EditResult | str | list[object] | None).decode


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
        path, result = self.table.path(call.given), _edit_result(details) if details else None
        if not isinstance(result, EditResult):
            result = EditResult()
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

    def __init__(self) -> None:
        self._latest_reply: tuple[str, ApiUsage | None, bool] | None = None
        self._tools = Tools()
        self._unnamed_replies = 0

    def enter(self, session: str, row: Row) -> SessionStarted:
        self.session = session
        return SessionStarted(self.at, session, "claude-code", row.cwd or "")

    def reply(self, row: Row, message: Message, subagent: str) -> Iterator[Event]:
        """One reply is several rows, one for each block, and each repeats the usage."""
        if message.model == "<synthetic>":
            yield transcript.output(self.at, "notice", text_of(message.content), subagent)
            return
        id, final = message.id or row.uuid or self._unnamed(), message.stop_reason is not None
        if message.usage and (reply := (id, message.usage, final)) != self._latest_reply:
            self._latest_reply = reply
            yield from self.calls(id, message.model or "", message.usage, final, subagent)
        for block in message.content if isinstance(message.content, list) else ():
            if block.type == "tool_use":
                yield self._tools.start(self.at, block.id, block.name, block.input, subagent)
            elif block.text:
                yield transcript.output(self.at, "reply", block.text, subagent)
            elif block.thinking:
                yield transcript.output(self.at, "thinking", block.thinking, subagent)

    def _unnamed(self) -> str:
        self._unnamed_replies += 1
        return f"{self.session}:{self._unnamed_replies}"

    def calls(self, id: str, model: str, usage: ApiUsage, final: bool, subagent: str) -> Iterator[ModelCall]:
        accuracy: Accuracy = "exact" if final else "lower-bound"
        for number, part in enumerate(usage.iterations or (usage,)):
            kind: CallKind = "subagent" if subagent else "main"
            if part.type != "message":
                kind = "compaction" if part.type == "compaction" else "side"
            if counts := part.classes():
                call_id, name = f"{id}:{number}" if number else id, part.model or model
                yield ModelCall(self.at, call_id, self.session, name, counts, kind, subagent, accuracy)

    def user_turn(self, row: Row, message: Message, subagent: str) -> Iterator[Event]:
        blocks = message.content if isinstance(message.content, list) else ()
        results = [block for block in blocks if block.type == "tool_result"]
        for block in results:
            text, details = text_of(block.content), row.tool_use_result or row.stream_tool_use_result
            yield from self._tools.finish(self.at, block.tool_use_id, text, bool(block.is_error), details)
        if not (results or subagent or row.is_meta or row.is_compact_summary or row.is_synthetic):
            yield from self.prompt(message.content)

    def prompt(self, content: str | list[Block] | None) -> Iterator[Event]:
        texts = [block.text for block in content] if isinstance(content, list) else [content or ""]
        if typed := [text for text in texts if text.strip() and not text.lstrip().startswith(_INJECTED)]:
            yield transcript.prompt(self.at, "\n".join(map(_as_typed, typed)))


def _as_typed(text: str) -> str:
    """One of the user's own slash commands is logged in tags."""
    return " ".join(_COMMAND_PART.findall(text)).strip() if text.startswith("<command-message>") else text


def text_of(content: str | list[Block] | Block | None) -> str:
    if isinstance(content, list):
        return "\n".join([block.text for block in content])
    return content if isinstance(content, str) else ""
