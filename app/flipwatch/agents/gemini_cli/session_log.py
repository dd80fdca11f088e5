"""Decode Gemini's session log, in which a message is written again whenever it changes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec import Raw, Struct, field

from flipwatch.agents.gemini_cli import store
from flipwatch.agents.tools import Call, ToolTable, ToolTracker
from flipwatch.diffs.edits import changes_in_patch, edit_of
from flipwatch.logs import transcript
from flipwatch.logs.decoder import Decoder
from flipwatch.model.events import Accuracy, Edit, Event, SessionStarted
from flipwatch.model.usage import Count, Usage

_WRAPPING = re.compile(r"^(?:</?untrusted_context>|Process Group PGID: .*)$\n?", re.MULTILINE)
_FAILED_COMMAND = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_INJECTED = ("<session_context>", "<hook_context>", "<state_snapshot>", "System: ")
_AFTER_A_SUMMARY = "Got it. Thanks for the additional context!"
_FINISHED = ("success", "error", "cancelled")
_DISCARDED = "Gemini discarded this turn. Its edits stay on disk, and its tokens were spent."


class FileDiff(Struct, rename="camel", gc=False):
    file_path: str = ""
    file_diff: str = ""
    is_new_file: bool = False


class Tokens(Struct, gc=False):
    """Input includes the cache but not the prompts of built-in tools. Output leaves out thoughts."""

    input: Count | None = 0
    cached: Count | None = 0
    tool: Count | None = 0
    output: Count | None = 0
    thoughts: Count | None = 0

    def classes(self) -> Usage:
        cached = self.cached or 0
        fresh = max((self.input or 0) - cached, 0) + (self.tool or 0)
        return Usage(fresh, cached, 0, (self.output or 0) + (self.thoughts or 0))


class Response(Struct, gc=False):
    output: object = None
    error: object = None


class FunctionResponse(Struct, gc=False):
    response: Response | None = None


class Part(Struct, rename="camel", gc=False):
    text: str | None = None
    thought: object = None
    function_response: FunctionResponse | None = None


Content = str | Part | list[Part | str] | None


class LoggedCall(Struct, rename="camel", gc=False):
    id: str = ""
    name: str = ""
    args: Raw = Raw(b"{}")
    status: str = ""
    timestamp: str | None = None
    result: Content = None
    result_display: str | FileDiff | list[Raw] | None = None


class Thought(Struct, gc=False):
    subject: str = ""
    description: str = ""


class Row(Struct, rename="camel", gc=False):
    """The header, a message or an operation. Older versions write one object that holds every message."""

    session_id: str = ""
    project_hash: str = ""
    start_time: str = ""
    messages: list[Raw] = []
    id: str = ""
    type: str = ""
    timestamp: str | None = None
    content: Content = None
    display_content: Content = None
    thoughts: list[Thought] | None = None
    tokens: Tokens | None = None
    model: str | None = None
    tool_calls: list[LoggedCall] | None = None
    set: Row | None = field(default=None, name="$set")
    rewind_to: str = field(default="", name="$rewindTo")


def parts_of(content: Content) -> list[Part]:
    parts = content if isinstance(content, list) else [content] if content else []
    return [Part(part) if isinstance(part, str) else part for part in parts]


def text_of(content: Content) -> str:
    return "".join([part.text for part in parts_of(content) if part.text and not part.thought])


def result_of(call: LoggedCall) -> str:
    responses = [part.function_response.response for part in parts_of(call.result) if part.function_response]
    texts = [response.error or response.output for response in responses if response]
    shown = call.result_display if isinstance(call.result_display, str) else ""
    return "\n".join([text for text in texts if isinstance(text, str)]) or shown


class Tools(ToolTracker[FileDiff]):
    """Gemini's log and its stdout describe its tools alike."""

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


