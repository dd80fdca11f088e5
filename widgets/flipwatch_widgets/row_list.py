"""A list with a cursor that draws only the rows in view."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from flipwatch_widgets.drawing import Panel, fit, toned

Row = TypeVar("Row")


class RowList(Panel, ScrollView, Generic[Row], can_focus=True, inherit_bindings=False):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("enter", "choose"),
    ]

    @dataclass
    class Moved(Message):
        index: int

    @dataclass
    class Chosen(Message):
        source: Panel
        index: int

    rows: Sequence[Row] = ()
    cursor = 0
    empty = ""
    """What to say while there are no rows."""
    heading: Row | None = None
    """A row that stays above the others."""

    @property
    def _top(self) -> int:
        return int(self.heading is not None)

    def set_rows(self, rows: Sequence[Row]) -> None:
        self.rows, self.cursor = rows, max(0, min(self.cursor, len(rows) - 1))
        self.virtual_size = Size(0, max(1, len(rows)) + self._top)
        self.refresh()

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.rows) - 1))
        self.call_after_refresh(self._reveal_cursor)
        self.refresh()
        self.post_message(self.Moved(self.cursor))

    def draw_row(self, row: Row, width: int) -> Content:
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        index, width = y + self.scroll_offset.y - self._top, self.scrollable_content_region.width
        room = width - 1 - self.show_vertical_scrollbar
        if self.heading is not None and y == 0:
            return self.strip_of(toned(f" {self.draw_row(self.heading, room)}", "quiet", bold=True), width)
        if index >= len(self.rows):
            return self.strip_of(toned("" if index else f" {self.empty}", "quiet"), width)
        line = fit(self.draw_row(self.rows[index], room), width - 1)
        if index != self.cursor:
            return self.strip_of(" " + line, width)
        line = toned("▌", "info" if self.has_focus else "quiet") + line
        return self.strip_of(line.stylize_before("on $surface") if self.has_focus else line, width)

    def on_resize(self) -> None:
        self._reveal_cursor()

    def _reveal_cursor(self) -> None:
        self.scroll_to_region(
            Region(0, self.cursor, 1, 1 + self._top), animate=False, immediate=True, x_axis=False
        )

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y < self._top:
            return
        if (index := offset.y + self.scroll_offset.y - self._top) < len(self.rows):
            self.move_to(index)
            self.action_choose()

    def action_move(self, step: int) -> None:
        self.move_to(self.cursor + step)

    def action_choose(self) -> None:
        if self.rows:
            self.post_message(self.Chosen(self, self.cursor))
