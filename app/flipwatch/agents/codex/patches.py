"""Turn Codex's two descriptions of a patch into edits: the model's text, and the record of applying it."""

import ntpath
import posixpath
import re
from collections.abc import Iterator, Mapping

from flipwatch.agents.codex.rows import FileChange
from flipwatch.diffs.edits import Writes, changes_in_patch, edit_of
from flipwatch.model.events import Change, Edit

_FILE_HEADER = re.compile(
    r"^\*\*\* (Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+)\n?)?", re.MULTILINE
)


def changes_in(patch: str, folder: str) -> dict[str, FileChange]:
    """What an `apply_patch` text asks for, by absolute path."""
    changes: dict[str, FileChange] = {}
    parts = _FILE_HEADER.split(patch.partition("\n*** End Patch")[0] + "\n")
    for start in range(1, len(parts), 4):
        action, path, moved, body = parts[start : start + 4]
        change = changes.setdefault(resolve(folder, path), FileChange())
        change.type, change.move_path = action.lower(), moved and resolve(folder, moved)
        if action == "Add":
            change.content = "".join(line[1:] for line in body.splitlines(keepends=True))
        elif action == "Update":
            change.unified_diff += body if body.startswith("@@") or not body else f"@@\n{body}"
    return changes


def resolve(folder: str, path: str) -> str:
    paths = ntpath if "\\" in folder else posixpath
    return str(paths.normpath(paths.join(folder, path.strip())))


def edits(at: float, id: str, tool: str, changes: Mapping[str, FileChange], writes: Writes) -> Iterator[Edit]:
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
