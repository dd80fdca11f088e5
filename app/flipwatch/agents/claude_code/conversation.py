"""Decode the messages that Claude Code's log and its stdout have in common."""

import re
from collections.abc import Iterator

import msgspec

from flipwatch.agents.claude_code.rows import ApiUsage, Block, EditResult, Message, Row, ToolInput
from flipwatch.diffs.edits import Writes, change_in_hunk, edit_of
from flipwatch.logs import transcript
from flipwatch.logs.decoder import Decoder, parser_with_defaults
from flipwatch.model.events import (
    Accuracy,
    CallKind,
    Change,
    Edit,
    Event,
    ModelCall,
    SessionStarted,
    ToolKind,
)

RETRY_NOTICE = "The model call failed and is being retried."
_TOOL_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "edit"),
    **dict.fromkeys(("Bash", "PowerShell"), "shell"),
    **dict.fromkeys(("Read", "Grep", "Glob"), "read"),
    **dict.fromkeys(("Agent", "Task"), "delegate"),
}
_INJECTED = (
    *("<system-reminder>", "<task-notification>", "<local-command-", "<bash-", "<ide_"),
    "<command-name>",  # a built-in command, such as /clear
    "[Request interrupted",
)
_COMMAND_PART = re.compile(r"<command-(?:name|args)>(.*?)</command-", re.DOTALL)
_tool_input = parser_with_defaults(ToolInput)
_edit_result = msgspec.json.Decoder(EditResult | str | list[object] | None).decode


class Conversation(Decoder[Row]):
    rows = msgspec.json.Decoder(Row)
    row_types = frozenset({"assistant", "user", "result", "cost-state"})

    def __init__(self) -> None:
        self.session = ""
        self._latest_reply: tuple[str, ApiUsage | None, bool] | None = None
        self._edits_under_way: dict[str, tuple[str, ToolInput]] = {}
        self._writes = Writes()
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
                yield self._tool_call(block, subagent)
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
                call_id = f"{id}:{number}" if number else id
                yield ModelCall(
                    self.at, call_id, self.session, part.model or model, counts, kind, subagent, accuracy
                )

    def user_turn(self, row: Row, message: Message, subagent: str) -> Iterator[Event]:
        blocks = message.content if isinstance(message.content, list) else ()
        results = [block for block in blocks if block.type == "tool_result"]
        for block in results:
            id, failed = block.tool_use_id, bool(block.is_error)
            if (call := self._edits_under_way.pop(id, None)) and not failed:
                yield self._edit(id, *call, row.tool_use_result or row.stream_tool_use_result)
            yield transcript.tool_result(self.at, id, text_of(block.content), failed)
        if not (results or subagent or row.is_meta or row.is_compact_summary or row.is_synthetic):
            yield from self.prompt(message.content)

    def prompt(self, content: str | list[Block] | None) -> Iterator[Event]:
        texts = [block.text for block in content] if isinstance(content, list) else [content or ""]
        if typed := [text for text in texts if text.strip() and not text.lstrip().startswith(_INJECTED)]:
            yield transcript.prompt(self.at, "\n".join(map(_as_typed, typed)))

    def _tool_call(self, block: Block, subagent: str) -> Event:
        given = _tool_input(block.input)
        kind = _TOOL_KINDS.get(block.name, "other")
        if kind == "edit":
            self._edits_under_way[block.id] = block.name, given
        target = given.file_path or given.notebook_path or given.command or given.pattern
        target = target or given.url or given.query or given.description
        return transcript.tool_call(self.at, block.id, block.name, kind, target, bytes(block.input), subagent)

    def _edit(self, id: str, tool: str, given: ToolInput, raw_result: msgspec.Raw) -> Edit:
        path = given.file_path or given.notebook_path
        result = _edit_result(raw_result) if raw_result else None
        if not isinstance(result, EditResult):
            result = EditResult()
        if result.structured_patch:
            changes = [change_in_hunk(hunk.lines, hunk.new_start) for hunk in result.structured_patch]
        elif result.type == "create":
            changes = [Change("", given.content, 1)]
        elif tool == "Write":
            changes = self._writes.changes(path, given.content)
        else:
            changes = [Change(e.old_string, e.new_string or given.new_source) for e in given.edits or [given]]
        return edit_of(
            self.at, id, path, changes, tool=id, kind="create" if result.type == "create" else "modify"
        )


def _as_typed(text: str) -> str:
    """One of the user's own slash commands is logged in tags."""
    return " ".join(_COMMAND_PART.findall(text)).strip() if text.startswith("<command-message>") else text


def text_of(content: str | list[Block] | Block | None) -> str:
    if isinstance(content, list):
        return "\n".join([block.text for block in content])
    return content if isinstance(content, str) else ""
