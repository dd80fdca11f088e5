"""Count how often the same lines of one file have gone back and forth in one place."""

from collections.abc import Iterable
from math import ceil

from msgspec import Struct

from flipwatch.analysis.checkpoint import Copyable
from flipwatch.events import Hunk

SHARE = 0.4
"""How much of a design's lines must come back for the design to have come back."""
SHARE_OF_WORDS = 0.6
MEMORY = 50
"""A change is forgotten after this many edits of its file."""
_PLACES_PER_LINE = 8
_RECENT_REPLACEMENTS = 6
_BLOCK_LINES = 3
"""This many lines are recognised even where their neighbours leave doubt."""


class Step(Struct, frozen=True, gc=False):
    """One hunk in the file's history.

    A design is known by the number of the edit that brought it, and what that edit found by its negative.
    """

    hunk: Hunk
    edit: int
    instruction: int
    found: int
    design: int
    reversals: int = 0
    follows: int = 0
    """The edit that last changed these lines."""
    counted: bool = False
    """It is a reversal, and no new instruction asked for it."""

    @property
    def returns(self) -> bool:
        return self.design != self.edit


class Trail(Struct, frozen=True, gc=False):
    """The latest change to one line in one place."""

    step: Step
    present: bool
    reversals: int = 0
    left_for_new: bool = False
    """When it last went out, lines that had never been there came in."""


Matches = dict[int, Trail]


class Flips(Copyable):
    def __init__(self) -> None:
        self._trails: dict[int, tuple[Trail, ...]] = {}
        """For each line, the latest first."""
        self._replacements: tuple[Step, ...] = ()
        self._disturbed: dict[int, int] = {}
        """The last edit that changed a line without that counting."""
        self._swept_at = 0

    def overlook(self, hunks: Iterable[Hunk], edit: int) -> None:
        """Changes that are no reversal and cannot be reversed, but give other lines new neighbours."""
        for hunk in hunks:
            self._disturbed.update(dict.fromkeys(hunk.removed + hunk.added, edit))

    def add(self, hunks: Iterable[Hunk], edit: int, instruction: int) -> Step | None:
        """Returns the edit's most telling step, if it goes over old ground."""
        if edit - self._swept_at > 2 * MEMORY:
            self._sweep(edit)
        news: dict[int, tuple[Trail, ...]] = {}
        replacements = self._replacements
        best = None
        for hunk in hunks:
            if hunk.incidental:
                self.overlook([hunk], edit)
                continue
            step = self._follow(hunk, edit, instruction, news)
            if hunk.removed_words and hunk.added_words:
                replacements = (step, *replacements[: _RECENT_REPLACEMENTS - 1])
            if step.follows and (best is None or _weight(step) > _weight(best)):
                best = step
        self._trails.update(news)
        self._replacements = replacements
        return best

    def authors_of(self, hunks: Iterable[Hunk]) -> set[int]:
        """The edits whose lines these hunks take out; none if they also bring in a new line."""
        edits = set()
        for hunk in hunks:
            if not all(line in self._trails for line in hunk.added):
                return set()
            edits.update(trails[0].step.edit for line in hunk.removed if (trails := self._trails.get(line)))
        return edits

    def _sweep(self, edit: int) -> None:
        self._swept_at, oldest = edit, edit - MEMORY
        self._trails = {line: t for line, t in self._trails.items() if t[0].step.edit >= oldest}
        self._disturbed = {line: at for line, at in self._disturbed.items() if at >= oldest}

    def _follow(self, hunk: Hunk, edit: int, instruction: int, news: dict[int, tuple[Trail, ...]]) -> Step:
        known = self._trails.keys()
        if known.isdisjoint(hunk.removed) and known.isdisjoint(hunk.added) and not self._disturbed:
            step = Step(hunk, edit, instruction, -edit, edit)
            if hunk.removed:
                news.update(dict.fromkeys(hunk.removed, (Trail(step, False, 0, bool(hunk.added)),)))
            news.update(dict.fromkeys(hunk.added, (Trail(step, True),)))
            return step

        going, coming = self._matches(hunk, edit)
        outs = {line: _count(trail, False, instruction) for line, trail in going.items()}
        ins = {line: _count(trail, True, instruction) for line, trail in coming.items()}
        out_step = _main_step(going, present=True)
        in_step = _main_step(coming, present=False)
        if in_step and in_step is out_step and max(outs.values()) == 1:
            ins = {line: min(count, 1) for line, count in ins.items()}  # a first undo, whoever wrote the line
        reversals = _reversals(hunk, outs, ins, out_step, in_step)
        for_new = bool(hunk.added) and not coming
        moving_on = for_new and not any(trail.left_for_new for trail in going.values())

        if (mirrored := self._reworded(hunk, edit)) and mirrored.reversals >= reversals:
            reversals = mirrored.reversals + (mirrored.instruction == instruction)
            out_step = in_step = mirrored
            moving_on = False
        if last := max(filter(None, (out_step, in_step)), key=lambda step: step.edit, default=None):
            taken_back = last if not hunk.added or not (last.hunk.removed or moving_on) else None
            design = source.found if reversals and (source := in_step or taken_back) else edit
            counted = last.instruction == instruction and not moving_on
            step = Step(hunk, edit, instruction, last.design, design, reversals, last.edit, counted)
        elif again := _main_step(coming, present=True) or _main_step(going, present=False):
            # The same change twice: something that we did not see took it back.
            step = Step(hunk, edit, instruction, again.found, again.design, again.reversals, again.edit)
        else:
            step = Step(hunk, edit, instruction, -edit, edit)

        ceiling = max(step.reversals, 1)
        for lines, matches, counts, present in (
            (hunk.removed, going, outs, False),
            (hunk.added, coming, ins, True),
        ):
            for line in lines:
                old = matches.get(line)
                left_for_new = bool(old and old.left_for_new) if present else for_new
                trail = Trail(step, present, min(counts.get(line, 0), ceiling), left_for_new)
                others = [t for t in news.get(line) or self._trails.get(line, ()) if t is not old]
                news[line] = (trail, *others[: _PLACES_PER_LINE - 1])
        return step

    def _matches(self, hunk: Hunk, edit: int) -> tuple[Matches, Matches]:
        """The trails that the hunk's removed lines and its added lines have left in this place."""
        verdicts: dict[int, bool] = {}
        sides: tuple[Matches, Matches] = {}, {}
        for lines, matches in zip((hunk.removed, hunk.added), sides, strict=True):
            for line in lines:
                for trail in self._trails.get(line, ()):
                    if (key := id(trail.step)) not in verdicts:
                        verdicts[key] = self._is_same_place(hunk, edit, trail.step)
                    if verdicts[key]:
                        matches[line] = trail
                        break
        going, coming = sides
        if len(hunk.added) == 1 and hunk.removed and coming:
            (trail,) = coming.values()
            if (
                not trail.present
                and trail.step.hunk.added
                and not self._any_changed(hunk.removed, trail.step)
            ):
                return going, {}  # what replaced the line still stands, so this is another place
        return going, coming

    def _is_same_place(self, hunk: Hunk, edit: int, earlier: Step) -> bool:
        then = earlier.hunk
        if edit - earlier.edit > MEMORY:
            return False
        neighbours, old_neighbours = {*hunk.above, *hunk.below}, {*then.above, *then.below}
        if not (neighbours and old_neighbours):
            return True
        old_lines = {*then.removed, *then.added}
        size = len(old_lines.intersection(hunk.removed + hunk.added))
        shared = len(neighbours & (old_neighbours | old_lines))
        if self._differ(hunk.above, then.above, earlier) or self._differ(hunk.below, then.below, earlier):
            return size >= _BLOCK_LINES and 2 * shared >= min(len(neighbours), len(old_neighbours))
        return shared > 0 or size > 1

    def _differ(self, now: tuple[int, ...], then: tuple[int, ...], since: Step) -> bool:
        """Whether each has a neighbour that the other lacks, and that no edit since then explains."""
        return all(
            any(line not in other and not self._any_changed((line,), since) for line in lines)
            for lines, other in ((now, then), (then, now))
        )

    def _any_changed(self, lines: tuple[int, ...], since: Step) -> bool:
        return any(
            self._disturbed.get(line, 0) >= since.edit
            or (line in self._trails and self._trails[line][0].step.edit >= since.edit)
            for line in lines
        )

    def _reworded(self, hunk: Hunk, edit: int) -> Step | None:
        """A recent replacement here that swapped mostly the same words the other way."""
        if len(hunk.removed_words) + len(hunk.added_words) < 3:
            return None
        for step in self._replacements:
            if (
                _are_alike(hunk.removed_words, step.hunk.added_words)
                and _are_alike(hunk.added_words, step.hunk.removed_words)
                and self._any_changed(hunk.removed, step)
                and self._is_same_place(hunk, edit, step)
            ):
                return step
        return None


