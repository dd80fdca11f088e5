"""Each file's edits, and whether they go in circles."""

import re
from copy import copy
from string import ascii_uppercase
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from flipwatch.analysis.alerts import Alert
from flipwatch.analysis.checkpoint import Copyable
from flipwatch.analysis.edits.flips import Flips
from flipwatch.analysis.edits.reversals import Story, TrackedHunk
from flipwatch.model.events import Edit
from flipwatch.model.text import one_line

_GENERATED = re.compile(
    r"""
    (?:^|/) (?: node_modules | __pycache__ | __snapshots__ | __generated__ | generated | dist
              | \.venv | \.next | site-packages | [^/]+\.egg-info ) /
    | (?:^|/) (?: go\.sum | go\.work\.sum | npm-shrinkwrap\.json | Package\.resolved | pylock\.toml ) $
    | \. (?: lock | lockb | lockfile | snap | map | pyc | log | tsbuildinfo ) $
    | [.-] lock \. (?: json | ya?ml | hcl ) $
    | (?: \.min | \.pb | \.pb\.gw | _pb2 | _pb2_grpc | [._]generated | [._]gen | \.g | \.freezed ) \.\w+ $
    """,
    re.VERBOSE,
)
"""The paths of files that a program writes."""
FileState = Literal["calm", "wobbling", "oscillating"]

WOBBLING_AT, OSCILLATING_AT = 2, 3
"""Reversals of the same lines."""
BACKTRACKING_AT = 5
"""Replacements undone in a row, as in taking back a rename, that make a file wobble."""
ALERT_EVERY = 3
"""Reversals between one alert and the next, while the flipping goes on."""
SETTLED_AFTER, SETTLED_AFTER_ELSEWHERE = 5, 20
"""Edits that flip nothing: of the file itself, or of any file."""
_STASHED_EDITS = 3
_STASH_MOVES = 4
_SEVERITY: dict[FileState, int] = {"calm": 0, "wobbling": 1, "oscillating": 2}


class Moment(Struct, frozen=True, gc=False):
    position: int
    spent: float
    """Equivalent tokens so far."""
    call: int
    """The index in `Spend.calls` of the latest call, or -1."""
    instruction: int
    """See `Activity.instruction`."""


class EditMark(Struct, frozen=True, gc=False):
    """One edit. Its text is in the event at `moment.position`."""

    at: float
    moment: Moment
    added: int
    removed: int
    by_agent: bool
    undoes: int | None = None
    """The number of the edit that it reverses, counted from 1."""
    design: str = ""
    """A letter for the design that the file holds after it, where designs compete."""


class FileHistory(Copyable):
    def __init__(self, path: str) -> None:
        self.path = path
        self.marks: list[EditMark] = []
        """Every edit, whoever made it."""
        self.edits = 0
        """The agent's edits."""
        self.added = self.removed = 0
        self.generated = bool(_GENERATED.search(path))
        self.state: FileState = "calm"
        """As of now: a file that has settled is calm again."""
        self.worst: FileState = "calm"
        self.flagged_at_edit: int | None = None
        """How many edits the agent had made when the file first oscillated."""
        self.flipping_since: EditMark | None = None
        """The first reversal of the flipping."""
        self.worst_since: EditMark | None = None
        """The first reversal of the flipping that led to the worst state."""
        self._flips = Flips()
        self._letters: dict[int, str] = {}
        self._stash: tuple[frozenset[int], int] = frozenset(), 0
        """The lines of what looks like a stash, and how often they have moved."""
        self._quiet_edits = self._undone_in_a_row = self._until_alert = 0

    def record(self, edit: Edit, moment: Moment) -> TrackedHunk | None:
        """Returns the edit's step if it is a flip."""
        by_agent = edit.author == "agent"
        self.edits += by_agent
        self.added += edit.added
        self.removed += edit.removed
        self.generated |= edit.generated
        step = None if self.generated else self._follow(edit, moment.instruction)
        undoes = _undone_by(step) if step else None
        self.marks.append(EditMark(edit.at, moment, edit.added, edit.removed, by_agent, undoes))
        backtracks = undoes and step and step.counted and step.hunk.removed and step.hunk.added
        self._undone_in_a_row = self._undone_in_a_row + 1 if backtracks else 0
        if step and step.counted and step.reversals >= WOBBLING_AT:
            self._quiet_edits = 0
            self._assign_letters(step)
            first_reversal, _ = _circling(step)[1]
            self.flipping_since = self.flipping_since or self.marks[first_reversal - 1]
            return step
        if self._undone_in_a_row >= BACKTRACKING_AT:
            self._quiet_edits = 0
            self.flipping_since = self.flipping_since or self.marks[-self._undone_in_a_row]
            return step
        if step and step.design in self._letters and self.marks[step.lineage[-1][0] - 1].design:
            self._assign_letters(step)
        self._quiet_edits += by_agent
        if self._quiet_edits == SETTLED_AFTER:
            self.calm_down()
        return None

    def escalate(self, step: TrackedHunk) -> Alert | None:
        """Raise the state for a flip. Returns an alert if one is due."""
        state: FileState = "oscillating" if step.reversals >= OSCILLATING_AT else "wobbling"
        self.state = max(self.state, state, key=_SEVERITY.__getitem__)
        if _SEVERITY[state] > _SEVERITY[self.worst]:
            self.worst, self.worst_since = state, self.flipping_since
        if state != "oscillating":
            return None
        self.flagged_at_edit = self.flagged_at_edit or self.edits
        self._until_alert -= 1
        if self._until_alert > 0:
            return None
        self._until_alert = ALERT_EVERY
        edits = [edit for edit, _ in _circling(step)]
        numbers = ", ".join(map(str, edits[:-1]))
        designs = " ".join(self.marks[edit - 1].design for edit in edits)
        message = (
            f"{one_line(self.path)} is oscillating: the same lines have been reversed {step.reversals} times."
            f" Edits {numbers} and {edits[-1]} went {designs}."
        )
        return Alert("oscillation", message, self.path)

    def calm_down(self) -> None:
        self.state, self.flipping_since, self._until_alert = "calm", None, 0

    def start_afresh(self) -> None:
        self.calm_down()
        self._flips = Flips()

    def _follow(self, edit: Edit, instruction: int) -> TrackedHunk | None:
        number = len(self.marks) + 1
        if number == 1 and edit.kind == "create":
            return None  # the baseline, as for a file that was there from the start
        if edit.author != "agent" or self._is_like_a_stash(edit):
            self._flips.overlook(edit.hunks, number)
            return None
        return self._flips.add(edit.hunks, number, instruction)

    def _is_like_a_stash(self, edit: Edit) -> bool:
        """It only takes back the work of several edits, or moves the lines of an edit that did."""
        stashed, moves = self._stash
        if not moves and len(self._flips.edits_taken_back(edit.hunks)) < _STASHED_EDITS:
            return False
        lines = frozenset(line for hunk in edit.hunks for line in hunk.removed + hunk.added)
        if lines == stashed:
            self._stash = stashed, moves + 1
            return moves < _STASH_MOVES
        is_stash = len(self._flips.edits_taken_back(edit.hunks)) >= _STASHED_EDITS
        self._stash = (lines, 1) if is_stash else (frozenset(), 0)
        return is_stash

    def _assign_letters(self, step: TrackedHunk) -> None:
        """Mark each edit that led to the step with its design's letter."""
        for edit, design in _circling(step):
            if not (mark := self.marks[edit - 1]).design:
                letter = self._letters.setdefault(design, ascii_uppercase[len(self._letters) % 26])
                self.marks[edit - 1] = replace(mark, design=letter)


