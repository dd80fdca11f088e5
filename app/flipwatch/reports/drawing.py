"""Axes for every report's charts; plots, paragraphs and tables as plain text."""

from collections.abc import Callable, Sequence
from math import floor, log10
from textwrap import TextWrapper

from flipwatch.model.text import plain
from flipwatch.model.units import format_size

Point = tuple[float, float]

NARROWEST = 40
"""A text report is never narrower than this."""
_FRAME_ROWS = 3


def round_ticks(top: float, most: int) -> list[int]:
    """At most `most` even, round steps from 0 to `top` or just past it."""
    least = max(top / most, 1)
    unit = 10 ** floor(log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
    return list(range(0, int(-(-max(top, 1) // step) * step) + 1, step))


def thinned(points: Sequence[Point], buckets: int) -> list[Point]:
    """Fewer points with the same outline: the lowest and the highest of each bucket, and both ends."""
    size = len(points) // buckets
    if size <= 2:
        return list(points)
    kept = {points[0], points[-1]}
    for start in range(0, len(points), size):
        bucket = sorted(points[start : start + size], key=lambda point: point[1])
        kept |= {bucket[0], bucket[-1]}
    return sorted(kept)


def plot(points: Sequence[Point], width: int, height: int, x_label: Callable[[float], str]) -> list[str]:
    """A line through token counts, which are not negative, in about `height` rows."""
    import plotext

    xs, ys = zip(*thinned(points, width * 2), strict=True)
    left, right = xs[0] - 1, xs[-1]
    x_ticks = [tick for tick in round_ticks(right, max(width // 10, 1)) if left <= tick <= right]
    y_ticks = round_ticks(max(ys), (height - _FRAME_ROWS) // 2 + 1)
    gaps = len(y_ticks) - 1
    rows = gaps * round((height - _FRAME_ROWS - 1) / gaps) + 1  # so that the ticks are evenly spaced
    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.plot_size(width, rows + _FRAME_ROWS)
    figure.theme("colorless")
    figure.draw(figure.signal(list(xs), list(ys), marker=plotext.marker("braille")).lines())
    figure.ruler("x").lim(left, right)
    figure.ruler("x").ticks(x_ticks, [x_label(tick) for tick in x_ticks])
    figure.ruler("y").lim(0, y_ticks[-1])
    figure.ruler("y").ticks(y_ticks, [format_size(tick) for tick in y_ticks])
    return [line.rstrip() for line in plain(figure.build().string()).splitlines()]


def wrapped(paragraphs: list[str], width: int, indent: int = 0) -> list[str]:
    wrapper = TextWrapper(width, subsequent_indent=" " * indent, break_on_hyphens=False)
    return [line for paragraph in paragraphs for line in wrapper.wrap(paragraph)]


def columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """The first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    padded = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return ["  ".join(row).rstrip() for row in padded]
