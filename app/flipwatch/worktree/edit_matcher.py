"""How a logged edit relates to a step between two versions that the watcher saw."""

from functools import cache
from typing import NamedTuple

from flipwatch.diffs import patching
from flipwatch.model.events import Edit
from flipwatch.worktree.versions import MISSING, Versions


class Transition(NamedTuple):
    """From one version of a file to the next, with the times of the later snapshot."""

    before: str
    after: str
    at: float
    read_at: float


class Cut(NamedTuple):
    """The versions inside a step that the watcher missed; None is a missing file."""

    doubt: int
    """0 if the edit fits both ends of the step, 1 if it fits one, 2 if the text had to be made to fit."""
    texts: tuple[str | None, ...]
    ends_with_the_step: bool = False
    """The edit starts from the last of them. Otherwise it ends there."""


class EditMatcher:
    def __init__(self, edit: Edit, versions: Versions) -> None:
        self._edit = edit
        self._text = cache(versions.text)

    def explains(self, step: Transition) -> bool:
        """Whether the step is this edit and nothing else."""
        if step.before == step.after:
            return False
        if self._edit.kind == "delete" or step.after == MISSING:
            return self._edit.kind == "delete" and step.after == MISSING
        before, after = self._text(step.before), self._text(step.after)
        if before is None or after is None:
            return False
        made = patching.apply(self._edit, before, after)
        return made is not None and patching.alike(made, after)

    def cut(self, step: Transition, follows_shell: bool) -> Cut | None:
        """The edit as the first thing in the step, or the last, or else the next after a shell edit."""
        edit, before, after = self._edit, self._text(step.before), self._text(step.after)
        if before is None or after is None:
            return None
        made, undone = patching.apply(edit, before, after), patching.unapply(edit, after, before)
        if made is not None and made != before:
            return Cut(0 if undone is not None else 1, (made,))
        if undone is not None and undone != after:
            return Cut(1, (None if edit.kind == "create" else undone,), ends_with_the_step=True)
        if follows_shell and (grafted := patching.graft(edit, before)) not in (None, before):
            made = patching.apply(edit, grafted or "", after)
            return None if made is None else Cut(2, (grafted, made))
        return None
