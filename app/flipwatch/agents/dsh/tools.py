"""DeepSeek Harness's tools."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct

from flipwatch.agents.tools import Call, ToolTable, ToolTracker
from flipwatch.diffs.edits import edit_of
from flipwatch.model.events import Change, Edit

_BAD_EXIT = re.compile(r"\[(?:exit code: [1-9]\d*|killed by signal: \w+)\]$")
_BAD_EXIT_CHARACTERS = 40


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
