"""Make an edit event of the step from one version of a file to another."""

import re
from typing import Any

from msgspec.structs import replace

from flipwatch.diffs.edits import changes_between, edit_of
from flipwatch.model.events import Edit
from flipwatch.model.text import encodable
from flipwatch.worktree.edit_matcher import Transition
from flipwatch.worktree.versions import MISSING, Versions

_HEADER_LINES = 5
_HEADER_CHARACTERS = 1000
_GENERATED = re.compile(
    r"""^\W+(?:.*@generated\b | .*\bgenerated\b.*\bdo\ not\ (?:edit|modify)
      | (?:(?:this|the)\ (?:\w+\ )?(?:file|code)\ (?:is|was|has\ been)\ |code\ |file\ )?
        (?:auto-?generated\b | automatically\ generated\b | generated\ (?:by|from|with|automatically)\b))""",
    re.IGNORECASE | re.VERBOSE,
)


def describe(
    versions: Versions, step: Transition, id: str, path: str, logged: Edit | None, **fields: Any
) -> Edit:
    before, after = versions.text(step.before), versions.text(step.after)
    kind = "create" if step.before == MISSING else "delete" if step.after == MISSING else "modify"
    fields |= {
        "kind": "rename" if fields.get("renamed_from") else kind,
        "before": step.before if step.before in versions else "",
        "after": step.after if step.after in versions else "",
        "generated": after is None or _says_generated(after or before or ""),
    }
    if before is not None and after is not None:
        return edit_of(step.at, id, encodable(path), changes_between(before, after), **fields)
    return replace(logged or Edit(step.at, id, path, 0, 0, ()), path=encodable(path), **fields)


def _says_generated(text: str) -> bool:
    return any(map(_GENERATED.match, text[:_HEADER_CHARACTERS].split("\n")[:_HEADER_LINES]))
