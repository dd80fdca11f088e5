"""One file's snapshots, and where among them a logged edit belongs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from flipwatch.model.events import Edit
from flipwatch.worktree.edit_matcher import EditMatcher, Transition
from flipwatch.worktree.tool_runs import Period
from flipwatch.worktree.versions import MISSING, Versions

_REMEMBERED_STEPS = 64


@dataclass(slots=True)
class Snapshot:
    """A file's version as the scanner read it."""

    version: str
    changed_at: float
    read_at: float
    """It can show only edits that were made before this."""
    held_since: float
    """Since when it has been waiting for the log to claim it."""
    restored: bool = False
    """We wrote it, at the user's wish."""
    scratch: bool = False
    """A temporary file, unless the log claims it."""


class History:
    """The snapshots that wait to be released. Where the watcher missed a version, the log supplies it."""

    def __init__(self, versions: Versions, version: str) -> None:
        self._versions = versions
        self.version = version
        """What the file holds after the edits released so far."""
        self.is_unborn = version == MISSING
        """It has not existed yet, as far as released edits say."""
        self.held: list[Snapshot] = []
        self._unclaimed: list[Transition] = []
        """Released as shell edits; the log may yet show them."""

    @property
    def ends_missing(self) -> bool:
        return bool(self.held) and self.held[-1].version == MISSING

    def advance(self, claimed: bool) -> Transition:
        """Release the oldest snapshot."""
        snapshot = self.held.pop(0)
        step = Transition(self.version, snapshot.version, snapshot.changed_at, snapshot.read_at)
        self.version, self.is_unborn = step.after, self.is_unborn and step.after == MISSING
        if claimed:  # the log is in order, so none of its later edits can be inside these
            self._unclaimed = [earlier._replace(read_at=0) for earlier in self._unclaimed]
        else:
            self._unclaimed = [*self._unclaimed[-_REMEMBERED_STEPS:], step]
        return step

    def place(self, edit: Edit, period: Period, now: float) -> int | Transition | None:
        """The index of the held snapshot that the edit made, after adding any that the watcher missed.

        A step instead if the edit was released as part of that; None if the tree shows no trace of it.
        """
        matcher = EditMatcher(edit, self._versions)
        steps = self._held_steps()
        covering = _covering([*self._unclaimed, *steps.values()], period)
        # Steps read while the edit can have been made are `timely`; those that it explains are `exact`.
        timely = {index: step for index, step in steps.items() if step in covering}
        exact = [index for index, step in steps.items() if matcher.explains(step)]
        for index in exact:
            if index in timely:
                return self._claim(index, now)
        for step in covering or self._unclaimed:
            if step in self._unclaimed and matcher.explains(step):
                self._unclaimed.remove(step)
                return step
        if covering and not timely:
            return covering[0]
        # A tool can write a file twice, and log only the outcome.
        for (first, draft), (last, outcome) in pairwise(timely.items()):
            if matcher.explains(outcome._replace(before=draft.before)):
                del self.held[first:last]
                return self._claim(first, now)
        # Some logs date an edit by when they were written.
        for index in exact:
            if steps[index].read_at < period.start and not (timely and period.shell_ran_at(steps[index].at)):
                return self._claim(index, now)
        if not steps:
            latest = self.held[-1].version if self.held else self.version
            self.held.append(Snapshot(latest, edit.at, now, now))
        return self._place_inside(timely or self._held_steps(), matcher, period, now)

    def _held_steps(self) -> dict[int, Transition]:
        befores = [self.version, *(snapshot.version for snapshot in self.held)]
        return {
            index: Transition(befores[index], snapshot.version, snapshot.changed_at, snapshot.read_at)
            for index, snapshot in enumerate(self.held)
            if not snapshot.restored
        }

    def _place_inside(
        self, steps: dict[int, Transition], matcher: EditMatcher, period: Period, now: float
    ) -> int | None:
        """No step is the edit alone, so find one that holds it and more."""
        tried = ((matcher.cut(step, period.follows_shell), index) for index, step in steps.items())
        cuts = [(cut, index) for cut, index in tried if cut]
        if not cuts:
            changed = (index for index, step in steps.items() if step.before != step.after)
            return next(changed, None)
        # A tool writes just before it ends, so of equal fits the latest is best.
        cut, index = min(reversed(cuts), key=lambda found: found[0].doubt)
        rest = self.held[index]
        versions = [MISSING if text is None else self._versions.add(text.encode()) for text in cut.texts]
        made_at = min(rest.changed_at, period.start)
        self.held[index:index] = [replace(rest, version=version, changed_at=made_at) for version in versions]
        if cut.ends_with_the_step:
            return self._claim(index + len(versions), now)
        rest.held_since = now  # the log may be about to explain that too
        return index + len(versions) - 1

    def _claim(self, index: int, now: float) -> int:
        """Returns `index`. A copy stays held, since the snapshot may hide more edits that cancel out."""
        self.held.insert(index + 1, replace(self.held[index], held_since=now))
        return index


def _covering(steps: Iterable[Transition], period: Period) -> list[Transition]:
    """The steps that can hold an edit made in that period."""
    covering = []
    for step in steps:
        if step.read_at >= period.start:
            covering.append(step)
            if step.read_at >= period.end:
                break
    return covering
