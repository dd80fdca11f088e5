"""Play a logged edit forwards or backwards on a file's text.

Logs are loose about white space: tabs become spaces, indentation is trimmed, line ends change.
"""

import re
from heapq import nsmallest

from flipwatch.model.events import Change, Edit

_PLACES_TRIED = 10
_BLANKS = str.maketrans("", "", " \t\r\ufeff")
_LEADING_PAIRS = re.compile(r"^(?:  )+")
"""How Claude Code writes leading tabs."""


def alike(one: str, other: str) -> bool:
    return one.translate(_BLANKS).rstrip("\n") == other.translate(_BLANKS).rstrip("\n")


def apply(edit: Edit, text: str, neighbour: str) -> str | None:
    """The text after the edit, or None if it does not fit. New lines are spelled as in `neighbour`."""
    if (written := _whole_content(edit)) is not None:
        return written
    return _replace_all(list(edit.changes), text, neighbour, everywhere=True)


def unapply(edit: Edit, text: str, neighbour: str) -> str | None:
    """The text before the edit, or None if it does not fit or the log does not say."""
    if (written := _whole_content(edit)) is not None:
        return "" if edit.kind == "create" and alike(written, text) else None
    backwards = [Change(change.new, change.old, change.line) for change in reversed(edit.changes)]
    return _replace_all(backwards, text, neighbour, everywhere=False)


def graft(edit: Edit, text: str) -> str | None:
    """Make the text fit the edit: its old lines replace the closest stretch that has the same ends."""
    from rapidfuzz.distance import Indel

    for change in edit.changes:
        if not change.old:
            return None
        lines, keys, old_keys = text.split("\n"), _keys(text), _keys(change.old.removesuffix("\n"))
        starts = [n for n, key in enumerate(keys) if key == old_keys[0]]
        ends = [n + 1 for n, key in enumerate(keys) if key == old_keys[-1]]
        stretches = [
            slice(start, end)
            for start in _nearest_first(starts, change.line - 1)
            for end in _nearest_first(ends, start + len(old_keys))
            if start < end
        ]
        if not stretches:
            return None
        distances = [Indel.distance(keys[stretch], old_keys) for stretch in stretches]
        lines[stretches[distances.index(min(distances))]] = _respelled(_lines(change.old), text)
        text = "\n".join(lines)
    return text


def _whole_content(edit: Edit) -> str | None:
    match edit.changes:
        case [Change(old="", new=content, line=line)] if line == 1 or edit.kind == "create":
            return content
    return None


def _replace_all(changes: list[Change], text: str, neighbour: str, everywhere: bool) -> str | None:
    for change in changes:
        if not change.old:
            return None
        replaced = None if change.line else _replace_string(change, text, everywhere)
        if replaced is None and (replaced := _replace_lines(change, text, neighbour)) is None:
            return None
        text = replaced
    return text if changes else None


def _replace_string(change: Change, text: str, everywhere: bool) -> str | None:
    """Tools refuse an ambiguous string unless they are told to replace every occurrence."""
    old, new = change.old, change.new
    if "\r\n" in text and "\r" not in old + new:
        old, new = old.replace("\n", "\r\n"), new.replace("\n", "\r\n")
    count = text.count(old)
    return text.replace(old, new) if count == 1 or (count and everywhere) else None


def _replace_lines(change: Change, text: str, neighbour: str) -> str | None:
    lines, keys = text.split("\n"), _keys(text)
    old, new = _lines(change.old), _lines(change.new)
    old_keys = [line.translate(_BLANKS) for line in old]
    starts = [n for n, key in enumerate(keys) if key == old_keys[0] and keys[n : n + len(old)] == old_keys]
    if not starts or (len(starts) > 1 and not change.line):
        return None
    start = _nearest_first(starts, change.line - 1)[0]
    found = lines[start : start + len(old)]
    if found != old:
        context = dict(zip(old, found, strict=True))
        respelled = _respelled(new, f"{text}\n{neighbour}")
        new = [context.get(line, guess) for line, guess in zip(new, respelled, strict=True)]
    lines[start : start + len(old)] = new
    return "\n".join(lines)


def _respelled(lines: list[str], model: str) -> list[str]:
    """With the white space that they have, or would have, in `model`."""
    if "\n\t" in model:
        lines = [_LEADING_PAIRS.sub(lambda pairs: "\t" * (len(pairs[0]) // 2), line) for line in lines]
    known = model.split("\n")
    exact, spellings = set(known), {line.translate(_BLANKS): line for line in known}
    return [line if line in exact else spellings.get(line.translate(_BLANKS), line) for line in lines]


def _nearest_first(numbers: list[int], wanted: int) -> list[int]:
    return nsmallest(_PLACES_TRIED, numbers, key=lambda number: abs(number - wanted))


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _keys(text: str) -> list[str]:
    return text.translate(_BLANKS).split("\n")
