"""pi's tool calls, and the edits that they make."""

from collections.abc import Iterator

import msgspec

from flipwatch.agents.pi.rows import Arguments, Block, EditDetails, Message
from flipwatch.diffs.edits import Writes, changes_in_patch, edit_of
from flipwatch.logs import transcript
from flipwatch.logs.decoder import parser_with_defaults
from flipwatch.model.events import Change, Edit, Event, ToolCall, ToolKind

_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("edit", "write"), "edit"),
    **dict.fromkeys(("bash", "powershell"), "shell"),
    **dict.fromkeys(("read", "grep", "find", "ls"), "read"),
    "subagent": "delegate",
}
_arguments = parser_with_defaults(Arguments)
_details = msgspec.json.Decoder(EditDetails | None).decode


class Tools:
    def __init__(self) -> None:
        self._running: dict[str, tuple[str, Arguments]] = {}
        self._writes = Writes()

    def call(self, at: float, block: Block) -> ToolCall:
        given = _arguments(block.arguments)
        self._running[block.id] = block.name, given
        target = given.command or given.pattern or given.path or given.url or given.query or given.task
        kind = _KINDS.get(block.name, "other")
        return transcript.tool_call(at, block.id, block.name, kind, target, bytes(block.arguments))

    def result(self, at: float, id: str, message: Message) -> Iterator[Event]:
        """`id` is unique to this result, which a provider's call id need not be."""
        tool = message.tool_call_id
        name, given = self._running.pop(tool, ("", Arguments()))
        if _KINDS.get(name) == "edit" and given.path and not message.is_error:
            yield self._edit(at, id, tool, name, given, (_details(message.details) or EditDetails()).patch)
        for call in message.nested_calls.calls if message.nested_calls else ():
            if (
                _KINDS.get(call.name) == "edit"
                and call.status == "ok"
                and (given := _arguments(call.arguments)).path
            ):
                yield self._edit(at, f"{id}:{call.id}", tool, call.name, given, "")
        yield transcript.tool_result(at, tool, message.text, bool(message.is_error))

    def abandon(self, at: float) -> list[Event]:
        """Close the calls of a process that was killed: pi never logs their end."""
        abandoned, self._running = self._running, {}
        return [transcript.tool_result(at, id, "Interrupted.", True) for id in abandoned]

    def _edit(self, at: float, id: str, tool: str, name: str, given: Arguments, patch: str) -> Edit:
        path = given.path.removeprefix("@")
        if name == "write":
            changes = self._writes.changes(path, given.content)
        elif not (changes := changes_in_patch(patch)):
            edits = given.edits if isinstance(given.edits, list) else []
            changes = [Change(edit.old_text, edit.new_text) for edit in edits or [given]]
        return edit_of(at, id, path, changes, tool=tool)
