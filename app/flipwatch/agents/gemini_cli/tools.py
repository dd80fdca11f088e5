"""Gemini's tools, which its log and its stdout describe alike."""

import re
from collections.abc import Iterator

from msgspec import Struct

from flipwatch.agents.tools import Call, ToolTable, ToolTracker
from flipwatch.diffs.edits import changes_in_patch, edit_of
from flipwatch.model.events import Edit

_WRAPPING = re.compile(r"^(?:</?untrusted_context>|Process Group PGID: .*)$\n?", re.MULTILINE)
_FAILED_COMMAND = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)


class FileDiff(Struct, rename="camel", gc=False):
    file_path: str = ""
    file_diff: str = ""
    is_new_file: bool = False


class Tools(ToolTracker[FileDiff]):
    table = ToolTable(
        kinds={
            "edit": ("replace", "write_file"),
            "shell": ("run_shell_command",),
            "read": (
                *("read_file", "read_many_files", "list_directory"),
                *("glob", "grep_search", "search_file_content"),
            ),
            "delegate": ("invoke_agent", "delegate_to_agent", "codebase_investigator"),
        },
        target=("file_path", "absolute_path", "command", "pattern", "dir_path", "query", "prompt", "title"),
        write_tool="write_file",
    )

    def edits(self, at: float, id: str, call: Call, details: FileDiff) -> Iterator[Edit]:
        if path := details.file_path or self.table.path(call.given):
            patch, kind = details.file_diff, "create" if details.is_new_file else "modify"
            changes = changes_in_patch(patch) if patch else self.requested_changes(call, path)
            yield edit_of(at, id, path, changes, tool=call.id, kind=kind)

    def shell_result(self, text: str, failed: bool, details: FileDiff) -> tuple[str, bool]:
        text = _WRAPPING.sub("", text).removeprefix("Output: ")
        return text, failed or bool(_FAILED_COMMAND.search(text))
