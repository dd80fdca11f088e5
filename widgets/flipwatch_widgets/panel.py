"""The frame that the panels share, and the way that they are told what to draw."""

from functools import cached_property
from typing import Generic, TypeVar

from textual.cache import LRUCache
from textual.content import Content
from textual.reactive import Reactive
from textual.strip import Strip
from textual.visual import Visual
from textual.widget import Widget

from flipwatch_widgets.drawing import DOT, fit, toned

View = TypeVar("View")


class Panel(Widget):
    auto_links = Reactive(False)  # there are none, and looking for them costs a pass over each line

    @cached_property
    def _strips(self) -> LRUCache[object, Strip]:
        return LRUCache(512)

    def strip_of(self, content: Content, width: int) -> Strip:
        """One line for the Line API. Most lines of a frame were also in the last one."""
        key = content.plain, tuple(content.spans), width, self.app.theme, self.visual_style
        if (strip := self._strips.get(key)) is None:
            line = fit(content, width := max(1, width))
            [strip] = Visual.to_strips(self, line, width, 1, self.visual_style, apply_selection=False)
            self._strips[key] = strip
        return strip

    def set_title(self, name: str, *remarks: str | Content) -> None:
        parts = [toned(part, "quiet") if isinstance(part, str) else part for part in remarks if part]
        self.border_title = DOT.join([toned(name, "plain", bold=True), *parts])


class Drawing(Widget, Generic[View]):
    """Draws one frozen view, and repaints only for a different one."""

    ALLOW_SELECT = False

    def __init__(self, view: View | None = None) -> None:
        super().__init__()
        self.view = view
        if view is not None:
            self.view_changed(view)

    def show(self, view: View) -> None:
        if view != self.view:
            self.view = view
            self.view_changed(view)
            self.refresh()

    def view_changed(self, view: View) -> None:
        """Update whatever lies outside the content, such as the title."""

    def render(self) -> Content:
        return Content() if self.view is None or not self.size else self.draw(self.view, *self.size)

    def draw(self, view: View, width: int, height: int) -> Content:
        raise NotImplementedError
