"""The Context panel: the prompt's size from call to call, between its floor and its threshold."""

from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from textual.content import Content

from flipwatch_widgets.drawing import FAINT, NEWLINE, QUIET, STYLES, Drawing, Panel, Tone, toned

Point = tuple[int, int]
"""A call's number and the context's size."""
Cell = tuple[str, str]
"""A character and its style."""

_BLANK: Cell = (" ", "")


@dataclass(frozen=True)
class Level:
    size: int
    label: str
    tone: Tone = "quiet"


@dataclass(frozen=True)
class ChartView:
    points: tuple[Point, ...] = ()
    ticks: tuple[Level, ...] = ()
    """Rising from zero; the last is the top of the chart."""
    floor: Level | None = None
    threshold: Level | None = None
    resets: tuple[tuple[int, str], ...] = ()
    """The call after each compaction or rotation, with its symbol."""
    projection: Point | None = None
    summary: str = ""
    outlook: tuple[str, ...] = ()
    empty: str = ""


class ContextChart(Panel, Drawing[ChartView]):
    def view_changed(self, view: ChartView) -> None:
        self.set_title("Context", view.summary)
        self.on_resize()

    def on_resize(self) -> None:
        remarks = list(self.view.outlook if self.view else ())
        while len(" · ".join(remarks)) > self.size.width - 2 and remarks:
            remarks.pop()
        self.border_subtitle = Content(" · ".join(remarks)) if remarks else None

    def draw(self, view: ChartView, width: int, height: int) -> Content:
        gutter = max((len(tick.label) for tick in view.ticks), default=0)
        if not view.points or width < gutter + 4:
            return toned(view.empty, "quiet")
        last_call = (view.projection or view.points[-1])[0]
        canvas = _Canvas(width - gutter - 1, height, last_call, view.ticks[-1].size)
        if view.projection:
            canvas.curve((view.points[-1], view.projection), "$primary 40%")
        canvas.curve(view.points, "$primary")
        for call, symbol in view.resets:
            canvas.reset(call, symbol)
        if view.threshold:
            canvas.guide(view.threshold, from_left=True)
        if view.floor:
            canvas.guide(view.floor, from_left=False)
        labels = {canvas.row_of(tick.size): tick.label for tick in view.ticks}
        return NEWLINE.join(
            Content.assemble(
                (labels.get(y, "").rjust(gutter), QUIET),
                ("┤" if y in labels else "│", FAINT),
                *(("".join(c for c, _ in run), style) for style, run in groupby(row, itemgetter(1))),
            )
            for y, row in enumerate(canvas.cells)
        )


class _Canvas:
    """plotext draws the curves; guides and markers go around them, in the theme's colours."""

    def __init__(self, width: int, height: int, last_call: int, top: int) -> None:
        self.cells = [[_BLANK] * width for _ in range(height)]
        self._width, self._height, self._last_call, self._top = width, height, max(1, last_call), top

    def row_of(self, size: int) -> int:
        return max(0, self._height - 1 - int(size / self._top * self._height))

    def curve(self, points: tuple[Point, ...], style: str) -> None:
        import plotext

        figure = plotext.figure
        figure.clear()
        plotext.terminal.limit(False, False)
        figure.plot_size(self._width, self._height)
        figure.axes(False)
        # plotext aborts the process for a value far outside its limits.
        xs = [min(call / self._last_call, 1) for call, _ in points]
        ys = [min(size / self._top, 1) for _, size in points]
        figure.draw(figure.signal(xs, ys, marker="braille").lines())
        for axis in "xy":
            ruler = figure.ruler(axis)
            ruler.lim(0, 1)
            ruler.frequency(0)
            ruler.alignment(lim="edge")
        for row, line in zip(self.cells, figure.build().string(colorless=True).split("\n"), strict=False):
            for x, character in enumerate(line[: self._width]):
                if character not in " \u2800":
                    row[x] = (character, style)

    def guide(self, level: Level, *, from_left: bool) -> None:
        """Its label goes on the line if there is room, and otherwise next to it."""
        y, label = self.row_of(level.size), f" {level.label} "
        for row in (self.cells[near] for near in (y, y + 1, y - 1) if 0 <= near < self._height):
            taken = "".join(character for character, _ in row)
            if (start := (taken.find if from_left else taken.rfind)(" " * len(label))) >= 0:
                row[start : start + len(label)] = [(character, STYLES[level.tone]) for character in label]
                break
        self.cells[y] = [("╌", FAINT) if cell == _BLANK else cell for cell in self.cells[y]]

    def reset(self, call: int, symbol: str) -> None:
        x = min(self._width - 1, int(call / self._last_call * self._width))
        self.cells[-1][x] = (symbol, "bold $accent")
