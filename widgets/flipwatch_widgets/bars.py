"""The top and the bottom line of every screen."""

from dataclasses import dataclass, replace

from rich.cells import cell_len
from rich.segment import Segment
from textual import events
from textual.content import Content
from textual.geometry import Region
from textual.strip import Strip

from flipwatch_widgets.drawing import DOT, STYLES, Drawing, Tone, fit, keep_end, toned


@dataclass(frozen=True)
class Status:
    word: str
    tone: Tone
    agent: str = ""
    session: str = ""
    stopwatch: str = ""
    doing: str = ""
    folder: str = ""


class StatusBar(Drawing[Status]):
    """Who is running, in what state, doing what, and where."""

    _drawn_for: object = None
    _line, _stopwatch = Strip([]), ""

    def view_changed(self, view: Status) -> None:
        self._stopwatch = view.stopwatch

    def tick(self, stopwatch: str) -> None:
        """All that a quiet screen does, so it repaints the digits alone while they fit their place."""
        if not (self.view and self.view.stopwatch):
            return
        before, found, _ = self._line.text.partition(f"  {self.view.stopwatch}")
        if found and len(stopwatch) == len(self.view.stopwatch):
            self._stopwatch = stopwatch
            self.refresh(Region(cell_len(before), 0, len(found), 1))
        else:
            self.show(replace(self.view, stopwatch=stopwatch))

    def render_line(self, y: int) -> Strip:
        if (key := (self.view, self.size, self.app.theme, self.visual_style)) != self._drawn_for:
            self._drawn_for, self._line = key, super().render_line(y)
        drawn, now = f" {self.view and self.view.stopwatch}", f" {self._stopwatch}"
        return Strip(Segment(now, part.style) if part.text == drawn else part for part in self._line)

    def draw(self, view: Status, width: int, height: int) -> Content:
        state = Content.styled(f" {view.word} ", f"bold $background on {STYLES[view.tone]}")
        if view.stopwatch:
            state += toned(f" {view.stopwatch}", "plain", bold=True)
        who = DOT.join(Content(part) for part in (view.agent, view.session) if part)
        left = Content("  ").join(
            part for part in (toned("flipwatch", "info", bold=True), who, state) if part
        )
        spare = width - left.cell_length - 2
        room = min(spare, max(spare // 3, spare - len(view.doing) - 3))
        folder = toned(keep_end(view.folder, room) if room >= 8 else "", "quiet")
        if view.doing:
            left += (DOT if view.stopwatch else Content("  ")) + view.doing
        return fit(left, width - folder.cell_length - 2) + "  " + folder


@dataclass(frozen=True)
class Hint:
    key: str
    label: str
    action: str
    optional: bool = False
    """The first to go on a narrow screen."""

    @property
    def width(self) -> int:
        return len(self.key) + len(self.label) + 3


class KeyBar(Drawing[tuple[Hint, ...]]):
    """As many keys as fit, each of which can be clicked."""

    def draw(self, view: tuple[Hint, ...], width: int, height: int) -> Content:
        return Content().join(
            toned(f" {hint.key} ", "info", bold=True) + f"{hint.label} " for hint in self._fitting()
        )

    async def on_click(self, event: events.Click) -> None:
        edge = 0
        for hint in self._fitting():
            edge += hint.width
            if event.x < edge:
                await self.app.run_action(hint.action, self.screen)
                return

    def _fitting(self) -> list[Hint]:
        hints = list(self.view or ())
        for hint in [hint for hint in reversed(hints) if hint.optional]:
            if sum(hint.width for hint in hints) > self.size.width:
                hints.remove(hint)
        return hints
