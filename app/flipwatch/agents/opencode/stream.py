"""Decode the output of `opencode run --format json`. It names no model and leaves out subagents."""

from collections.abc import Iterator

import msgspec

from flipwatch.agents.opencode.rows import Line, Message, Part
from flipwatch.agents.opencode.thread import Thread
from flipwatch.logs.decoder import Decoder
from flipwatch.model.events import Compaction, Event, SessionStarted


class Stream(Decoder[Line]):
    rows = msgspec.json.Decoder(Line)
    row_types = frozenset({"step_start", "step_finish", "text", "reasoning", "tool_use", "error"})

    def __init__(self) -> None:
        self._thread = Thread("")

    def decode(self, row: Line) -> Iterator[Event]:
        if row.type not in self.row_types or not row.session:
            return
        self.at = row.timestamp / 1000 or self.at
        if row.session != self._thread.session:
            self._thread = Thread(row.session)
            yield SessionStarted(self.at, row.session, "opencode")
        if row.error:
            yield from self._thread.fail(self.at, row.error)
        elif row.part:
            yield from self._part(self._thread, row.part)

    def _part(self, thread: Thread, part: Part) -> Iterator[Event]:
        if thread.tools.table.kinds.get(part.tool) == "delegate":
            thread.accuracy = "lower-bound"
        if part.metadata and part.metadata.compaction_continue:
            yield Compaction(self.at)
        folder = thread.tools.folder
        events = list(thread.decode(self.at, part.id, part, Message()))
        if thread.tools.folder and not folder:
            yield SessionStarted(self.at, thread.session, "opencode", thread.tools.folder)
        yield from events
