"""Refuse an output file that would destroy something, before anything is written."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from flipwatch.agents.formats import USAGE_LINES, recognise_file
from flipwatch.model.errors import UserError
from flipwatch.runs.feed import is_journal
from flipwatch.runs.store import stored_runs
from flipwatch.settings.files import settings_files


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None], folder: Path) -> None:
    """Files are compared by identity, so that no link or other spelling gets past."""
    files = list(filter(None, outputs))
    if not files:
        return
    if len({_identity(file) or file.resolve() for file in files}) < len(files):
        raise UserError("--report and --journal must be different files")
    stdin = Path("/dev/stdin")
    causes = {
        **dict.fromkeys((_identity(run.journal) for run in stored_runs()), "a stored run's journal"),
        **dict.fromkeys(
            map(_identity, [*inputs, *settings_files(folder), stdin]), "an input of this command"
        ),
    }
    for file in files:
        if file.is_dir() or not os.access(file if file.exists() else file.parent, os.W_OK):
            raise UserError(f"cannot write {file}")
        if (identity := _identity(file)) and (cause := causes.get(identity) or _kind_of_log(file)):
            raise UserError(f"{file} is {cause}; write to another file")


def _identity(path: Path | None) -> tuple[int, int] | None:
    """None unless it is a regular file: a terminal, a pipe or /dev/null loses nothing."""
    with suppress(OSError):
        if path and path.is_file():
            return path.stat().st_dev, path.stat().st_ino
    return None


def _kind_of_log(file: Path) -> str | None:
    # SQLite keeps a database's newest rows in a second file.
    log = Path(str(file.resolve()).removesuffix("-wal"))
    with suppress(UserError):
        if not is_journal(log) and (format := recognise_file(log).format) is not USAGE_LINES:
            return f"a log of {format.name}"
    return None
