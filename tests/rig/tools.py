"""How each agent spells the scripted actions. An action that is missing is one that it cannot take."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

from .script import AwaitDelegate, Delegate, Edit, Json, Read, Shell, Write

Tools = dict[type, Callable[[Any], tuple[str, Json | str]]]

TEN_MINUTES_MS = 600_000


def _replacement(edit: Edit) -> Json:
    return {"file_path": edit.path, "old_string": edit.old, "new_string": edit.new}


def _new_file(write: Write) -> Json:
    return {"file_path": write.path, "content": write.content}


def _assignment(delegate: Delegate) -> Json:
    return {"description": "Small edit", "prompt": delegate.prompt}


def _patch(header: str, old: str, new: str) -> str:
    lines = [*(f"-{line}" for line in old.splitlines()), *(f"+{line}" for line in new.splitlines())]
    return "\n".join(["*** Begin Patch", header, *lines, "*** End Patch"])


def _search_and_replace(edit: Edit) -> str:
    return f"{edit.path}\n```python\n<<<<<<< SEARCH\n{edit.old}=======\n{edit.new}>>>>>>> REPLACE\n```\n"


CLAUDE: Tools = {
    Read: lambda a: ("Read", {"file_path": a.path}),
    Edit: lambda a: ("Edit", _replacement(a)),
    Write: lambda a: ("Write", _new_file(a)),
    Shell: lambda a: ("Bash", {"command": a.command, "timeout": TEN_MINUTES_MS}),
    Delegate: lambda a: ("Agent", {**_assignment(a), "run_in_background": False}),
}
CODEX: Tools = {
    Edit: lambda a: ("apply_patch", _patch(f"*** Update File: {a.path}\n@@", a.old, a.new)),
    Write: lambda a: ("apply_patch", _patch(f"*** Add File: {a.path}", "", a.content)),
    Shell: lambda a: ("exec_command", {"cmd": a.command, "yield_time_ms": 30_000}),
    Delegate: lambda a: ("spawn_agent", {"task_name": f"job_{uuid4().hex[:6]}", "message": a.prompt}),
    AwaitDelegate: lambda _: ("wait_agent", {"timeout_ms": 30_000}),
}
GEMINI: Tools = {
    Edit: lambda a: ("replace", {**_replacement(a), "instruction": "Apply the change."}),
    Write: lambda a: ("write_file", _new_file(a)),
    Shell: lambda a: ("run_shell_command", {"command": a.command}),
    Delegate: lambda a: ("invoke_agent", {"agent_name": "generalist", "prompt": a.prompt}),
}
DSH: Tools = {
    Read: lambda a: ("read", {"file_path": a.path}),
    Edit: lambda a: ("edit", _replacement(a)),
    Write: lambda a: ("write", _new_file(a)),
    Shell: lambda a: ("bash", {"command": a.command, "description": "Run a command"}),
    Delegate: lambda a: ("subagent", _assignment(a)),
}
OPENCODE: Tools = {
    Read: lambda a: ("read", {"filePath": a.path}),
    Edit: lambda a: ("edit", {"filePath": a.path, "oldString": a.old, "newString": a.new}),
    Write: lambda a: ("write", {"filePath": a.path, "content": a.content}),
    Shell: lambda a: ("bash", {"command": a.command, "timeout": TEN_MINUTES_MS}),
    Delegate: lambda a: ("task", {**_assignment(a), "subagent_type": "general"}),
}
PI: Tools = {
    Edit: lambda a: ("edit", {"path": a.path, "edits": [{"oldText": a.old, "newText": a.new}]}),
    Write: lambda a: ("write", {"path": a.path, "content": a.content}),
    Shell: lambda a: ("bash", {"command": a.command}),
}
AIDER: Tools = {Edit: lambda a: ("block", _search_and_replace(a))}
