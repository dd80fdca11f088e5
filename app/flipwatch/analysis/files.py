"""Each file's edits, and whether they go in circles."""

from copy import copy
from typing import Literal, Self

from msgspec import Struct

from flipwatch.analysis.alerts import Alert
from flipwatch.analysis.checkpoint import Copyable
from flipwatch.events import Edit

FileState = Literal["calm", "wobbling", "oscillating"]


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
        self.generated = False
        self.state: FileState = "calm"
        """As of now: a file that has settled is calm again."""
        self.worst: FileState = "calm"
        self.flagged_at_edit: int | None = None
        self.flipping_since: EditMark | None = None
        """The first reversal of the flipping."""


class Files(Copyable):
    def __init__(self) -> None:
        self.by_path: dict[str, FileHistory] = {}
        self._seen: set[str] = set()

    def __copy__(self) -> Self:
        twin = super().__copy__()
        twin.by_path = {path: copy(history) for path, history in self.by_path.items()}
        return twin

    def ranked(self) -> list[FileHistory]:
        """Oscillating files first, then the most edited."""
        return sorted(self.by_path.values(), key=lambda file: -file.edits)

    def is_new(self, edit: Edit) -> bool:
        return edit.id not in self._seen

    def add(self, edit: Edit, path: str, moment: Moment) -> Alert | None:
        """`path` is relative to the run's folder. Returns an alert if the file has begun to oscillate."""
        self._seen.add(edit.id)
        file = self.by_path.get(path) or self.by_path.setdefault(path, FileHistory(path))
        file.marks.append(EditMark(edit.at, moment, edit.added, edit.removed, edit.author == "agent"))
        file.edits += edit.author == "agent"
        file.added += edit.added
        file.removed += edit.removed
        return None

    def settle(self, path: str) -> None:
        """The user has chosen a version."""
