"""Follow Gemini's tool calls, which its log and its stdout describe alike."""

import re
from collections.abc import Iterator

from msgspec import Raw, Struct

from flipwatch.diffs.edits import Writes, changes_in_patch, edit_of
from flipwatch.logs import transcript
from flipwatch.logs.decoder import parser_with_defaults
from flipwatch.model.events import Change, Edit, Event, ToolKind

_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("replace", "write_file"), "edit"),
    **dict.fromkeys(("read_file", "read_many_files", "list_directory", "glob"), "read"),
    **dict.fromkeys(("grep_search", "search_file_content"), "read"),
    **dict.fromkeys(("invoke_agent", "delegate_to_agent", "codebase_investigator"), "delegate"),
    "run_shell_command": "shell",
}
_WRAPPING = re.compile(r"^(?:</?untrusted_context>|Process Group PGID: .*)$\n?", re.MULTILINE)
_FAILED_COMMAND = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)


class FileDiff(Struct, rename="camel", gc=False):
    file_path: str = ""
    file_diff: str = ""
    is_new_file: bool = False


class _Arguments(Struct, gc=False):
    file_path: str = ""
    absolute_path: str = ""
    command: str = ""
    pattern: str = ""
    dir_path: str = ""
    query: str = ""
    prompt: str = ""
    title: str = ""
    old_string: str = ""
    new_string: str = ""
    content: str = ""


_arguments = parser_with_defaults(_Arguments)


class Tools:
    """Each call starts once and finishes once, however often it is reported."""

    def __init__(self, subagent: str = "") -> None:
        self._subagent = subagent
        self._started: set[str] = set()
        self._running: dict[str, tuple[str, _Arguments]] = {}
        self._writes = Writes()

    def is_running(self, id: str) -> bool:
        return id in self._running

    def start(self, at: float, id: str, name: str, arguments: Raw) -> Iterator[Event]:
        if id in self._started:
            return
        given = _arguments(arguments)
        self._started.add(id)
        self._running[id] = name, given
        target = given.file_path or given.absolute_path or given.command or given.pattern or given.dir_path
        target = target or given.query or given.prompt or given.title
        kind = _KINDS.get(name, "other")
        yield transcript.tool_call(at, id, name, kind, target, bytes(arguments), self._subagent)

    def finish(self, at: float, id: str, text: str, failed: bool, diff: FileDiff) -> Iterator[Event]:
        if not (call := self._running.pop(id, None)):
            return
        name, given = call
        if _KINDS.get(name) == "edit" and not failed and (diff.file_path or given.file_path):
            yield self._edit(at, id, name, given, diff)
        if _KINDS.get(name) == "shell":
            text = _WRAPPING.sub("", text).removeprefix("Output: ")
            failed = failed or bool(_FAILED_COMMAND.search(text))
        yield transcript.tool_result(at, id, text, failed)

    def _edit(self, at: float, id: str, name: str, given: _Arguments, diff: FileDiff) -> Edit:
        path = diff.file_path or given.file_path
        if diff.file_diff:
            changes = changes_in_patch(diff.file_diff)
        elif name == "write_file":
            changes = self._writes.changes(path, given.content)
        else:
            changes = [Change(given.old_string, given.new_string)]
        return edit_of(at, id, path, changes, tool=id, kind="create" if diff.is_new_file else "modify")
