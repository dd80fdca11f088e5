"""Decode DeepSeek Harness's session log."""

import math
from collections.abc import Iterable
from pathlib import Path

import msgspec

from flipwatch.agents.dsh.folders import LOG_NAME, Subagents, header_in, newest_log
from flipwatch.agents.dsh.rows import Data, Row
from flipwatch.agents.dsh.thread import Thread
from flipwatch.logs.decoder import Decoder, refuse_unknown_format
from flipwatch.model.events import Event, SessionStarted

FORMATS = range(5)


class SessionLog(Decoder[Row]):
    """With `main`, the log of one of that session's subagents. Rows before `since` are left out."""

    rows = msgspec.json.Decoder(Row)
    row_types = frozenset({"session", *Thread.HANDLERS})

    def __init__(self, path: Path, main: str = "", since: float = 0.0) -> None:
        self._path, self._main, self._since = path.absolute(), main, since
        self._subagents = Subagents(self._path.parent)
        self._thread: Thread | None = None
        self._in_seed = False
        self._seed_length = 0

    def companions(self) -> Iterable[Path]:
        folder = self._path.parent
        if not (LOG_NAME.fullmatch(self._path.name) and (header := header_in(folder))):
            return ()
        upgrade = [log] if (log := newest_log(folder)) and log != self._path else []
        return [*upgrade, *self._subagents.logs(header.id)]

    def for_companion(self, path: Path) -> "SessionLog":
        if path.parent == self._path.parent:  # a resume copied the session into a newer format
            return SessionLog(path, since=math.nextafter(self.at, math.inf))
        header = header_in(self._path.parent)
        return SessionLog(path, header.id if header else self._path.parent.name)

    def decode(self, row: Row) -> Iterable[Event]:
        if row.type == "session":
            return self._begin(row)
        if row.type not in self.row_types or self._is_inherited(row):
            return ()
        self.at = row.time / 1000 or self.at
        if self._thread:
            return self._thread.decode(row, self.at)
        return [*self._begin(Row(id=self._path.parent.name, created_at=row.time)), *self.decode(row)]

    def _begin(self, header: Row) -> Iterable[Event]:
        refuse_unknown_format(self._path, "DeepSeek Harness", header.version, FORMATS)
        self.at, self._thread = header.created_at / 1000, Thread(header.id, self._main)
        self._in_seed, self._seed_length = header.is_seeded, header.seed_length
        if header.is_seeded:
            self._since = max(self._since, self.at)  # a fork of a fork also copies its parent's marker
        return () if self._main else (SessionStarted(self.at, header.id, "dsh", header.cwd),)

    def _is_inherited(self, row: Row) -> bool:
        """A fork opens with its parent's rows: up to a marker or, in formats 0 and 1, a stated number."""
        if self._in_seed:
            self._in_seed = not (
                row.type == "session/end-seed" and msgspec.json.decode(row.data, type=Data).inherited
            )
            return True
        return row.seq < self._seed_length or 0 < row.time / 1000 < self._since
