"""The Output panel: a transcript that follows its tail, scrolls back and is searched."""

import asyncio
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.strip import Strip

from flipwatch_widgets.drawing import Panel, Tone, fit, toned

Place = tuple[int, int]
"""An entry's index, and a line within it."""

_LABEL_WIDTH = 7
_WHEEL_LINES = 3
_SEARCHED_AT_ONCE = 100


@dataclass(frozen=True)
class Entry:
    clock: str
    label: str
    text: str
    tone: Tone = "plain"
    """Of the label."""
    text_tone: Tone = "plain"
    note: str | None = None
    """How it turned out. An entry that can have a note keeps to one line."""
    note_tone: Tone = "quiet"
    detail: str = ""


class OutputLog(Panel, can_focus=True):
    """Lays out only the entries in view, upwards from the bottom line, so a run's length costs nothing."""

    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "move(-1)"), Binding("down", "move(1)")]

    def __init__(self) -> None:
        super().__init__()
        self._count = 0
        self._bottom: Place | None = None
        """None while following the tail."""
        self._pattern: re.Pattern[str] | None = None
        self._hit: int | None = None
        self._missed = False
        self.lines: list[Content] = []
        self.set_title("Output")

    def show(self, count: int, entry_at: Callable[[int], Entry]) -> None:
        """Any of the entries may have changed."""
        self._count, self._entry_at = count, entry_at
        if self._bottom and self._bottom[0] >= count:
            self._bottom = None
        self._lay_out()

    def follow(self) -> None:
        self._bottom = self._hit = None
        self._lay_out()

    @work(exclusive=True)
    async def search(self, text: str, step: int = 0) -> None:
        """Find the newest entry with `text`, or the next one in the direction of `step`."""
        pattern = self._pattern = re.compile(re.escape(text), re.IGNORECASE) if text else None
        start = self._hit + step if step and self._hit is not None else self._count - 1
        hit = self._hit = await self._find(pattern, start, step or -1) if pattern else None
        self._missed = bool(pattern) and hit is None
        if pattern and hit is not None and hit < self._count:
            lines = enumerate(self._lines_of(hit))
            self._bottom = hit, next((y for y, line in lines if pattern.search(line.plain)), 0)
            self.action_move(self.size.height // 2)
        self._lay_out()

    async def _find(self, pattern: re.Pattern[str], start: int, step: int) -> int | None:
        count, entry_at = self._count, self._entry_at
        for distance in range(count):
            entry = entry_at(index := (start + distance * step) % count)
            if pattern.search(f"{entry.label}\n{entry.text}\n{entry.note or ''}\n{entry.detail}"):
                return index
            if (distance + 1) % _SEARCHED_AT_ONCE == 0:
                await asyncio.sleep(0)  # keys and frames go on during a long search
        return None

    def action_move(self, lines: int) -> None:
        if not self._count:
            return
        if lines > 0 and self._bottom:
            below = list(islice(self._downwards(self._bottom), lines + 2))
            self._bottom = below[lines] if len(below) == lines + 2 else None
        elif lines < 0:
            above = list(islice(self._upwards(), self.size.height - lines))
            if (distance := len(above) - self.size.height) > 0:
                self._bottom = above[distance][0]
        self._lay_out()

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-_WHEEL_LINES)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(_WHEEL_LINES)

    def on_resize(self) -> None:
        self._lay_out()

    def render_line(self, y: int) -> Strip:
        return self.strip_of(self.lines[y] if y < len(self.lines) else Content(), self.size.width)

    def _lines_of(self, index: int) -> tuple[Content, ...]:
        return _wrap(self._entry_at(index), self.size.width)

    def _upwards(self) -> Iterator[tuple[Place, Content]]:
        first, last_line = self._bottom or (self._count - 1, None)
        for index in range(first, -1, -1):
            for y, line in reversed(list(enumerate(self._lines_of(index)))):
                if index != first or last_line is None or y <= last_line:
                    yield (index, y), line

    def _downwards(self, start: Place) -> Iterator[Place]:
        for index in range(start[0], self._count):
            yield from ((index, y) for y in range(len(self._lines_of(index))) if (index, y) >= start)

    def _lay_out(self) -> None:
        shown = list(islice(self._upwards(), self.size.height))
        if self._bottom and (gap := self.size.height - len(shown)):
            self.action_move(gap)
            return
        lines = [self._marked(line, index) for (index, _), line in reversed(shown)]
        self.lines = lines or [toned("Nothing yet.", "quiet")]
        remark = ""
        if self._bottom:
            entries = self._count - 1 - self._bottom[0]
            remark = (f"{entries:,} " if entries else "") + "more below · End follows"
        self.border_subtitle = toned("no match", "warning") if self._missed else Content(remark) or None
        self.refresh()

    def _marked(self, line: Content, index: int) -> Content:
        style = "bold $background on $warning" if index == self._hit else "bold underline $warning"
        for match in self._pattern.finditer(line.plain) if self._pattern else ():
            line = line.stylize(style, *match.span())
        return line


@lru_cache(maxsize=256)
def _wrap(entry: Entry, width: int) -> tuple[Content, ...]:
    head = toned(entry.clock and f"{entry.clock}  ", "quiet")
    margin = head.cell_length + _LABEL_WIDTH
    head += toned(f"{entry.label} ".ljust(_LABEL_WIDTH), entry.tone, bold=True)
    room, text = max(10, width - head.cell_length), toned(entry.text, entry.text_tone)
    if entry.note is None:
        first, *rest = text.wrap(room) or [text]
    else:
        note = toned(entry.note and f"  {entry.note}", entry.note_tone)
        text_width = room - min(note.cell_length, room // 2)
        first, rest = fit(text, min(text_width, max(text.cell_length, 24))) + note, []
    if entry.detail:
        rest += [toned("│ ", "quiet") + line for line in toned(entry.detail, "quiet").wrap(room - 2)]
    return (head + first, *(line.pad_left(margin) for line in rest))