def _weight(step: Step) -> tuple[bool, int, bool]:
    return step.counted, step.reversals, step.returns


def _count(trail: Trail, present: bool, instruction: int) -> int:
    return trail.reversals + (trail.present != present and trail.step.instruction == instruction)


def _main_step(matches: Matches, present: bool) -> Step | None:
    """The step that last changed the most reversed of these lines."""
    trails = [trail for trail in matches.values() if trail.present == present]
    return max(trails, key=lambda trail: (trail.reversals, trail.step.edit)).step if trails else None


def _reversals(
    hunk: Hunk, outs: dict[int, int], ins: dict[int, int], out_step: Step | None, in_step: Step | None
) -> int:
    """How often the hunk as a whole has been reversed, given how often each of its lines has."""
    going = sorted(outs.values(), reverse=True) if out_step else []
    coming = sorted(ins.values(), reverse=True) if in_step else []
    most_out, most_in = max(going, default=0), max(coming, default=0)
    reversals = min(most_out, most_in)  # a swap, however much else changes around it
    for counts, lines, earlier, other_lines, other_most in (
        (going, hunk.removed, out_step.hunk.added if out_step else (), hunk.added, most_in),
        (coming, hunk.added, in_step.hunk.removed if in_step else (), hunk.removed, most_out),
    ):
        needed = max(2, ceil(SHARE * min(len(lines), len(earlier))))
        if len(counts) >= needed:
            reversals = max(reversals, counts[needed - 1])
        elif counts and len(lines) == 1:  # one line is weak evidence, unless what it trades with agrees
            reversals = max(reversals, min(counts[0], other_most + 1) if other_lines else counts[0])
    return reversals


def _are_alike(words: bytes, others: bytes) -> bool:
    shared = len(words) - len(words.translate(None, others))
    return shared >= SHARE_OF_WORDS * min(len(words), len(others)) > 0
