"""The context, the spend and the edits as SVG, over one axis of calls."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import ceil

from flipwatch.analysis.edits.files import FileHistory
from flipwatch.analysis.findings import Finding
from flipwatch.analysis.state import RunState
from flipwatch.model.units import counted, format_clock, format_size
from flipwatch.reports.drawing import Point, round_ticks, thinned
from flipwatch.reports.html.markup import Child, Markup, tag

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 1000, 52, 24, 34, 40
_BADGE = 10
_HEAT_CELLS, _HEAT_LEVELS, _CELL = 48, 4, 10


def context_chart(state: RunState, found: Sequence[Finding]) -> Markup:
    sizes = [(point.call + 1, point.size) for point in state.context.points]
    rotate_at = state.limits.rotate_at
    levels = {"floor": state.context.floor, "rotate at": rotate_at if isinstance(rotate_at, int) else None}
    return Chart(state, sizes, levels, 290).draw("context", "The context at each call", found)


def spend_chart(state: RunState, found: Sequence[Finding]) -> Markup:
    costs = (charge.call.usage.equivalent(state.limits.cache_weight) for charge in state.spend.calls)
    totals = list(enumerate(accumulate(costs, initial=0.0)))
    chart = Chart(state, totals, {"budget": state.limits.budget_tokens}, 220)
    return chart.draw("spend", "Equivalent tokens spent by each call", found)


def heat_row(state: RunState, file: FileHistory) -> Markup:
    """The file's edits in equal stretches of the run. A cell that holds a reversal has a bar under it."""
    calls = len(state.spend.calls)
    length = calls if calls > 1 else state.position
    cells = min(length, _HEAT_CELLS)
    edits, reversals = Counter[int](), Counter[int]()
    for mark in file.marks:
        if mark.by_agent:
            cell = max(mark.moment.call if calls > 1 else mark.moment.position, 0) * cells // length
            edits[cell] += 1
            reversals[cell] += mark.undoes is not None
    width, shapes = _HEAT_CELLS * _CELL / cells, []
    for cell in range(cells):
        level = min(ceil(edits[cell] ** 0.7), _HEAT_LEVELS)
        undoing = f", {reversals[cell]} undoing another" if reversals[cell] else ""
        title = tag("title", counted(edits[cell], "edit"), undoing) if level else ""
        place: dict[str, float] = {"x": cell * width, "width": width - 1.5, "rx": 2}
        shapes.append(tag("rect", title, height=16, class_=f"h{level}", **place))
        if reversals[cell]:
            shapes.append(tag("rect", y=18, height=3, class_="undo", **place))
    return _svg(shapes, _HEAT_CELLS * _CELL, 21, f"heat {file.worst}", f"When {file.path} was edited")


def _svg(content: Child, width: int, height: int, kind: str, label: str) -> Markup:
    return tag("svg", content, viewBox=f"0 0 {width} {height}", class_=kind, role="img", aria_label=label)


class Chart:
    def __init__(
        self, state: RunState, points: Sequence[Point], levels: dict[str, int | None], height: int
    ) -> None:
        self._calls, self._points, self._height = state.spend.calls, thinned(points, _WIDTH // 2), height
        peak = max(y for _, y in points)
        # A level far above the line would flatten it.
        self._levels = {name: level for name, level in levels.items() if level and level <= 2 * peak}
        self._ticks = round_ticks(max([peak, *self._levels.values()]), 5)

    def draw(self, kind: str, label: str, found: Sequence[Finding]) -> Markup:
        line = " ".join(f"{self._x(x):.1f},{self._y(y):.1f}" for x, y in self._points)
        left, right, base = self._x(self._points[0][0]), self._x(self._points[-1][0]), self._y(0)
        area = tag("polygon", points=f"{left:.1f},{base} {line} {right:.1f},{base}", class_="area")
        curve = tag("polyline", points=line, class_="line")
        layers = self._axes(), area, curve, self._level_lines(), self._markers(found)
        svg = _svg(layers, _WIDTH, self._height, f"chart {kind}", label)
        return tag("div", svg, class_="scroll")

    def _x(self, call: float) -> float:
        return _LEFT + (_WIDTH - _LEFT - _RIGHT) * call / len(self._calls)

    def _y(self, tokens: float) -> float:
        return self._height - _BOTTOM - (self._height - _TOP - _BOTTOM) * tokens / self._ticks[-1]

    def _across(self, tokens: float, kind: str) -> Markup:
        return tag("line", x1=_LEFT, x2=_WIDTH - _RIGHT, y1=self._y(tokens), y2=self._y(tokens), class_=kind)

    def _axes(self) -> Iterator[Markup]:
        for tick in self._ticks:
            yield self._across(tick, "grid")
            yield tag("text", format_size(tick), x=_LEFT - 8, y=self._y(tick) + 4, text_anchor="end")
        for call in round_ticks(len(self._calls), 9):
            if call <= len(self._calls):
                clock = format_clock(self._calls[max(call - 1, 0)].call.at)
                for row, text in enumerate((f"{call:,}" if call else "call", clock), 1):
                    yield tag("text", text, x=self._x(call), y=self._y(0) + 16 * row, text_anchor="middle")

    def _level_lines(self) -> Iterator[Markup]:
        for name, level in self._levels.items():
            yield self._across(level, "level")
            place: dict[str, float] = {"x": _WIDTH - _RIGHT - 6, "y": self._y(level) - 6}
            yield tag("text", f"{name} {format_size(level)}", text_anchor="end", class_="halo", **place)

    def _markers(self, found: Sequence[Finding]) -> Iterator[Markup]:
        """Numbered as in the list of findings. Badges that would overlap step aside."""
        positions = [charge.position for charge in self._calls]
        xs = [self._x(bisect_right(positions, finding.position)) for finding in found]
        gap = 2 * _BADGE + 2
        spread = accumulate(xs, lambda before, x: max(x, before + gap))
        for number, (finding, x, at) in enumerate(zip(found, xs, spread, strict=True), 1):
            at = min(at, _WIDTH - _BADGE - 1 - gap * (len(found) - number))
            stem = tag("polyline", points=f"{at:.1f},{2 * _BADGE} {x:.1f},{_TOP} {x:.1f},{self._y(0)}")
            badge = tag("circle", cx=at, cy=_BADGE + 1, r=_BADGE)
            label = tag("text", str(number), x=at, y=_BADGE + 5, text_anchor="middle")
            yield tag("g", tag("title", finding.text), stem, badge, label, class_=f"marker {finding.kind}")
