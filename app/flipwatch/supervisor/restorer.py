"""Put back the version of a file that the user has chosen, losing nothing."""

import difflib
import time
from collections.abc import Sequence

from flipwatch.analysis.state import RunState
from flipwatch.model.errors import UserError
from flipwatch.model.events import Edit, Event, VersionKept
from flipwatch.supervisor.recorder import Recorder
from flipwatch.worktree import WorkingTree


class Restorer:
    def __init__(self, tree: WorkingTree, recorder: Recorder) -> None:
        self._tree, self._recorder = tree, recorder
        self._edits: dict[int, tuple[str, str, str]] = {}
        self._previewed: tuple[str, int, bytes | None] | None = None
        recorder.listeners.append(self._remember)

    def preview(self, path: str, version: int) -> str:
        wanted, current = self._version(path, version), self._tree.read(path)
        self._previewed = path, version, current
        old, new = ((content or b"").decode(errors="replace").splitlines() for content in (current, wanted))
        return "\n".join(difflib.unified_diff(old, new, "now", f"version {version}", lineterm=""))

    def keep(self, path: str, version: int) -> None:
        wanted, current = self._version(path, version), self._tree.read(path)
        if self._previewed != (path, version, current):
            raise UserError(f"{path} has changed since the preview. Look at it again.")
        self._recorder.record(VersionKept(time.time(), path, version, current or b""))
        if not self._recorder.is_on_disk():
            raise UserError(
                f"{path} is unchanged, because its content could not be saved in the journal first."
            )
        self._tree.restore(path, wanted)

    def _version(self, path: str, version: int) -> bytes | None:
        """None is a version in which the file does not exist."""
        file = self._recorder.state.files.by_path.get(path)
        if file and 0 <= version <= len(file.marks):
            kind, before, after = self._edits.get(
                file.marks[max(version, 1) - 1].moment.position, ("", "", "")
            )
            if kind == ("delete" if version else "create") and (before or after):
                return None
            if (digest := after if version else before) and (
                content := self._tree.version(digest)
            ) is not None:
                return content
        raise UserError(f"That version of {path} was not seen in the working tree, so it cannot be restored.")

    def _remember(self, batch: Sequence[Event], state: RunState) -> None:
        for position, event in enumerate(batch, state.position - len(batch)):
            if isinstance(event, Edit):
                self._edits[position] = event.kind, event.before, event.after
