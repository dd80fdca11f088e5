"""Lines of code or of a diff, with syntax colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Literal

from rich.cells import cell_len
from textual.content import Content
from textual.geometry import Size
from textual.highlight import HighlightTheme, TokenType, guess_language, highlight
from textual.scroll_view import ScrollView
from textual.strip import Strip

from flipwatch_widgets.drawing import Panel, fit, toned

_SIGNS = {
    "+": (toned("+ ", "good", bold=True), "on $success 13%"),
    "-": (toned("− ", "alarm", bold=True), "on $error 13%"),
}


@dataclass(frozen=True)
class DiffLine:
    sign: Literal["+", "-", " ", "note"]
    text: str
    number: int = 0


class _Colours(HighlightTheme):
    """Textual's, without the underlines and error marks that a fragment of a file would attract."""

    STYLES: ClassVar[dict[TokenType, str]] = {  # type: ignore[misc]
        token: style.replace("underline", "")
        for token, style in HighlightTheme.STYLES.items()
        if "Error" not in token and token != ("Name",)
    }


class DiffView(Panel, ScrollView, can_focus=True):
    ALLOW_SELECT = False

    def __init__(self, path: str, lines: Sequence[DiffLine] = (), id: str | None = None) -> None:
        super().__init__(id=id)
        self._language, self.lines = guess_language("\n", path), lines
        self._digits = 0

    def on_mount(self) -> None:
        self.show(self.lines)

    def show(self, lines: Sequence[DiffLine]) -> None:
        self.lines = lines
        self._digits = max((len(str(line.number)) + 1 for line in lines if line.number), default=0)
        widest = max((cell_len(line.text) for line in lines), default=0)
        self.virtual_size = Size(widest + self._digits + 3, len(lines))
        self.scroll_home(animate=False)
        self.refresh()

    def render_line(self, y: int) -> Strip:
        left, top = self.scroll_offset
        right = left + self.scrollable_content_region.width
        line = self._drawn(self.lines[top + y], right) if top + y < len(self.lines) else Content()
        return self.strip_of(line, right).crop(left, right)

    def _drawn(self, line: DiffLine, width: int) -> Content:
        if line.sign == "note":
            return toned(f" {line.text}", "quiet")
        sign, background = _SIGNS.get(line.sign, (Content("  "), ""))
        number = toned(f"{line.number or '':>{self._digits}} ", "quiet")
        drawn = number + sign + _coloured(line.text, self._language)
        return fit(drawn, width).stylize_before(background)


@lru_cache(maxsize=1024)
def _coloured(text: str, language: str) -> Content:
    """Line by line, so that only what is in view is lexed, and a hunk may begin inside a string."""
    return highlight(text, language=language, theme=_Colours)
