"""Decode the output of `codex exec --json`. It has no times, no model, no single calls and no edited text."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from flipwatch.agents.codex.rows import TokenUsage
from flipwatch.diffs.edits import edit_of
from flipwatch.logs import transcript
from flipwatch.logs.decoder import Decoder
from flipwatch.logs.transcript import OutputKind
from flipwatch.model.events import Event, PhaseChanged, SessionStarted, ToolKind, Totals

_TOOLS: dict[str, tuple[str, ToolKind]] = {
    "command_execution": ("exec_command", "shell"),
    "file_change": ("apply_patch", "edit"),
    "collab_tool_call": ("subagent", "delegate"),
    "mcp_tool_call": ("mcp", "other"),
    "web_search": ("web_search", "other"),
}
_TEXTS: dict[str, OutputKind] = {"agent_message": "reply", "reasoning": "thinking", "error": "notice"}
_EDIT_KINDS = {"add": "create", "delete": "delete"}
_SHELL_WRAPPER = re.compile(r"""\S*sh -l?c (['"]?)(.*)\1""", re.DOTALL)


class _Change(Struct, gc=False):
    path: str
    kind: str = ""


class _Item(Struct, gc=False):
    id: str = ""
    type: str = ""
    status: str | None = None
    text: str = ""
    message: str = ""
    command: str = ""
    aggregated_output: str | None = None
    changes: list[_Change] = []
    tool: str | None = None
    query: str | None = None
    prompt: str | None = None


class _Row(Struct, gc=False):
    type: str = ""
    thread_id: str = ""
    item: _Item | None = None
    usage: TokenUsage | None = None
    message: str = ""
    error: _Item | None = None


class Stream(Decoder[_Row]):
    rows = msgspec.json.Decoder(_Row)
    row_types = frozenset({"thread.started", "turn.completed", "item.started", "item.completed"})

    def __init__(self) -> None:
        self._launches = 0
        self._running: set[str] = set()
        self._has_subagents = False

    def decode(self, row: _Row) -> Iterator[Event]:
        if row.type == "thread.started":
            self.session, self._launches = row.thread_id, self._launches + 1
            yield SessionStarted(self.at, row.thread_id, "codex")
        elif row.type == "turn.started":
            yield PhaseChanged(self.at, "running")
        elif row.type in ("turn.completed", "turn.failed", "error"):
            if row.usage:  # the thread's running total, earlier launches included
                yield Totals(self.at, self.session, 0, {"": row.usage.classes()}, not self._has_subagents)
            if message := (row.error or row).message:
                yield self.output("notice", message)
            if row.type != "error":
                yield PhaseChanged(self.at, "waiting")
        elif row.item and row.item.type in _TOOLS:
            yield from self._tool(row.item, row.type == "item.completed")
        elif row.item and row.item.type in _TEXTS and row.type == "item.completed":
            yield self.output(_TEXTS[row.item.type], row.item.text or row.item.message)

    def _tool(self, item: _Item, completed: bool) -> Iterator[Event]:
        id = f"{self.session}:{self._launches}:{item.id}"  # each launch numbers its items anew
        name, kind = _TOOLS[item.type]
        if id not in self._running:
            self._running.add(id)
            command = script[2] if (script := _SHELL_WRAPPER.fullmatch(item.command)) else item.command
            target = command or item.query or item.prompt or ", ".join(change.path for change in item.changes)
            # The input is not shown in full, so only commands can be known to be equal.
            yield transcript.tool_call(self.at, id, item.tool or name, kind, target, (command or id).encode())
        self._has_subagents |= kind == "delegate"
        if completed:
            self._running.discard(id)
            failed = item.status in ("failed", "declined")
            for change in () if failed else item.changes:
                edit_kind = _EDIT_KINDS.get(change.kind, "modify")
                yield edit_of(self.at, f"{id}:{change.path}", change.path, (), tool=id, kind=edit_kind)
            yield transcript.tool_result(self.at, id, item.aggregated_output or "", failed)
