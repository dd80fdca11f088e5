"""Play a logged edit forwards or backwards on a file's text.

Logs are loose about white space: tabs become spaces, indentation is trimmed, line ends change.
"""

from flipwatch.events import Change, Edit

_BLANKS = str.maketrans("", "", " \t\r\ufeff")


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
    lines, keys = text.split("\n"), text.translate(_BLANKS).split("\n")
    old, new = _lines(change.old), _lines(change.new)
    old_keys = [line.translate(_BLANKS) for line in old]
    starts = [n for n, key in enumerate(keys) if key == old_keys[0] and keys[n : n + len(old)] == old_keys]
    if not starts or (len(starts) > 1 and not change.line):
        return None
    start = min(starts, key=lambda n: abs(n + 1 - change.line))
    found = lines[start : start + len(old)]
    if found != old:
        context = dict(zip(old, found, strict=True))
        spellings = {line.translate(_BLANKS): line for line in neighbour.split("\n")}
        new = [context.get(line) or spellings.get(line.translate(_BLANKS), line) for line in new]
    lines[start : start + len(old)] = new
    return "\n".join(lines)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
