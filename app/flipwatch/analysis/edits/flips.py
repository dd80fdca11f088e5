"""Count how often the same lines of one file have gone back and forth in one place.

Lines are fingerprints (see `Hunk`), and edits are numbered from 1 in each file. For each hunk of an edit:

1. `Flips` looks up the trails that its lines have left, and keeps those that were in the same place.
2. `reversals.judge` makes a step (`TrackedHunk`) of it: the design that it leaves, and its reversals so far.
3. A design that comes back reworded has no lines in common, so the words that were swapped are compared too.
4. The hunk's lines leave new trails.

`files.FileHistory` turns the steps into a state and alerts. docs/oscillation.md has the rule as users see it.
"""

from collections.abc import Iterable

from flipwatch.analysis.checkpoint import Copyable
from flipwatch.analysis.edits.reversals import Counts, Matches, TrackedHunk, Trail, follow_on, judge, tally
from flipwatch.model.events import Hunk

MEMORY = 50
"""A change is forgotten after this many edits of its file."""
_PLACES_PER_LINE = 8
_RECENT_REPLACEMENTS = 4
_BLOCK_LINES = 3
"""This many lines are recognised even where their neighbours leave doubt."""


Trails = dict[int, tuple[Trail, ...]]
"""For each line, one trail for each place where it has changed, the latest first."""


