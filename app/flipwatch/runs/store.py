"""The folder of stored runs."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
import platformdirs

from flipwatch.model.errors import UserError
from flipwatch.model.events import RunStarted
from flipwatch.model.text import encodable
from flipwatch.runs.journal import read_journal


def state_folder() -> Path:
    return Path(os.environ.get("FLIPWATCH_HOME") or platformdirs.user_state_dir("flipwatch")).absolute()


class _ActiveSession(msgspec.Struct):
    sessions: list[str]


@dataclass(unsafe_hash=True)
class StoredRun:
    folder: Path

    def __post_init__(self) -> None:
        self.id = self.folder.name
        self.journal = self.folder / "journal.jsonl"
        self.debug_log = self.folder / "debug.log"
        self.socket_link = self.folder / "control.sock"
        self.active_session = self.folder / "active_session.json"
        self.lock = self.folder / "supervisor.lock"

    @classmethod
    def create(cls) -> Self:
        folder = state_folder() / "runs" / os.urandom(4).hex()
        try:
            for private in (folder.parent.parent, folder.parent, folder):
                private.mkdir(0o700, parents=True, exist_ok=private != folder)
        except OSError as error:
            raise UserError(f"cannot create {folder}: {error.strerror}; set FLIPWATCH_HOME") from error
        return cls(folder)

    @property
    def session_ids(self) -> list[str]:
        with suppress(OSError, ValueError):
            return msgspec.json.decode(self.active_session.read_bytes(), type=_ActiveSession).sessions
        return []

    @property
    def created(self) -> float:
        return (self.lock if self.lock.exists() else self.journal).stat().st_mtime

    def claim(self) -> int:
        """Mark the run as live for as long as the returned descriptor is open in any process."""
        import fcntl

        descriptor = os.open(self.lock, os.O_WRONLY | os.O_CREAT, 0o600)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        return descriptor

    def is_live(self) -> bool:
        try:
            with self.lock.open("rb") as lock:
                import fcntl

                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def belongs_to(self, folder: Path) -> bool:
        """It worked in that folder, or was started from it."""
        with suppress(UserError):
            if isinstance(start := next(read_journal(self.journal).read(), None), RunStarted):
                return encodable(str(folder)) in (start.cwd, start.started_from)
        return False


def write_private(path: Path, content: bytes) -> Path:
    """Replace a file in one step, so that no reader sees half of it."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}")
    draft.touch(0o600)
    draft.write_bytes(content)
    return draft.replace(path)


def stored_runs() -> list[StoredRun]:
    return [StoredRun(journal.parent) for journal in state_folder().glob("runs/*/journal.jsonl")]


def find_run(name: str) -> StoredRun | None:
    """`name` is a run's id, a prefix of one, or `last`: this folder's newest run."""
    if name == "last":
        for run in sorted(stored_runs(), key=lambda run: run.created, reverse=True):
            if run.belongs_to(Path.cwd()):
                return run
        raise UserError(f"no run has been started in {Path.cwd()}; `flipwatch ls` lists the others")
    matches = [run for run in stored_runs() if name and run.id.startswith(name)]
    if len(matches) > 1:
        raise UserError(f"{name} could be any of {', '.join(sorted(run.id for run in matches)[:5])}")
    return matches[0] if matches else None
