"""Pair an agent's tool calls with their results, and with the edits that they make.

An agent subclasses `ToolTracker`, gives it a `ToolTable`, and says in `edits` where a result holds its diff.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from operator import attrgetter
from typing import Any, ClassVar, Generic, TypeVar

from msgspec import Raw, Struct, defstruct

from flipwatch.diffs.edits import Writes
from flipwatch.logs import transcript
from flipwatch.logs.decoder import parser_with_defaults
from flipwatch.model.events import Change, Edit, Event, ToolCall, ToolKind

Names = tuple[str, ...]
Details = TypeVar("Details")
"""What an agent's result holds besides its text."""


class ToolTable:
    """An agent's tools and their input fields. Of several fields, the first that is not empty counts."""

    def __init__(
        self,
        *,
        kinds: Mapping[ToolKind, Names],
        target: Names,
        path: Names = ("file_path",),
        content: Names = ("content",),
        old: Names = ("old_string",),
        new: Names = ("new_string",),
        write_tool: str | None = None,  # replaces a whole file with `content`
        has_edits: bool = False,  # an input can list several pairs of `old` and `new` under "edits"
        tolerated: Mapping[str, Any] = {},  # by field, other types that it may hold
    ) -> None:
        self.kinds = {name: kind for kind, names in kinds.items() for name in names}
        self.write_tool, self.has_edits = write_tool, has_edits
        self.target, self.path, self.content = _first_of(target), _first_of(path), _first_of(content)
        self.old, self.new = _first_of(old), _first_of(new)
        types: dict[str, Any] = dict.fromkeys((*target, *path, *content, *old, *new), str)
        if has_edits:
            pair = defstruct("Replacement", [(field, str, "") for field in (*old, *new)], gc=False)
            types["edits"] = list[pair]  # type: ignore[valid-type]
        fields = [(field, usual | tolerated.get(field, usual), None) for field, usual in types.items()]
        self.parse = parser_with_defaults(defstruct("Input", fields, gc=False))


def _first_of(fields: Names) -> Callable[[Any], str]:
    readers: list[Callable[[Any], str | None]] = [attrgetter(field) for field in fields]

    def first(given: Any) -> str:
        for read in readers:
            if text := read(given):
                return text
        return ""

    return first


class Call(Struct, gc=False):
    id: str
    kind: ToolKind
    target: str
    is_write: bool
    given: Any
    """The input: a struct with the table's fields, each None if it is missing."""


class ToolTracker(ABC, Generic[Details]):
    table: ClassVar[ToolTable]

    def __init__(self) -> None:
        self.running: dict[str, Call] = {}
        self.folder = ""
        """The working folder, once an edit has revealed it."""
        self._writes = Writes()

    def start(self, at: float, id: str, name: str, input: Raw, subagent: str = "") -> ToolCall:
        call = self.running[id] = self.describe(id, name, input)
        return transcript.tool_call(at, id, name, call.kind, call.target, input, subagent)

    def finish(
        self, at: float, id: str, text: str, failed: bool, details: Details, edit_id: str = ""
    ) -> Iterator[Event]:
        """Give a unique `edit_id` if calls can share an id: some providers number them anew in each reply."""
        if call := self.running.pop(id, None):
            if call.kind == "edit" and not failed:
                yield from self.edits(at, edit_id or id, call, details)
            elif call.kind == "shell":
                text, failed = self.shell_result(text, failed, details)
        yield transcript.tool_result(at, id, text, failed)

    def abandon(self, at: float) -> list[Event]:
        """Close the calls of a process that was killed, whose ends are never logged."""
        abandoned, self.running = self.running, {}
        return [transcript.tool_result(at, id, "Interrupted.", True) for id in abandoned]

    def describe(self, id: str, name: str, input: Raw) -> Call:
        table = self.table
        given = table.parse(input)
        return Call(id, table.kinds.get(name, "other"), table.target(given), name == table.write_tool, given)

    @abstractmethod
    def edits(self, at: float, id: str, call: Call, details: Details) -> Iterator[Edit]:
        """The edits of a call that succeeded."""

    def shell_result(self, text: str, failed: bool, details: Details) -> tuple[str, bool]:
        """A command's output and whether it failed. Override it if the agent calls a bad exit a success."""
        return text, failed

    def requested_changes(self, call: Call, path: str) -> list[Change]:
        """What the input asked for, for a result that holds no diff."""
        table, given = self.table, call.given
        if call.is_write:
            return self._writes.changes(path, table.content(given))
        listed = given.edits if table.has_edits and isinstance(given.edits, list) else []
        return [Change(table.old(pair), table.new(pair)) for pair in listed or [given]]

    def learn_folder(self, absolute: str, relative: str) -> None:
        if absolute.endswith(f"/{relative}"):
            self.folder = absolute.removesuffix(f"/{relative}")
