"""Append events to a journal, within a size limit and through a full disk."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from flipwatch.model.errors import UserError
from flipwatch.model.events import Event, Output
from flipwatch.runs.journal import HEADER_LINE, encode, without_content, without_output

MAX_BYTES_WITH_OUTPUT = 128 << 20
"""Past this size a journal takes figures only."""


class JournalWriter:
    def __init__(self, path: Path, with_content: bool = True) -> None:
        self.path = path
        self.error: str | None = None
        """Why the last write failed. What it left unwritten is tried again with the next."""
        self._with_content = with_content
        self._unwritten = bytearray(HEADER_LINE)
        self._size = 0
        self._full_told = False
        try:
            self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
            if path.is_file():
                path.chmod(0o600)  # it may have existed
        except OSError as error:
            raise UserError(f"cannot write {path}: {error.strerror}") from error
        self.write([])

    def write(self, batch: Sequence[Event]) -> None:
        self._unwritten += encode(self._fit(batch))
        try:
            while self._unwritten:
                written = os.write(self._descriptor, self._unwritten)
                self._size += written
                del self._unwritten[:written]
            self.error = None
        except OSError as error:
            self.error = error.strerror

    def is_on_disk(self) -> bool:
        """Wait until everything written would survive a power cut."""
        try:
            os.fsync(self._descriptor)
        except OSError:
            return False
        return not self._unwritten

    def close(self) -> None:
        os.close(self._descriptor)

    def _fit(self, batch: Sequence[Event]) -> Iterator[Event]:
        events = iter(batch) if self._with_content else map(without_content, batch)
        if self._size < MAX_BYTES_WITH_OUTPUT and not self.error:
            self._full_told = False
            yield from events
            return
        for event in events:
            if not self._full_told:
                self._full_told = True
                yield Output(event.at, "notice", "The journal is full: output is left out from here on.")
            if not (isinstance(event, Output) and event.kind in ("stdout", "stderr")):
                yield without_output(event)
