"""A file's versions, and the differences between them."""

from collections.abc import Iterator, Sequence
from itertools import count

from flipwatch.analysis.edits.files import FileHistory
from flipwatch.model.events import Change, Edit
from flipwatch.model.text import plain
from flipwatch.model.units import format_clock
from flipwatch_widgets.diff_view import DiffLine
from flipwatch_widgets.lists import VersionRow

_LINE_CHARACTERS = 1000
DESIGNS_COMPARED = 3


def version_rows(file: FileHistory, kept: int | None) -> list[VersionRow]:
    rows = [VersionRow(0, remark="kept" if kept == 0 else "before the first edit")]
    for number, mark in enumerate(file.marks, 1):
        remark = f"undoes {mark.undoes}" if mark.undoes else ""
        remark = "kept" if number == kept else remark if mark.by_agent else "outside"
        rows.append(
            VersionRow(number, format_clock(mark.at), (mark.added, mark.removed), mark.design, remark)
        )
    return rows


def competing_designs(file: FileHistory) -> dict[str, int]:
    """The designs that the file held last, each with its latest version."""
    latest = {mark.design: number for number, mark in enumerate(file.marks, 1) if mark.design}
    recent = sorted(latest.items(), key=lambda item: item[1])[-DESIGNS_COMPARED:]
    return dict(sorted(recent)) if len(recent) > 1 else {}


def edit_lines(edit: Edit) -> list[DiffLine]:
    if edit.changes:
        return diff_lines(edit.changes)
    if edit.kind == "rename":
        return [DiffLine("note", f"Renamed from {plain(edit.renamed_from)}.")]
    return [
        DiffLine("note", "The text of this edit was not recorded."),
        DiffLine("note", "It is binary or too large, or the journal"),
        DiffLine("note", "was written without --with-content."),
    ]


def diff_lines(changes: Sequence[Change]) -> list[DiffLine]:
    lines: list[DiffLine] = []
    for change in changes:
        lines += [DiffLine("note", "⋯")] if lines else []
        lines += _compared(change)
    return lines


def _compared(change: Change) -> Iterator[DiffLine]:
    from rapidfuzz.distance import Indel  # the first frame should not wait for it

    old, new = _lines(change.old), _lines(change.new)
    numbers = count(change.line, 1 if change.line else 0)
    added: list[DiffLine] = []
    for step in Indel.opcodes(old, new):
        if step.tag == "equal":
            yield from added
            added = []
            yield from (DiffLine(" ", line, next(numbers)) for line in new[step.dest_start : step.dest_end])
        else:
            yield from (DiffLine("-", line) for line in old[step.src_start : step.src_end])
            added += (DiffLine("+", line, next(numbers)) for line in new[step.dest_start : step.dest_end])
    yield from added


def _lines(text: str) -> list[str]:
    lines = plain(text).splitlines()
    return [line if len(line) <= _LINE_CHARACTERS else line[:_LINE_CHARACTERS] + "…" for line in lines]
