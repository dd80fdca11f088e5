"""Count how often the same lines of one file have gone back and forth in one place."""

from collections.abc import Iterable
from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from flipwatch.analysis.checkpoint import Copyable
from flipwatch.events import Hunk

SHARE = 0.4
"""How much of a design's lines must come back for the design to have come back."""
MEMORY = 50
"""A change is forgotten after this many edits of its file."""
_PLACES_PER_LINE = 8
_RECENT_REPLACEMENTS = 4
_STORY_LENGTH = 6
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
    lineage: tuple[tuple[int, int], ...] = ()
    """The last few edits of these lines before this one, each with the design that it left."""
    counted: bool = False
    """It is a reversal, and no new instruction asked for it."""

    @property
    def returns(self) -> bool:
        return self.design != self.edit

    @property
    def story(self) -> tuple[tuple[int, int], ...]:
        return (*self.lineage[1 - _STORY_LENGTH :], (self.edit, self.design))


class Trail(Struct, frozen=True, gc=False):
    """The latest change to one line in one place."""

    step: Step
    present: bool
    reversals: int = 0
    left_for_new: bool = False
    """When it last went out, lines that had never been there came in."""


Matches = dict[int, Trail]
Trails = dict[int, tuple[Trail, ...]]


class Flips(Copyable):
    def __init__(self) -> None:
        self._trails: Trails = {}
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
        news: Trails = {}
        replacements = self._replacements
        best = None
        for hunk in hunks:
            if hunk.incidental:
                self.overlook([hunk], edit)
                continue
            step = self._follow(hunk, edit, instruction, news)
            if hunk.removed_words and hunk.added_words:
                replacements = (step, *replacements[: _RECENT_REPLACEMENTS - 1])
            if step.lineage and (best is None or _weight(step) > _weight(best)):
                best = step
        self._trails.update(news)
        self._replacements = replacements
        return best

    def authors_of(self, hunks: Iterable[Hunk]) -> set[int]:
        """The edits whose lines these hunks take out; none if they also bring in a new line."""
        edits: set[int] = set()
        for hunk in hunks:
            if not all(line in self._trails for line in hunk.added):
                return set()
            edits.update(trails[0].step.edit for line in hunk.removed if (trails := self._trails.get(line)))
        return edits

    def _sweep(self, edit: int) -> None:
        self._swept_at, oldest = edit, edit - MEMORY
        self._trails = {line: t for line, t in self._trails.items() if t[0].step.edit >= oldest}
        self._disturbed = {line: at for line, at in self._disturbed.items() if at >= oldest}

    def _follow(self, hunk: Hunk, edit: int, instruction: int, news: Trails) -> Step:
        step = Step(hunk, edit, instruction, -edit, edit)
        going, coming = self._matches(step)
        if coming and self._is_another_slot(hunk, coming):
            coming = {}
        for_new = bool(hunk.added) and not coming
        outs: dict[int, int] = {}
        ins: dict[int, int] = {}
        if going or coming:
            outs, ins = _counts(going, False, instruction), _counts(coming, True, instruction)
            step = _judge(step, going, coming, outs, ins)
        if mirrored := self._reworded(step):
            counted = mirrored.instruction == instruction
            reversals = (mirrored.reversals if mirrored.returns else 0) + counted
            if reversals > step.reversals or (reversals == step.reversals and not step.returns):
                step = _after(mirrored, step, mirrored.found, reversals, counted)
        if hunk.removed:
            self._mark(hunk.removed, Trail(step, False, 0, for_new), going, outs, news)
        if hunk.added:
            self._mark(hunk.added, Trail(step, True), coming, ins, news)
        return step

    def _mark(
        self, lines: tuple[int, ...], plain: Trail, matches: Matches, counts: dict[int, int], news: Trails
    ) -> None:
        step, present = plain.step, plain.present
        marked: Trails = dict.fromkeys(lines, (plain,))
        for line in (self._trails.keys() & lines) | (news.keys() & lines):
            trail, others = plain, news.get(line) or self._trails[line]
            if old := matches.get(line):
                # A line that merely rides along in unrelated changes does not build up a count.
                count = min(counts[line], step.reversals or 1)
                trail = Trail(step, present, count, old.left_for_new if present else plain.left_for_new)
                others = tuple([other for other in others if other is not old])
            marked[line] = (trail, *others[: _PLACES_PER_LINE - 1])
        news.update(marked)

    def _matches(self, step: Step) -> tuple[Matches, Matches]:
        """The trails that the step's removed lines and its added lines have left in its place."""
        hunk, trails = step.hunk, self._trails
        removed, added = trails.keys() & hunk.removed, trails.keys() & hunk.added
        if not (removed or added):
            return {}, {}
        earlier: dict[int, list[Step]] = {}
        for line in (*removed, *added):
            for trail in trails[line]:
                earlier.setdefault(id(trail.step), []).append(trail.step)
        here = {key for key, met in earlier.items() if self._is_same_place(step, met[0], len(met))}
        return (
            {line: t for line in removed for t in reversed(trails[line]) if id(t.step) in here},
            {line: t for line in added for t in reversed(trails[line]) if id(t.step) in here},
        )

    def _is_another_slot(self, hunk: Hunk, coming: Matches) -> bool:
        """A lone line cannot be back where it was while what replaced it still stands."""
        if len(hunk.added) > 1 or not hunk.removed:
            return False
        trail = coming[hunk.added[0]]
        return not (trail.present or not trail.step.hunk.added or self._any_changed(hunk.removed, trail.step))

    def _is_same_place(self, step: Step, earlier: Step, lines_in_common: int) -> bool:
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
        if self._differ(hunk.above, then.above, earlier) or self._differ(hunk.below, then.below, earlier):
            return lines_in_common >= _BLOCK_LINES and 2 * shared >= min(len(neighbours), len(old_neighbours))
        return shared > 0 or lines_in_common > 1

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

    def _reworded(self, step: Step) -> Step | None:
        """A recent replacement here that swapped mostly the same words the other way."""
        hunk = step.hunk
        if not (hunk.removed_words and hunk.added_words):
            return None
        for earlier in self._replacements:
            if (
                _are_alike(hunk.added_words, earlier.hunk.removed_words)
                and _are_alike(hunk.removed_words, earlier.hunk.added_words)
                and self._any_changed(hunk.removed, earlier)
                and self._is_same_place(step, earlier, lines_in_common=2)
            ):
                return earlier
        return None


