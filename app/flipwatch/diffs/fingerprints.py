"""Reduce a change to fingerprints, so that flips can be found without the file's content."""

import re
from collections.abc import Iterator
from io import BytesIO
from itertools import filterfalse
from string import ascii_letters
from struct import pack
from zlib import crc32

from flipwatch.model.events import Change, Hunk

CONTEXT_LINES = 3
_MAX_WORDS = 96
"""With more, one-byte fingerprints would match by chance."""

_SPACE = b" \t\r"
_WRAPPING = _SPACE + b"\n(){},;'\"`\\"
_ONE_QUOTE = bytes.maketrans(b"'`", b'""')
_ONLY_LETTERS = bytes(c if chr(c) in ascii_letters or c > 127 else 32 for c in range(256)).lower()
_HASH_COMMENT = re.compile(rb"#(?<!\S#)\s.*")
_ANY_COMMENT = re.compile(rb"(?:#(?<!\S#)|//(?<!\S//))(?: .*|$)", re.MULTILINE)
_FILLER = frozenset(
    b'( ) [ ] { } }) ]) )) ({ )} ): ){ """ /* /** */ end fi done else else: }else{ try: try{'
    b" pass ... raiseNotImplementedError raiseNotImplementedError() todo!() unimplemented!()".split()
) | {b""}
"""Lines that say nothing about a design or a place."""
_COMMONPLACE = re.compile(
    rb"(?i:return.{0,6}|break|continue|assertfalse|(?:sys\.)?exit.{0,3})"
    rb'|(?:import|from[\w.]+import|use\w+::|#include)[^=(]*|\w*"[\w./-]+"'  # imports follow their users
)
_DEBUG_OUTPUT = re.compile(
    rb'(?:p?print|e?println!?|printf|dbg!|var_dump|breakpoint)\(|(?:puts|echo)"|debugger$|importi?pdb|i?pdb\.'
    rb"|console\.|fmt\.F?[Pp]rint|fprintf\(stderr|System\.(?:out|err)\.|std::cerr|sys\.stderr\.|t\.Log"
    rb'|(?:self\.|_)?(?i:log\w*(?:\.|::)(?:debug|trace|print))|.*"\W*(?:DEBUG|DBG)'
)


def fingerprint_change(change: Change, path: str) -> tuple[list[Hunk], int, int]:
    """Its hunks, and the numbers of lines added and removed."""
    old, new = _lines(change.old), _lines(change.new)
    if old and new and not change.line and not change.old[-1] == change.new[-1] == "\n":
        # A bare replacement may stop in the middle of a line, which goes on alike on both sides.
        old, new = _lines(change.old + "\n"), _lines(change.new + "\n")
    comment = _HASH_COMMENT if path.endswith(".py") else _ANY_COMMENT  # in Python, // divides
    hunks: list[Hunk] = []
    added = removed = 0
    for old_start, old_end, new_start, new_end, kept in _places(old, new):
        removed += old_end - old_start - kept
        added += new_end - new_start - kept
        above = _neighbours(old[max(old_start - CONTEXT_LINES, 0) : old_start], comment)
        below = _neighbours(old[old_end : old_end + CONTEXT_LINES], comment)
        before, after = b"".join(old[old_start:old_end]), b"".join(new[new_start:new_end])
        if hunk := _hunk(before, after, above, below, comment):
            hunks.append(hunk)
    return hunks, added, removed


def _lines(text: str) -> list[bytes]:
    return BytesIO(text.encode(errors="replace")).readlines()


def _places(old: list[bytes], new: list[bytes]) -> Iterator[tuple[int, int, int, int, int]]:
    """Each changed span in `old` and in `new`, and how many of its lines are unchanged."""
    start, old_end, new_end = 0, len(old), len(new)
    while start < old_end and start < new_end and old[start] == new[start]:
        start += 1
    while start < old_end and start < new_end and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    old, new = old[start:old_end], new[start:new_end]
    if len(shared := set(old).intersection(new)) < 2:  # most changes need no real diff
        kept = min(old.count(*shared), new.count(*shared)) if shared else 0
        yield start, old_end, start, new_end, kept
        return

    from rapidfuzz.distance import Indel

    reordered = sorted(old) == sorted(new)
    old_start = new_start = start
    kept = 0
    for step in Indel.opcodes(old, new):
        if step.tag != "equal":
            continue
        if reordered or len(_meaningful(b"".join(old[step.src_start : step.src_end]))) < 2:
            kept += step.src_end - step.src_start
        else:
            yield old_start, start + step.src_start, new_start, start + step.dest_start, kept
            old_start, new_start, kept = start + step.src_end, start + step.dest_end, 0
    yield old_start, old_end, new_start, new_end, kept


def _meaningful(text: bytes) -> list[bytes]:
    """Its lines, without what a formatter may change within one."""
    lines = (text.translate(_ONE_QUOTE, _SPACE) + b"\n").replace(b",\n", b"\n").replace(b";\n", b"\n")
    return list(filterfalse(_FILLER.__contains__, lines.split(b"\n")))


def _neighbours(lines: list[bytes], comment: re.Pattern[bytes]) -> tuple[int, ...]:
    return tuple(map(crc32, _meaningful(comment.sub(b"", b"".join(lines))))) if lines else ()


def _hunk(
    before: bytes, after: bytes, above: tuple[int, ...], below: tuple[int, ...], comment: re.Pattern[bytes]
) -> Hunk | None:
    old_code, new_code = comment.sub(b"", before), comment.sub(b"", after)
    old, new = _meaningful(old_code), _meaningful(new_code)
    if old == new:  # comments count only where nothing else changed
        old_code, new_code, old, new = before, after, _meaningful(before), _meaningful(after)
        if old == new:
            return None
    removed, added = tuple(map(crc32, old)), tuple(map(crc32, new))
    if not (old and new):
        return Hunk(removed, added, above, below, incidental=_is_incidental(old or new))

    old_words = old_code.translate(_ONLY_LETTERS).split()
    new_words = new_code.translate(_ONLY_LETTERS).split()
    if old_words == new_words and _is_rewrapped(old_code, new_code):
        return Hunk(removed, added, above, below, incidental=True)
    if kept := set(removed).intersection(added):
        removed = tuple(filterfalse(kept.__contains__, removed))
        added = tuple(filterfalse(kept.__contains__, added))
        if not (removed or added):  # the order changed, so the order is the design
            removed, added = (crc32(b"".join(old)),), (crc32(b"".join(new)),)
    old_set, new_set = set(old_words), set(new_words)
    return Hunk(removed, added, above, below, _sketch(old_set - new_set), _sketch(new_set - old_set))


def _is_incidental(lines: list[bytes]) -> bool:
    return bool(len(lines) == 1 and _COMMONPLACE.fullmatch(lines[0])) or all(map(_DEBUG_OUTPUT.match, lines))


def _is_rewrapped(old: bytes, new: bytes) -> bool:
    spans_lines = old.count(b"\n") + new.count(b"\n") > 2
    return spans_lines and old.translate(None, _WRAPPING) == new.translate(None, _WRAPPING)


def _sketch(words: set[bytes]) -> bytes:
    if len(words) > _MAX_WORDS:
        return b""
    return pack(f"<{len(words)}I", *sorted(map(crc32, words)))[::4]
