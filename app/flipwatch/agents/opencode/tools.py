"""OpenCode's tool calls, and the edits that they make."""

import re
from collections.abc import Iterator

from flipwatch.agents.opencode.rows import PatchedFile, ToolInput, ToolMetadata, ToolState
from flipwatch.diffs.edits import Writes, changes_in_patch, edit_of
from flipwatch.logs import transcript
from flipwatch.logs.decoder import parser_with_defaults
from flipwatch.model.events import Change, Edit, Event, ToolKind

KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("edit", "multiedit", "write", "apply_patch", "patch"), "edit"),
    **dict.fromkeys(("bash", "shell"), "shell"),
    **dict.fromkeys(("read", "grep", "glob", "list"), "read"),
    "task": "delegate",
}
_PATCHED_FILE = re.compile(r"^\*\*\* \w+ File: (.+)", re.MULTILINE)
_FILE_KINDS = {"add": "create", "delete": "delete"}
_input = parser_with_defaults(ToolInput)
_metadata = parser_with_defaults(ToolMetadata)


class Tools:
    """A call is one part, updated in place. Its id is the part's, as a provider's need not be unique."""

    def __init__(self, subagent: str) -> None:
        self._running: set[str] = set()
        self.folder = ""
        """The project's folder, once an edit has revealed it."""
        self._subagent = subagent
        self._writes = Writes()

    def update(self, at: float, id: str, name: str, state: ToolState) -> Iterator[Event]:
        if state.status == "pending":  # the model is still writing its input
            return
        kind, given = KINDS.get(name, "other"), _input(state.input)
        if id not in self._running:
            self._running.add(id)
            target = given.description if kind == "delegate" else given.file_path or given.command
            target = target or given.pattern or given.path or given.url or given.query or given.description
            target = target or ", ".join(_PATCHED_FILE.findall(given.patch_text))
            start = state.time.start / 1000 or at
            yield transcript.tool_call(start, id, name, kind, target, bytes(state.input), self._subagent)
        if state.status == "running":
            return
        self._running.remove(id)
        end, failed = (state.time.end or 0) / 1000 or at, state.status != "completed"
        if kind == "edit" and not failed:
            yield from self._edits(end, id, name, given, state)
        failed = failed or (kind == "shell" and _metadata(state.metadata).exit != 0)
        yield transcript.tool_result(end, id, state.output or state.error, failed)

    def abandon(self, at: float) -> Iterator[Event]:
        """Close the calls of a process that was killed: their parts stay `running` for good."""
        while self._running:
            yield transcript.tool_result(at, self._running.pop(), "Interrupted.", True)

    def _edits(self, at: float, id: str, name: str, given: ToolInput, state: ToolState) -> Iterator[Edit]:
        outcome = _metadata(state.metadata)
        for number, file in enumerate(outcome.files):
            yield _patched(at, f"{id}:{number}", id, file)
        filediff = outcome.filediff or PatchedFile()
        if not (path := filediff.file or outcome.filepath or given.file_path):
            return
        if path.endswith(f"/{state.title}"):
            self.folder = path.removesuffix(f"/{state.title}")
        if name == "write":
            changes = self._writes.changes(path, given.content)
        elif not (changes := changes_in_patch(filediff.patch or outcome.diff)):
            changes = [Change(edit.old_string, edit.new_string) for edit in given.edits or [given]]
        yield edit_of(at, id, path, changes, tool=id, kind="modify" if outcome.exists else "create")


def _patched(at: float, id: str, tool: str, file: PatchedFile) -> Edit:
    changes = changes_in_patch(file.patch or file.diff)
    if file.move_path:
        return edit_of(at, id, file.move_path, changes, tool=tool, kind="rename", renamed_from=file.file_path)
    return edit_of(at, id, file.file_path, changes, tool=tool, kind=_FILE_KINDS.get(file.type, "modify"))
