"""Tell whether a tool call would undo the version of a file that the user chose to keep."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePath

_EDITING_TOOL = re.compile(r"edit|write|patch|replace", re.IGNORECASE)
_WRITING_COMMAND = re.compile(r"(?<![\d&=-])>|\b(?:tee|apply_patch|write\w*)\b|\b(?:sed|perl) .*-\w*i")
_PATCH = re.compile(r"^(?:\*\*\* Update File:|@@)", re.MULTILINE)
_SHORTEST_LINE = 4  # such as `}` or `end` could belong to any design


class KeptVersion:
    """A design is a set of lines that came and went together."""

    def __init__(self, path: str, versions: Sequence[bytes]) -> None:
        """`versions` are in order, and end with the one that was discarded and the one that was kept."""
        self.path = path
        lines = [_lines(version.decode(errors="replace")) for version in versions]
        designs: defaultdict[tuple[bool, ...], set[str]] = defaultdict(set)
        for line in set().union(*lines):
            designs[tuple(line in each for each in lines)].add(line)
        # Without the restore, work that went forward changed once. A design that competed changed again.
        flipped = {seen: design for seen, design in designs.items() if _changes(seen[:-1]) > 1}
        undone = flipped or {seen: design for seen, design in designs.items() if seen[-1] != seen[-2]}
        self._rivals = [design for seen, design in undone.items() if not seen[-1]]
        self._chosen = [design for seen, design in undone.items() if seen[-1]]

    def is_undone_by(self, tool: str, given: object) -> bool:
        """`given` is the tool's input, in whatever shape the agent has."""
        texts = list(_texts(given))
        if not any(PurePath(self.path).name in text for _, text in texts):
            return False
        if not (_EDITING_TOOL.search(tool) or any(map(_writes, texts))):
            return False
        added = "\n".join(_side(key, text, "+") for key, text in texts)
        if self._rivals:
            return any(2 * sum(line in added for line in rival) >= len(rival) for rival in self._rivals)
        removed = "\n".join(_side(key, text, "-") for key, text in texts)
        return any(all(line in removed and line not in added for line in design) for design in self._chosen)


def _lines(text: str) -> set[str]:
    return {line for line in map(str.strip, text.splitlines()) if len(line) >= _SHORTEST_LINE}


def _changes(seen: Sequence[bool]) -> int:
    return sum(before != after for before, after in pairwise(seen))


def _texts(given: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(given, str):
        yield key, given
    elif isinstance(given, dict | list):
        for name, value in given.items() if isinstance(given, dict) else ((key, each) for each in given):
            yield from _texts(value, name)


def _writes(field: tuple[str, str]) -> bool:
    return field[0] in ("command", "cmd") and bool(_WRITING_COMMAND.search(field[1]))


def _side(key: str, text: str, sign: str) -> str:
    if _PATCH.search(text):
        return "\n".join(line for line in text.splitlines() if line.startswith(sign))
    return text if key.startswith("old") == (sign == "-") else ""