class SessionLog(Decoder[Row]):
    """With `parent`, the file is a subagent's in that session. Removals are ignored: tokens stay spent."""

    rows = msgspec.json.Decoder(Row)
    row_types = frozenset({"user", "gemini"})

    def __init__(self, path: Path, parent: str = "") -> None:
        self._path, self.session = path, parent
        self.subagent = f"subagent {store.label_of(path)}" if parent else ""
        self._tools = Tools()
        self._told: set[str] = set()
        self._billed: dict[str, Usage] = {}
        self._prompt = ""
        self._accuracy: Accuracy = "exact"

    def companions(self, log: Path) -> Iterable[Path]:
        return store.subagents_of(log)

    def for_companion(self, path: Path) -> SessionLog:
        return SessionLog(path, store.id_in(self._path) or self.session)

    def decode(self, row: Row) -> Iterator[Event]:
        # A summary looks like a prompt until the next row, and a row follows every prompt at once.
        prompt, self._prompt = self._prompt, ""
        if row.type == "gemini" and not row.tokens and text_of(row.content) == _AFTER_A_SUMMARY:
            yield from self._compaction(row)
            return
        if prompt:
            yield transcript.prompt(self.at, prompt)
            yield from self.phase("running")
        self._advance_to(row.timestamp)
        if row.session_id and row.session_id != self.session and not self.subagent:
            self._advance_to(row.start_time)
            self.session = row.session_id
            cwd = store.folder_of(self._path, row.project_hash)
            yield SessionStarted(self.at, self.session, "gemini-cli", cwd)
        if row.type:
            yield from self._message(row)
        elif row.rewind_to and not self.subagent:
            yield self.output("notice", _DISCARDED)
            yield from self.phase("waiting")
        elif messages := (row.set or row).messages:
            yield from self.logged_events([*map(bytes, messages), b"{}"])

    def _advance_to(self, timestamp: str | None) -> None:
        self.at = max(self.at, transcript.epoch_seconds(timestamp, self.at))

    def _is_new(self, key: str) -> bool:
        is_new = key not in self._told
        self._told.add(key)
        return is_new

    def _compaction(self, row: Row) -> Iterator[Event]:
        if self._is_new(row.id):
            self._advance_to(row.timestamp)
            self._accuracy = "lower-bound"  # the calls that wrote the summary are not logged
            yield from self.compaction()

    def _message(self, row: Row) -> Iterator[Event]:
        if row.type == "gemini":
            yield from self._reply(row)
        elif not self._is_new(row.id) or not (text := text_of(row.content)).strip():
            return
        elif row.type in ("info", "warning", "error"):
            yield self.output("notice", text)
        elif row.type == "user" and not self.subagent:
            parts = parts_of(row.content)
            if not any(part.function_response for part in parts):
                typed = [p.text for p in parts if p.text and not p.text.lstrip().startswith(_INJECTED)]
                # What is displayed is what was typed, before commands and @files were expanded.
                self._prompt = text_of(row.display_content) or "\n".join(typed)

    def _reply(self, row: Row) -> Iterator[Event]:
        id = row.id or f"{self.session}:{row.timestamp}"
        if row.tokens and (usage := row.tokens.classes()) and usage != self._billed.get(id):
            self._billed[id] = usage
            accuracy, self._accuracy = self._accuracy, "exact"
            yield from self.model_call(id, row.model or "", usage, accuracy=accuracy)
        if row.thoughts and self._is_new(f"{id}:thoughts"):
            thoughts = "\n".join([f"{thought.subject}: {thought.description}" for thought in row.thoughts])
            yield self.output("thinking", thoughts)
        if (text := text_of(row.content)).strip() and self._is_new(id):
            yield self.output("reply", text)
        for call in row.tool_calls or ():
            if self._is_new(f"{call.id}:call"):
                yield self._tools.start(self.at, call.id, call.name, call.args, self.subagent)
        if row.tokens and id not in self._billed:
            yield from self.unmeasured_call(id, row.model or "")
        for call in row.tool_calls or ():
            if call.status in _FINISHED and call.id in self._tools.running:
                yield from self._result(call)

    def _result(self, call: LoggedCall) -> Iterable[Event]:
        self._advance_to(call.timestamp)
        diff = call.result_display if isinstance(call.result_display, FileDiff) else FileDiff()
        return self._tools.finish(self.at, call.id, result_of(call), call.status != "success", diff)
