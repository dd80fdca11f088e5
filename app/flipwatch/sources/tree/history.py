"""One file's snapshots, and where among them a logged edit belongs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from flipwatch.events import Edit
from flipwatch.sources.tree import patching
from flipwatch.sources.tree.versions import MISSING, Versions

_CLOCK_TICK_SECONDS = 0.012
"""File times come from a coarse clock, and logs round theirs."""
_REMEMBERED_STEPS = 64


@dataclass(slots=True)
class Snapshot:
    version: str
    changed_at: float
    held_since: float
    restored: bool = False
    """We wrote it, at the user's wish."""
    scratch: bool = False
    """A temporary file, unless the log claims it."""


class Step(NamedTuple):
    before: str
    after: str
    at: float


class Period(NamedTuple):
    """When a logged edit can have been made."""

    start: float
    end: float

    def holds(self, at: float) -> bool:
        return self.start - _CLOCK_TICK_SECONDS <= at <= self.end + _CLOCK_TICK_SECONDS


class History:
    """The watcher can miss a version, and the log does not show shell edits. Together they miss little."""

    def __init__(self, versions: Versions, version: str) -> None:
        self._versions = versions
        self.version = version
        """What the file holds after the edits released so far."""
        self.is_unborn = version == MISSING
        """It has not existed yet, as far as released edits say."""
        self.held: list[Snapshot] = []
        self._unclaimed: list[Step] = []
        """Released since the last logged edit; the log may yet show them."""

    def advance(self, claimed: bool) -> Step:
        """Release the oldest snapshot."""
        snapshot = self.held.pop(0)
        step, self.version = Step(self.version, snapshot.version, snapshot.changed_at), snapshot.version
        self.is_unborn = self.is_unborn and step.after == MISSING
        if claimed:
            self._unclaimed.clear()
        elif step.before != step.after:
            self._unclaimed = [*self._unclaimed[-_REMEMBERED_STEPS:], step]
        return step

    def place(self, edit: Edit, period: Period, now: float) -> int | Step | None:
        """The index of the held snapshot that the edit made, after adding any that the watcher missed.

        A step instead if the edit was released as part of that; None if the tree shows no trace of it.
        """
        text = cache(self._versions.text)
        befores = [self.version, *(snapshot.version for snapshot in self.held)]
        steps = {
            index: Step(befores[index], snapshot.version, snapshot.changed_at)
            for index, snapshot in enumerate(self.held)
            if not snapshot.restored
        }
        exact = [index for index, step in steps.items() if _explains(edit, step, text)]
        timely = [index for index, step in steps.items() if period.holds(step.at)]
        released = [step for step in self._unclaimed if period.holds(step.at)]
        if index_list := [index for index in exact if index in timely]:
            return index_list[0]
        if explained := [step for step in released if _explains(edit, step, text)]:
            del self._unclaimed[: self._unclaimed.index(explained[0]) + 1]
            return explained[0]
        if (index := self._skip_drafts(edit, steps, timely, text)) is not None:
            return index
        later = [index for index, step in steps.items() if step.at > period.end and index not in timely][:1]
        if index_list := [index for index in exact if not later or index <= later[0]]:
            return index_list[0]
        if released and not timely:
            return released[0]
        if (index := self._split(edit, {i: steps[i] for i in timely + later}, now, text)) is not None:
            return index
        if index_list := [i for i in timely or steps if steps[i].before != steps[i].after]:
            return index_list[0]
        return self._split_unseen(edit, now, text)

    def _skip_drafts(
        self, edit: Edit, steps: dict[int, Step], timely: list[int], text: Callable[[str], str | None]
    ) -> int | None:
        """A tool can write a file twice, and log only the outcome."""
        for first in timely[:_REMEMBERED_STEPS]:
            for last in (first + 1, first + 2):
                if last in timely and _explains(edit, steps[last]._replace(before=steps[first].before), text):
                    del self.held[first:last]
                    return first
        return None

    def _split(
        self, edit: Edit, steps: dict[int, Step], now: float, text: Callable[[str], str | None]
    ) -> int | None:
        """Find a step that holds the edit and more, and cut it in two."""
        cuts = []
        for index, step in steps.items():
            before, after = text(step.before), text(step.after)
            if before is None or after is None:
                continue
            made, undone = patching.apply(edit, before, after), patching.unapply(edit, after, before)
            if made is not None and made != before:
                cuts.append((undone is None, index, False, self._versions.add(made.encode())))
            elif undone is not None and undone != after:
                missing = edit.kind == "create"
                cuts.append((True, index, True, MISSING if missing else self._versions.add(undone.encode())))
        if not cuts:
            return None
        _, index, edit_is_last, version = min(cuts)
        rest = self.held[index]
        self.held.insert(index, replace(rest, version=version, changed_at=min(rest.changed_at, edit.at)))
        rest.held_since = now  # the log may be about to explain that too
        return index + edit_is_last

    def _split_unseen(self, edit: Edit, now: float, text: Callable[[str], str | None]) -> int | None:
        """The file went away from its latest version and came back before the watcher looked."""
        latest = self.held[-1].version if self.held else self.version
        self.held.append(Snapshot(latest, edit.at, now))
        return self._split(edit, {len(self.held) - 1: Step(latest, latest, edit.at)}, now, text)


def _explains(edit: Edit, step: Step, text: Callable[[str], str | None]) -> bool:
    if step.before == step.after:
        return False
    if edit.kind == "delete" or step.after == MISSING:
        return edit.kind == "delete" and step.after == MISSING
    before, after = text(step.before), text(step.after)
    if before is None or after is None:
        return False
    made = patching.apply(edit, before, after)
    return made is not None and patching.alike(made, after)
