"""DeepSeek Harness's tool calls, and the edits that they make."""

import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Raw, Struct

from flipwatch.diffs.edits import Writes, edit_of
from flipwatch.logs import transcript
from flipwatch.model.events import Change, Edit, Event, ToolCall, ToolKind

_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("edit", "write", "str_replace_editor"), "edit"),
    **dict.fromkeys(("bash", "pwsh"), "shell"),
    **dict.fromkeys(("read", "read_image", "grep", "glob"), "read"),
    **dict.fromkeys(("subagent", "subagent_fork", "workflow", "ralph"), "delegate"),
}
_BAD_EXIT = re.compile(r"\[(?:exit code: [1-9]\d*|killed by signal: \w+)\]$")
_BAD_EXIT_CHARACTERS = 40


class _Arguments(Struct, gc=False):
    file_path: str = ""
    path: str = ""
    command: str = ""
    pattern: str = ""
    url: str = ""
    query: str = ""
    description: str = ""
    content: str | None = None
    old_string: str = ""
    new_string: str = ""
    # str_replace_editor's names for the last three
    file_text: str | None = None
    old_str: str | None = None
    new_str: str | None = None


class _Diff(Struct, rename="camel", gc=False):
    old_text: str | None = None
    new_text: str = ""


class _Outcome(Struct, gc=False):
    path: str = ""
    operation: str = ""
    diffs: list[_Diff] = []


_arguments = msgspec.json.Decoder(_Arguments | str).decode
_outcome = msgspec.json.Decoder(_Outcome | None).decode


class Tools:
    def __init__(self) -> None:
        self.folder = ""
        """The working folder, once an edit has revealed it."""
        self._running: dict[str, tuple[ToolKind, _Arguments]] = {}
        self._writes = Writes()

    def call(self, at: float, id: str, name: str, arguments: Raw, subagent: str = "") -> ToolCall:
        given, kind = _parse(arguments), _KINDS.get(name, "other")
        if name == "str_replace_editor":
            kind, target = "read" if given.command == "view" else kind, given.path
        else:
            target = given.file_path or given.command or given.pattern or given.path
            target = target or given.url or given.query or given.description
        self._running[id] = kind, given
        return transcript.tool_call(at, id, name, kind, target, bytes(arguments), subagent)

    def result(
        self, at: float, id: str, step: str, text: str, failed: bool, meta: Raw | bytes = b"{}"
    ) -> Iterator[Event]:
        """`step` makes the edit's id unique: some providers number their calls afresh in each reply."""
        kind, given = self._running.pop(id, ("other", _Arguments()))
        if kind == "edit" and not failed and (edit := self._edit(at, id, step, given, meta)).path:
            yield edit
        failed = failed or (kind == "shell" and _BAD_EXIT.search(text[-_BAD_EXIT_CHARACTERS:]) is not None)
        yield transcript.tool_result(at, id, text, failed)

    def _edit(self, at: float, id: str, step: str, given: _Arguments, meta: Raw | bytes) -> Edit:
        outcome, named = _outcome(meta) or _Outcome(), given.file_path or given.path
        path = outcome.path or named
        if path.endswith(f"/{named}"):
            self.folder = path.removesuffix(f"/{named}")
        if (content := given.content if given.file_text is None else given.file_text) is not None:
            changes = self._writes.changes(path, content)
        else:
            changes = [Change(given.old_str or given.old_string, given.new_str or given.new_string)]
        changes = [Change(diff.old_text or "", diff.new_text) for diff in outcome.diffs] or changes
        created = "create" in (outcome.operation, given.command)
        return edit_of(at, f"{step}:{id}", path, changes, tool=id, kind="create" if created else "modify")


def _parse(arguments: Raw) -> _Arguments:
    """The log holds them as the model wrote them: a string that should be JSON."""
    with suppress(msgspec.DecodeError):
        given = _arguments(arguments)
        given = _arguments(given) if isinstance(given, str) else given
        if isinstance(given, _Arguments):
            return given
    return _Arguments()
