"""Judge one hunk, given what has happened to its lines in the same place. `flips.py` finds that out.

A design is what one place of a file holds. It is known by the number of the edit that first brought it, and
what stood there before edit N first changed it is design -N.
"""

from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from flipwatch.model.events import Hunk

SHARE = 0.4
"""How much of a design's lines must come back for the design to have come back."""
_STORY_LENGTH = 6

Story = tuple[tuple[int, int], ...]
"""Edits of the same lines in order, each with the design that it left."""


class TrackedHunk(Struct, frozen=True, gc=False):
    """One hunk in the file's history: it turned the design `found` into `design`."""

    hunk: Hunk
    edit: int
    instruction: int
    """See `Activity.instruction`."""
    found: int
    design: int
    reversals: int = 0
    lineage: Story = ()
    """The last few edits of these lines before this one."""
    counted: bool = False
    """It is a reversal, and no new instruction asked for it."""

    @property
    def returns(self) -> bool:
        """It brings back an earlier design."""
        return self.design != self.edit

    @property
    def story(self) -> Story:
        return (*self.lineage[1 - _STORY_LENGTH :], (self.edit, self.design))


class Trail(Struct, frozen=True, gc=False):
    """The latest change to one line in one place."""

    step: TrackedHunk
    present: bool
    """The step added the line, as opposed to removing it."""
    reversals: int = 0
    left_for_new: bool = False
    """When it was last removed, lines that had never been there came in."""


Matches = dict[int, Trail]
"""For each line on one side of a hunk, the trail that it has left in the hunk's place."""
Counts = dict[int, int]
"""For each of those lines, its reversals with this hunk included."""


def tally(matches: Matches, present: bool, instruction: int) -> Counts:
    """`present` is whether the hunk adds these lines. A change after a new instruction is no reversal."""
    return {
        line: trail.reversals + (trail.present != present and trail.step.instruction == instruction)
        for line, trail in matches.items()
    }


def follow_on(
    last: TrackedHunk, step: TrackedHunk, design: int, reversals: int, counted: bool
) -> TrackedHunk:
    """`step` as the next in the story of `last`, whose neighbours it takes if it has none."""
    hunk = step.hunk
    if not (hunk.above or hunk.below) and (last.hunk.above or last.hunk.below):
        hunk = replace(hunk, above=last.hunk.above, below=last.hunk.below)
    return TrackedHunk(hunk, step.edit, step.instruction, last.design, design, reversals, last.story, counted)


def judge(
    step: TrackedHunk, removed: Matches, added: Matches, removed_counts: Counts, added_counts: Counts
) -> TrackedHunk:
    """What a hunk amounts to. It corrects the counts in place, for the trails that the lines will leave."""
    hunk = step.hunk
    # The step that wrote what this one removes, and the step that dropped what this one adds.
    writer, dropper = _main_step(removed, present=True), _main_step(added, present=False)
    last = dropper if dropper and not (writer and writer.edit > dropper.edit) else writer
    if last is None:
        return _repeat(step, removed, added)

    if dropper is writer and max(removed_counts.values()) <= 1:  # a first undo, whoever first wrote the lines
        added_counts.update(dict.fromkeys(added_counts, max(removed_counts.values())))
    drops_one_line = len(hunk.removed) == 1 and not hunk.added
    if drops_one_line and len(last.hunk.added) > 2 and max(removed_counts.values()) == 1:
        removed_counts[hunk.removed[0]] = 0  # that does not undo the edit that wrote it
    reversals = _hunk_reversals(hunk, removed_counts, added_counts, writer, dropper)

    moving_on = bool(hunk.added) and not added and not any(trail.left_for_new for trail in removed.values())
    design = step.edit
    if dropper and (reversals > 1 or len(added) >= SHARE * len(dropper.hunk.removed)):
        design = dropper.found
    elif not (moving_on or added or (hunk.added and last.hunk.removed)):
        design = last.found if reversals > 1 or len(removed) >= SHARE * len(last.hunk.added) else design
    # A lone line that is deleted without neighbours could be any of its kind.
    is_doubtful = reversals == 2 and drops_one_line and not (hunk.above or hunk.below)
    counted = last.instruction == step.instruction and not (moving_on or is_doubtful)
    return follow_on(last, step, design, reversals, counted)


def _main_step(matches: Matches, present: bool) -> TrackedHunk | None:
    """The step that last changed the most reversed of these lines."""
    main, rank = None, (0, 0)
    for trail in matches.values():
        if trail.present == present and (trail.reversals, trail.step.edit) > rank:
            main, rank = trail.step, (trail.reversals, trail.step.edit)
    return main


def _repeat(step: TrackedHunk, removed: Matches, added: Matches) -> TrackedHunk:
    """The same change for a second time: something that we did not see took it back in between."""
    if len(removed) + len(added) < SHARE * (len(step.hunk.removed) + len(step.hunk.added)):
        return step
    first = next(iter((added or removed).values())).step
    return replace(follow_on(first, step, first.design, first.reversals, counted=False), found=first.found)


def _hunk_reversals(
    hunk: Hunk,
    removed_counts: Counts,
    added_counts: Counts,
    writer: TrackedHunk | None,
    dropper: TrackedHunk | None,
) -> int:
    """How often the hunk as a whole has been reversed: the count that enough lines on either side reach."""
    removed = sorted(removed_counts.values(), reverse=True) if writer else []
    added = sorted(added_counts.values(), reverse=True) if dropper else []
    most_removed, most_added = max(removed, default=0), max(added, default=0)
    reversals = min(most_removed, most_added) if writer is dropper else 0  # a swap, whatever else changes
    for counts, lines, earlier, other_lines, other_most in (
        (removed, hunk.removed, writer.hunk.added if writer else (), hunk.added, most_added),
        (added, hunk.added, dropper.hunk.removed if dropper else (), hunk.removed, most_removed),
    ):
        needed = max(2, ceil(SHARE * min(len(lines), len(earlier))))
        if len(counts) >= needed:
            reversals = max(reversals, counts[needed - 1])
        elif counts and len(lines) == 1:  # one line is weak evidence, unless what it trades with agrees
            reversals = max(reversals, min(counts[0], other_most + 1) if other_lines else counts[0])
    return reversals
