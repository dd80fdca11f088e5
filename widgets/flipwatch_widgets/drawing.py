"""What the widgets draw with: tones, bars, text that fits, and their base classes."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Generic, Literal, TypeVar

from rich.cells import cell_len
from textual.cache import LRUCache
from textual.content import Content
from textual.reactive import Reactive
from textual.strip import Strip
from textual.visual import Visual
from textual.widget import Widget

View = TypeVar("View")
Tone = Literal["plain", "quiet", "info", "good", "accent", "warning", "alarm"]

QUIET = "$foreground 62%"
FAINT = "$foreground 25%"
STYLES: dict[Tone, str] = {
    "plain": "$foreground",
    "quiet": QUIET,
    "info": "$primary",
    "good": "$success",
    "accent": "$accent",
    "warning": "$warning",
    "alarm": "$error",
}
NEWLINE = Content("\n")
DOT = Content.styled(" · ", QUIET)

_EIGHTHS = " ▏▎▍▌▋▊▉"


def toned(text: str, tone: Tone, *, bold: bool = False) -> Content:
    return Content.styled(text, f"bold {STYLES[tone]}" if bold else STYLES[tone])


def fit(content: Content, width: int) -> Content:
    """Exactly `width` cells."""
    return content.truncate(max(0, width), ellipsis=True, pad=True)


def keep_end(text: str, width: int) -> str:
    """Shorten a path from the left, where it says least."""
    if cell_len(text) <= width:
        return text
    text = text[-width:]
    while text and cell_len(text) >= width:
        text = text[1:]
    return "…" + text


def flow(parts: Iterable[Content], width: int, gap: Content = DOT) -> list[Content]:
    """Fill lines with whole parts."""
    lines: list[Content] = []
    for part in parts:
        if lines and lines[-1].cell_length + gap.cell_length + part.cell_length <= width:
            lines[-1] += gap + part
        else:
            lines.append(part)
    return lines


def bar(share: float, width: int, tone: Tone) -> Content:
    """A bar that is full at a share of 1."""
    whole, part = divmod(int(min(max(share, 0), 1) * width * 8), 8)
    filled = "█" * whole + _EIGHTHS[part].strip()
    return Content.assemble((filled, f"{STYLES[tone]} on $panel"), (" " * (width - len(filled)), "on $panel"))


def line_counts(added: int, removed: int) -> Content:
    return Content.assemble(toned(f"+{added:,}", "good"), " ", toned(f"−{removed:,}", "alarm"))


def letters(designs: Sequence[str]) -> Content:
    """Design letters, each always in the same colour."""
    tones: tuple[Tone, ...] = ("warning", "info", "accent", "good")
    return Content(" ").join(toned(d, tones[ord(d[0]) % len(tones)], bold=True) for d in designs)


class Panel(Widget):
    """A frame with a title."""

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
