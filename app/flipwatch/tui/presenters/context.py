"""The Context panel."""

from bisect import bisect_left
from collections.abc import Sequence
from math import ceil

from flipwatch.analysis.cost.model import Outlook, outlook
from flipwatch.analysis.state import RunState
from flipwatch.model.events import Event
from flipwatch.model.units import counted, format_size
from flipwatch.reports.wording import other_contexts
from flipwatch_widgets.context_chart import ChartView, Level, Point

_SAMPLES = 250
_MARKED_RESETS = 60
_WINDOW_IN_VIEW = 0.5
"""The share of the model's window from which it is drawn."""


def chart_of(state: RunState, *, moving: bool) -> ChartView:
    points = state.context.points
    if not points:
        unknown = state.spend.measured
        return ChartView(empty="Its size is not reported." if unknown else "No model call yet.")
    ahead, last, peak = outlook(state), points[-1].size, state.context.peak or 0
    resets = [*_resets(state, state.compactions, "▼"), *_resets(state, state.rotations, "↻")]
    chosen = {*range(0, len(points), ceil(len(points) / _SAMPLES)), len(points) - 1}
    chosen.update(index for call, _ in resets for index in (call - 1, call) if 0 <= index < len(points))
    threshold = None
    if ahead.threshold:
        threshold = Level(ahead.threshold, f"rotate at {format_size(ahead.threshold)}", "warning")
    elif state.window and peak >= _WINDOW_IN_VIEW * state.window:
        threshold = Level(state.window, f"window {format_size(state.window)}", "warning")
    projection = _projection(len(points), last, ahead, state.window or 2 * peak) if moving else None
    top = _round_up(max(peak, threshold.size if threshold else 0, projection[1] if projection else 0))
    growth = "" if ahead.growth is None else f", +{format_size(ahead.growth)} a call"
    return ChartView(
        points=tuple((index, points[index].size) for index in sorted(chosen)),
        ticks=tuple(Level(size, format_size(size)) for size in (0, top // 2, top)),
        floor=Level(ahead.floor, f"floor {format_size(ahead.floor)}") if ahead.floor else None,
        threshold=threshold,
        resets=tuple(resets),
        projection=projection,
        summary=format_size(last) + growth,
        outlook=(*other_contexts(state), *(_advice(ahead) if moving else [f"peak {format_size(peak)}"])),
    )


def _resets(state: RunState, resets: Sequence[tuple[int, Event]], symbol: str) -> list[tuple[int, str]]:
    calls, points = state.spend.calls, state.context.points
    return [
        (bisect_left(points, position, key=lambda point: calls[point.call].position), symbol)
        for position, _ in resets[:: len(resets) // _MARKED_RESETS + 1]
    ]


def _projection(calls: int, last: int, ahead: Outlook, ceiling: int) -> Point | None:
    """Up to the threshold or the ceiling, but never so far that the run itself is squeezed."""
    top = ahead.threshold or ceiling
    if not ahead.growth or last >= top:
        return None
    more = min(max(3, calls // 4), ceil((top - last) / ahead.growth))
    return calls - 1 + more, min(round(last + more * ahead.growth), top)


def _advice(ahead: Outlook) -> tuple[str, ...]:
    advice = []
    if ahead.calls_until_threshold:
        advice.append(f"rotates in {counted(ahead.calls_until_threshold, 'call')}")
    if ahead.payback_calls:
        advice.append(f"↻ now pays off in {counted(ahead.payback_calls, 'call')}")
    return tuple(advice)


def _round_up(size: int) -> int:
    """To a figure that is round, and whose half is too."""
    step: int = 2 * 10 ** max(0, len(str(size * 2)) - 2)
    return ceil(size / step) * step