class Flips(Copyable):
    def __init__(self) -> None:
        self._trails: Trails = {}
        self._replacements: tuple[TrackedHunk, ...] = ()
        """The latest steps that swapped words, the latest first."""
        self._disturbed: dict[int, int] = {}
        """For each line, the last overlooked edit that changed it."""
        self._forgot_at = 0

    def overlook(self, hunks: Iterable[Hunk], edit: int) -> None:
        """Note changes that never count. They still explain why other lines have new neighbours."""
        for hunk in hunks:
            self._disturbed.update(dict.fromkeys(hunk.removed + hunk.added, edit))

    def add(self, hunks: Iterable[Hunk], edit: int, instruction: int) -> TrackedHunk | None:
        """Returns the edit's most reversed step, or None if none continues an earlier one."""
        if edit - self._forgot_at > 2 * MEMORY:
            self._forget_old(edit)
        new_trails: Trails = {}  # kept apart, so that the hunks of one edit do not reverse each other
        replacements = self._replacements
        best = None
        for hunk in hunks:
            if hunk.incidental:
                self.overlook([hunk], edit)
                continue
            step = self._follow(hunk, edit, instruction, new_trails)
            if hunk.removed_words and hunk.added_words:
                replacements = (step, *replacements[: _RECENT_REPLACEMENTS - 1])
            if step.lineage and (best is None or _rank(step) > _rank(best)):
                best = step
        self._trails.update(new_trails)
        self._replacements = replacements
        return best

    def edits_taken_back(self, hunks: Iterable[Hunk]) -> set[int]:
        """The edits whose lines these hunks take out; none if they also bring in a new line."""
        edits: set[int] = set()
        for hunk in hunks:
            if not all(line in self._trails for line in hunk.added):
                return set()
            edits.update(trails[0].step.edit for line in hunk.removed if (trails := self._trails.get(line)))
        return edits

    def _forget_old(self, edit: int) -> None:
        self._forgot_at, oldest = edit, edit - MEMORY
        self._trails = {line: t for line, t in self._trails.items() if t[0].step.edit >= oldest}
        self._disturbed = {line: at for line, at in self._disturbed.items() if at >= oldest}

    def _follow(self, hunk: Hunk, edit: int, instruction: int, new_trails: Trails) -> TrackedHunk:
        step = TrackedHunk(hunk, edit, instruction, found=-edit, design=edit)
        removed_trails, added_trails = self._matches(step)
        if added_trails and self._is_another_slot(hunk, added_trails):
            added_trails = {}
        left_for_new = bool(hunk.added) and not added_trails
        removed_counts: Counts = {}
        added_counts: Counts = {}
        if removed_trails or added_trails:
            removed_counts = tally(removed_trails, present=False, instruction=instruction)
            added_counts = tally(added_trails, present=True, instruction=instruction)
            step = judge(step, removed_trails, added_trails, removed_counts, added_counts)
        if opposite := self._reworded_opposite(step):
            counted = opposite.instruction == instruction
            reversals = (opposite.reversals if opposite.returns else 0) + counted
            if reversals > step.reversals or (reversals == step.reversals and not step.returns):
                step = follow_on(opposite, step, opposite.found, reversals, counted)
        if hunk.removed:
            trail = Trail(step, False, 0, left_for_new)
            self._leave_trails(hunk.removed, trail, removed_trails, removed_counts, new_trails)
        if hunk.added:
            self._leave_trails(hunk.added, Trail(step, True), added_trails, added_counts, new_trails)
        return step

    def _leave_trails(
        self, lines: tuple[int, ...], fresh: Trail, matches: Matches, counts: Counts, new_trails: Trails
    ) -> None:
        """Give each line the trail `fresh`, with its count if it continues one of `matches`."""
        step, present = fresh.step, fresh.present
        marked: Trails = dict.fromkeys(lines, (fresh,))
        for line in (self._trails.keys() & lines) | (new_trails.keys() & lines):
            trail, others = fresh, new_trails.get(line) or self._trails[line]
            if old := matches.get(line):
                # A line that merely rides along in unrelated changes does not build up a count.
                count = min(counts[line], step.reversals or 1)
                trail = Trail(step, present, count, old.left_for_new if present else fresh.left_for_new)
                others = tuple([other for other in others if other is not old])
            marked[line] = (trail, *others[: _PLACES_PER_LINE - 1])
        new_trails.update(marked)

    def _matches(self, step: TrackedHunk) -> tuple[Matches, Matches]:
        """The trails that the step's removed lines and its added lines have left in its place."""
        hunk, trails = step.hunk, self._trails
        removed, added = trails.keys() & hunk.removed, trails.keys() & hunk.added
        if not (removed or added):
            return {}, {}
        earlier: dict[int, list[TrackedHunk]] = {}  # each earlier step, once for each line that it shares
        for line in (*removed, *added):
            for trail in trails[line]:
                earlier.setdefault(id(trail.step), []).append(trail.step)
        here = {key for key, met in earlier.items() if self._is_same_place(step, met[0], len(met))}
        return (
            {line: t for line in removed for t in reversed(trails[line]) if id(t.step) in here},
            {line: t for line in added for t in reversed(trails[line]) if id(t.step) in here},
        )

    def _is_another_slot(self, hunk: Hunk, added_trails: Matches) -> bool:
        """A lone line cannot be back where it was while what replaced it still stands."""
        if len(hunk.added) > 1 or not hunk.removed:
            return False
        trail = added_trails[hunk.added[0]]
        was_replaced = not trail.present and bool(trail.step.hunk.added)
        return was_replaced and not self._changed_since(hunk.removed, trail.step)

    def _is_same_place(self, step: TrackedHunk, earlier: TrackedHunk, lines_in_common: int) -> bool:
        """By their neighbours. Where either has none to compare, any place matches."""
        hunk, then = step.hunk, earlier.hunk
        if step.edit - earlier.edit > MEMORY:
            return False
        if not ((hunk.above or hunk.below) and (then.above or then.below)):
            return True
        neighbours, old_neighbours = {*hunk.above, *hunk.below}, {*then.above, *then.below}
        shared = sum(
            line in old_neighbours or any(trail.step is earlier for trail in self._trails.get(line, ()))
            for line in neighbours
        )
        differs_above = self._neighbours_differ(hunk.above, then.above, earlier)
        if differs_above or self._neighbours_differ(hunk.below, then.below, earlier):
            return lines_in_common >= _BLOCK_LINES and 2 * shared >= min(len(neighbours), len(old_neighbours))
        return shared > 0 or lines_in_common > 1

    def _neighbours_differ(self, now: tuple[int, ...], then: tuple[int, ...], since: TrackedHunk) -> bool:
        """Whether each has a neighbour that the other lacks, and that no edit since then explains."""
        return all(
            any(line not in other and not self._changed_since((line,), since) for line in lines)
            for lines, other in ((now, then), (then, now))
        )

    def _changed_since(self, lines: tuple[int, ...], since: TrackedHunk) -> bool:
        """Whether that step's edit, or a later one, changed any of these lines."""
        return any(
            self._disturbed.get(line, 0) >= since.edit
            or (line in self._trails and self._trails[line][0].step.edit >= since.edit)
            for line in lines
        )

    def _reworded_opposite(self, step: TrackedHunk) -> TrackedHunk | None:
        """A recent replacement here that swapped mostly the same words the other way."""
        hunk = step.hunk
        if not (hunk.removed_words and hunk.added_words):
            return None
        for earlier in self._replacements:
            if (
                _are_alike(hunk.added_words, earlier.hunk.removed_words)
                and _are_alike(hunk.removed_words, earlier.hunk.added_words)
                and self._changed_since(hunk.removed, earlier)
                and self._is_same_place(step, earlier, lines_in_common=2)
            ):
                return earlier
        return None


def _rank(step: TrackedHunk) -> tuple[bool, int, bool]:
    return step.counted, step.reversals, step.returns


def _are_alike(words: bytes, others: bytes) -> bool:
    """They share at least two words, and two thirds of their mean length."""
    shared = len(words) - len(words.translate(None, others))
    return shared > 1 and 3 * shared >= len(words) + len(others)
