"""Build an edit event from the ways in which a change can be written down."""

import re
from collections.abc import Iterable
from io import StringIO
from typing import Any

from flipwatch.diffs.fingerprints import CONTEXT_LINES, fingerprint_change
from flipwatch.model.events import Change, Edit, Hunk

MAX_CHANGE_CHARACTERS = 200_000
"""An edit with more text than this keeps its counts and fingerprints only."""

_HUNK_HEADER = re.compile(r"@@(?: -\d+(?:,\d+)? \+(\d+))?")


def edit_of(at: float, id: str, path: str, changes: Iterable[Change], **fields: Any) -> Edit:
    changes = tuple(changes)
    hunks: list[Hunk] = []
    added = removed = size = 0
    for change in changes:
        found, lines_added, lines_removed = fingerprint_change(change, path)
        hunks += found
        added, removed = added + lines_added, removed + lines_removed
        size += len(change.old) + len(change.new)
    kept = changes if size <= MAX_CHANGE_CHARACTERS else ()
    return Edit(at, id, path, added, removed, tuple(hunks), kept, **fields)


def changes_between(before: str, after: str) -> list[Change]:
    """The places where two versions of a file differ, each with its context."""
    from rapidfuzz.distance import Indel

    old, new = StringIO(before, "\n").readlines(), StringIO(after, "\n").readlines()
    spans: list[list[int]] = []
    for step in Indel.opcodes(old, new):
        if step.tag == "equal":
            continue
        if spans and step.src_start - spans[-1][1] <= 2 * CONTEXT_LINES:
            spans[-1][1], spans[-1][3] = step.src_end, step.dest_end
        else:
            spans.append([step.src_start, step.src_end, step.dest_start, step.dest_end])
    changes = []
    for old_start, old_end, new_start, new_end in spans:
        lead = min(CONTEXT_LINES, old_start)
        old_text = "".join(old[old_start - lead : old_end + CONTEXT_LINES])
        new_text = "".join(new[new_start - lead : new_end + CONTEXT_LINES])
        changes.append(Change(old_text, new_text, new_start - lead + 1))
    return changes


def change_in_hunk(lines: Iterable[str], start: int = 0) -> Change:
    """The body of one unified-diff hunk: lines that open with a space, `-` or `+`."""
    old: list[str] = []
    new: list[str] = []
    sides = {" ": (old, new), "": (old, new), "-": (old,), "+": (new,)}
    latest: tuple[list[str], ...] = ()
    for line in lines:
        if line.startswith("\\"):  # "No newline at end of file"
            for side in latest:
                side[-1] = side[-1].removesuffix("\n")
        latest = sides.get(line[:1], ())
        for side in latest:
            side.append(line[1:] + "\n")
    return Change("".join(old), "".join(new), start)


def changes_in_patch(patch: str) -> list[Change]:
    """The hunks of one file's unified diff."""
    hunks: list[tuple[list[str], int]] = []
    for line in patch.removesuffix("\n").split("\n"):
        if header := _HUNK_HEADER.match(line):
            hunks.append(([], int(header[1] or 0)))
        elif hunks:
            hunks[-1][0].append(line)
    return [change_in_hunk(lines, start) for lines, start in hunks]


class Writes:
    """Compares a whole-file write with the last one, for logs that do not say what it replaced."""

    def __init__(self) -> None:
        self._written: dict[str, str] = {}

    def changes(self, path: str, content: str) -> list[Change]:
        before, self._written[path] = self._written.get(path, ""), content
        return changes_between(before, content) if before else [Change("", content, 1)]
