"""Codex's tool calls, results and edits. An input can be a patch or a script, so no `ToolTable` fits."""

import ntpath
import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import msgspec
from msgspec import Struct

from flipwatch.agents.codex.rows import Block, FileChange
from flipwatch.diffs.edits import Writes, changes_in_patch, edit_of
from flipwatch.logs.decoder import MALFORMED
from flipwatch.model.events import Change, Edit, ToolKind

_KINDS: dict[str, ToolKind] = {
    **dict.fromkeys(("exec_command", "shell", "shell_command", "local_shell", "container.exec"), "shell"),
    **dict.fromkeys(("view_image", "read_file", "list_dir", "grep_files"), "read"),
    **dict.fromkeys(("spawn_agent", "wait_agent", "send_input", "followup_task"), "delegate"),
    "apply_patch": "edit",
}
_PATCH_START = "*** Begin Patch"
_SCRIPT_CALL = re.compile(r"tools\.(\w+)\(")
_SCRIPT_COMMAND = re.compile(r"""cmd["']?\s*:\s*("(?:[^"\\]++|\\.)*+"|'[^']*'|`[^`]*`)""")
_PATCHED_FILE = re.compile(r"\*\*\* (?:Add|Update|Delete) File: (.+?)(?:\n|\\n|$)")
_FILE_HEADER = re.compile(r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+)\n?)?")
_CHANGE_OF_FOLDER = re.compile(r"""\s*cd\s+["']?([^"'&\n]+)["']?\s*&&""")
_HEADER = re.compile(r"(?:Command: |Chunk ID: |Exit code: |Wall time|Script )(?:.*\n)+?Output:\n?")
_FAILED_HEADER = re.compile(r"^(?:Process exited with code|Exit code:) -?[1-9]|^Script failed", re.MULTILINE)
_FAILURE = re.compile("Script error|apply_patch verification failed|aborted by user|failed |patch rejected")


class Call(NamedTuple):
    name: str
    kind: ToolKind
    target: str
    patch: str = ""
    folder: str = ""
    """Where the patch's relative paths start."""


class _Arguments(Struct, gc=False):
    cmd: str | list[str] = ""
    command: str | list[str] = ""
    workdir: str | None = None
    input: str = ""
    path: str = ""
    query: str = ""
    task_name: str = ""
    message: str = ""


class _Status(Struct, gc=False):
    exit_code: int | None = None


class _Result(_Status, gc=False):
    output: str | None = None
    metadata: _Status | None = None


_arguments = msgspec.json.Decoder(_Arguments).decode
_result = msgspec.json.Decoder(_Result).decode


def describe(name: str, given: str, cwd: str) -> Call:
    """`given` is JSON, a patch or a script."""
    if name == "exec":
        return _describe_script(given)
    try:
        arguments = _arguments(given)
    except MALFORMED:
        arguments = _Arguments(input=given)
    command = arguments.cmd or arguments.command
    if isinstance(command, list):
        is_script = command[-2:-1] in (["-lc"], ["-c"], ["-Command"], ["apply_patch"])
        command = command[-1] if is_script else shlex.join(command)
    lead, start, patch = (command or arguments.input).partition(_PATCH_START)
    if start and (not lead.strip() or "apply_patch" in lead):
        folder = _resolve(cwd, arguments.workdir or ".")
        if moved := _CHANGE_OF_FOLDER.match(lead):
            folder = _resolve(folder, moved[1])
        return Call("apply_patch", "edit", _patched_files(patch), patch, folder)
    target = command or arguments.path or arguments.query or arguments.task_name or arguments.message
    return Call(name, _KINDS.get(name, "other"), target)


def _describe_script(script: str) -> Call:
    names = _SCRIPT_CALL.findall(script)
    if "exec_command" in names:
        commands = [_unquoted(literal) for literal in _SCRIPT_COMMAND.findall(script)]
        return Call("exec_command", "shell", "; ".join(commands) or script)
    if "apply_patch" in names:
        return Call("apply_patch", "edit", _patched_files(script))
    name = names[0] if names else "exec"
    return Call(name, _KINDS.get(name, "other"), script)


def _unquoted(literal: str) -> str:
    try:
        return msgspec.json.decode(literal, type=str)
    except MALFORMED:
        return literal[1:-1]  # quotes or escapes that only JavaScript has


def _patched_files(patch: str) -> str:
    return ", ".join(_PATCHED_FILE.findall(patch))


def outcome(output: str | list[Block] | dict[str, object] | None) -> tuple[str, bool]:
    """A result's text without Codex's wrapping, and whether it tells of a failure."""
    if isinstance(output, dict):
        return str(output.get("content") or ""), output.get("success") is False
    texts, failed = [], False
    for text in [block.text or "" for block in output] if isinstance(output, list) else [output or ""]:
        if header := _HEADER.match(text):
            text, failed = text[header.end() :], failed or bool(_FAILED_HEADER.search(header[0]))
        elif text.startswith("{"):
            with suppress(*MALFORMED):
                result = _result(text)
                failed = failed or bool((result.metadata or result).exit_code)
                text = text if result.output is None else result.output
        else:
            failed = failed or bool(_FAILURE.match(text))
        if text and text != "{}":
            texts.append(text)
    return "\n".join(texts), failed


def files_in_patch(patch: str, folder: str) -> dict[str, FileChange]:
    """What an `apply_patch` text asks for, by absolute path."""
    changes: dict[str, FileChange] = {}
    parts = _FILE_HEADER.split(patch.partition("\n*** End Patch")[0] + "\n")
    for start in range(1, len(parts), 4):
        action, path, moved, body = parts[start : start + 4]
        change = changes.setdefault(_resolve(folder, path), FileChange())
        change.type, change.move_path = action.lower(), moved and _resolve(folder, moved)
        if action == "Add":
            change.content = "".join(line[1:] for line in body.splitlines(keepends=True))
        elif action == "Update":
            change.unified_diff += body if body.startswith("@@") or not body else f"@@\n{body}"
    return changes


def _resolve(folder: str, path: str) -> str:
    paths = ntpath if "\\" in folder else posixpath
    return str(paths.normpath(paths.join(folder, path.strip())))


def edits(at: float, id: str, tool: str, changes: Mapping[str, FileChange], writes: Writes) -> Iterator[Edit]:
    """`changes` come from `files_in_patch`, or from Codex's record of applying a patch."""
    for path, change in changes.items():
        edit_id = f"{id}:{path}"
        if change.type == "add":  # also how a file is overwritten
            yield edit_of(at, edit_id, path, writes.changes(path, change.content), tool=tool, kind="create")
        elif change.type == "delete":
            yield edit_of(at, edit_id, path, [Change(change.content, "", 1)], tool=tool, kind="delete")
        elif change.move_path and change.move_path != path:
            found = changes_in_patch(change.unified_diff.partition("\n\nMoved to: ")[0])
            yield edit_of(at, edit_id, change.move_path, found, tool=tool, kind="rename", renamed_from=path)
        else:
            yield edit_of(at, edit_id, path, changes_in_patch(change.unified_diff), tool=tool)
