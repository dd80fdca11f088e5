"""Reduce a change to fingerprints, so that flips can be found without the file's content."""

from zlib import crc32

from flipwatch.events import Change, Hunk


def fingerprint_change(change: Change) -> tuple[list[Hunk], int, int]:
    """Its hunks, and the numbers of lines added and removed."""
    old, new = _fingerprints(change.old), _fingerprints(change.new)
    old_set, new_set = set(old), set(new)
    removed = tuple(line for line in old if line not in new_set)
    added = tuple(line for line in new if line not in old_set)
    return [Hunk(removed, added, tuple(sorted(old_set & new_set)))], len(added), len(removed)


def _fingerprints(text: str) -> list[int]:
    return [crc32(line) for line in text.encode().translate(None, b" \t\r").split(b"\n") if line]