def _circling(step: TrackedHunk) -> Story:
    """The step's story, without the forward work that came before the first design to return."""
    designs = [design for _, design in step.story]
    returning = (index for index, design in enumerate(designs) if design in designs[index + 1 :])
    return step.story[next(returning, -3) :]  # if none returns, the last three


def _undone_by(step: TrackedHunk) -> int | None:
    edit, design = step.lineage[-1]
    return edit if step.returns and step.design != design else None


class Files(Copyable):
    def __init__(self) -> None:
        self.by_path: dict[str, FileHistory] = {}
        self.edit_ids: set[str] = set()
        self._quiet_edits = 0
        self._settling: dict[str, int] = {}
        """The count of quiet edits at which each flipping file will have settled, soonest first."""
        self._unshared: set[str] = set()
        """Copies share each file's history until one of them changes it."""

    def __copy__(self) -> Self:
        self._unshared = set()
        return super().__copy__()

    def ranked(self) -> list[FileHistory]:
        """Oscillating files first, then the most edited."""
        files = self.by_path.values()
        return sorted(files, key=lambda file: (-_SEVERITY[file.state], file.generated, -file.edits))

    def edited(self) -> list[FileHistory]:
        """Those that the agent edited, in the order of a report: one that has ever oscillated leads."""
        edited = (file for file in self.ranked() if file.edits)
        return sorted(edited, key=lambda file: file.worst != "oscillating")

    def add(self, edit: Edit, path: str, moment: Moment) -> Alert | None:
        """`path` is relative to the run's folder. Returns an alert if the file has begun to oscillate."""
        self.edit_ids.add(edit.id)
        if edit.renamed_from:
            self._rename(edit, path)
        file = self._to_change(path)
        if step := file.record(edit, moment):
            self._settling.pop(path, None)
            self._settling[path] = self._quiet_edits + SETTLED_AFTER_ELSEWHERE
            return file.escalate(step)
        self._quiet_edits += edit.author == "agent"
        while self._settling and self._settling[oldest := next(iter(self._settling))] <= self._quiet_edits:
            del self._settling[oldest]
            self._to_change(oldest).calm_down()
        return None

    def settle(self, path: str) -> None:
        """The user has chosen a version."""
        if path in self.by_path:
            self._to_change(path).start_afresh()

    def _to_change(self, path: str) -> FileHistory:
        if path not in self._unshared:
            self._unshared.add(path)
            self.by_path[path] = copy(self.by_path[path]) if path in self.by_path else FileHistory(path)
        return self.by_path[path]

    def _rename(self, edit: Edit, path: str) -> None:
        """The history moves with the file, unless the new name has one of its own."""
        root = edit.path[: -len(path)]
        old_path = edit.renamed_from.removeprefix(root)
        if "\\" in edit.path and "\\" not in path:
            old_path = old_path.replace("\\", "/")
        if path in self.by_path or old_path not in self.by_path:
            return
        file = self.by_path[path] = copy(self.by_path.pop(old_path))
        self._unshared.discard(old_path)
        file.path, file.generated = path, bool(_GENERATED.search(path))
        self._settling = {path if name == old_path else name: due for name, due in self._settling.items()}
