"""The Budget panel: what has been spent, how fast, and on what."""

from dataclasses import dataclass

from textual.content import Content

from flipwatch_widgets.drawing import NEWLINE, Drawing, Panel, Tone, bar, fit, flow, toned

_LEVELS = " ▁▂▃▄▅▆▇█"
_CLASS_TONES: tuple[Tone, ...] = ("info", "accent", "good")


@dataclass(frozen=True)
class Gauge:
    text: str
    share: float | None = None
    """None where there is no limit to measure against."""
    tone: Tone = "good"


@dataclass(frozen=True)
class TokenClass:
    name: str
    amount: str
    share: float
    """Its part of the equivalent tokens."""


@dataclass(frozen=True)
class MeterView:
    gauges: tuple[Gauge, ...]
    """The first is drawn as a bar."""
    facts: tuple[str, ...] = ()
    classes: tuple[TokenClass, ...] = ()
    accuracy: str = ""
    calls: str = ""
    recent: tuple[float, ...] = ()
    """What each of the latest calls cost, oldest first."""
    recent_caption: str = ""


class Meter(Panel, Drawing[MeterView]):
    def view_changed(self, view: MeterView) -> None:
        self.set_title("Budget", view.accuracy, view.calls)

    def draw(self, view: MeterView, width: int, height: int) -> Content:
        first, *others = view.gauges
        limits = (Content(f"{gauge.text} ") + _percentage(gauge) for gauge in others)
        lines = [_gauge(first, width), *flow([*limits, *map(Content, view.facts)], width)]
        if height - len(lines) > len(view.classes):
            lines += [toned("share of the spend".rjust(width) if view.classes else "", "quiet")]
            lines += _class_bars(view.classes, width)
        else:
            amounts = (toned(f"{each.name} ", "quiet") + each.amount for each in view.classes)
            lines += flow(amounts, width, Content("  "))
        if view.recent and (rows := height - len(lines) - 2) > 0:
            lines += [Content(), toned(view.recent_caption, "quiet"), *_columns(view.recent, width, rows)]
        return NEWLINE.join(lines)


def _gauge(gauge: Gauge, width: int) -> Content:
    text = toned(gauge.text, "plain", bold=True)
    if gauge.share is None:
        return text
    figures = "  " + text + "  " + _percentage(gauge)
    return bar(gauge.share, max(4, width - figures.cell_length), gauge.tone) + figures


def _percentage(gauge: Gauge) -> Content:
    """Rounded down, so that 100% means used up."""
    return toned(f"{int((gauge.share or 0) * 100):,}%", gauge.tone, bold=True)


def _class_bars(classes: tuple[TokenClass, ...], width: int) -> list[Content]:
    amount_width = max((len(each.amount) for each in classes), default=0) + 2
    room = max(0, width - amount_width - 13)
    return [
        toned(f"{each.name:<8}", "quiet")
        + fit(Content(each.amount), amount_width)
        + fit(toned("━" * round(each.share * room), tone), room)
        + toned(f"{each.share:>5.0%}", "quiet")
        for each, tone in zip(classes, _CLASS_TONES, strict=False)
    ]


def _columns(values: tuple[float, ...], width: int, rows: int) -> list[Content]:
    values = values[-width:]
    thickness, top = min(3, width // len(values)), max(values) or 1
    gap = " " if thickness > 1 else ""
    heights = [max(1, round(value / top * rows * 8)) for value in values]
    lines = (
        "".join(
            _LEVELS[min(8, max(0, height - row * 8))] * (thickness - len(gap)) + gap for height in heights
        )
        for row in reversed(range(rows))
    )
    return [Content.styled(line, "$primary 55%") for line in lines]