def _weight(step: Step) -> tuple[bool, int, bool]:
    return step.counted, step.reversals, step.returns


def _counts(matches: Matches, present: bool, instruction: int) -> dict[int, int]:
    return {
        line: trail.reversals + (trail.present != present and trail.step.instruction == instruction)
        for line, trail in matches.items()
    }


def _main_step(matches: Matches, present: bool) -> Step | None:
    """The step that last changed the most reversed of these lines."""
    main, rank = None, (0, 0)
    for trail in matches.values():
        if trail.present == present and (trail.reversals, trail.step.edit) > rank:
            main, rank = trail.step, (trail.reversals, trail.step.edit)
    return main


def _after(last: Step, step: Step, design: int, reversals: int, counted: bool) -> Step:
    hunk = step.hunk
    if not (hunk.above or hunk.below) and (last.hunk.above or last.hunk.below):
        hunk = replace(hunk, above=last.hunk.above, below=last.hunk.below)
    return Step(hunk, step.edit, step.instruction, last.design, design, reversals, last.story, counted)


def _judge(step: Step, going: Matches, coming: Matches, outs: dict[int, int], ins: dict[int, int]) -> Step:
    """What a hunk amounts to, given the trails of its lines and their counts of reversals."""
    hunk = step.hunk
    out_step, in_step = _main_step(going, present=True), _main_step(coming, present=False)
    last = in_step if in_step and not (out_step and out_step.edit > in_step.edit) else out_step
    if last is None:  # the same change twice: something that we did not see took it back
        again = next(iter((coming or going).values())).step
        if len(going) + len(coming) < SHARE * (len(hunk.removed) + len(hunk.added)):
            return step
        return replace(_after(again, step, again.design, again.reversals, False), found=again.found)
    if in_step is out_step and max(outs.values()) <= 1:  # a first undo, whoever first wrote the lines
        ins.update(dict.fromkeys(ins, max(outs.values())))
    if len(hunk.removed) == 1 and not hunk.added and len(last.hunk.added) > 2 and max(outs.values()) == 1:
        outs[hunk.removed[0]] = 0  # dropping one line does not undo the edit that wrote it
    reversals = _reversals(hunk, outs, ins, out_step, in_step)
    moving_on = bool(hunk.added) and not coming and not any(t.left_for_new for t in going.values())
    design = step.edit
    if in_step and (reversals > 1 or len(coming) >= SHARE * len(in_step.hunk.removed)):
        design = in_step.found
    elif not (moving_on or coming or (hunk.added and last.hunk.removed)):
        design = last.found if reversals > 1 or len(going) >= SHARE * len(last.hunk.added) else design
    # A lone line that is deleted who knows where could be any of its kind.
    is_doubtful = reversals == 2 and len(hunk.removed) == 1 and not (hunk.added or hunk.above or hunk.below)
    counted = last.instruction == step.instruction and not (moving_on or is_doubtful)
    return _after(last, step, design, reversals, counted)


def _reversals(
    hunk: Hunk, outs: dict[int, int], ins: dict[int, int], out_step: Step | None, in_step: Step | None
) -> int:
    """How often the hunk as a whole has been reversed, given how often each of its lines has."""
    going = sorted(outs.values(), reverse=True) if out_step else []
    coming = sorted(ins.values(), reverse=True) if in_step else []
    most_out, most_in = max(going, default=0), max(coming, default=0)
    reversals = min(most_out, most_in) if out_step is in_step else 0  # a swap, whatever else changes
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
    return shared > 1 and 3 * shared >= len(words) + len(others)
