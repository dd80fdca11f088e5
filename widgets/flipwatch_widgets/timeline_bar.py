"""The replay's timeline: markers above, the playhead below."""

from dataclasses import dataclass

from textual import events
from textual.content import Content
from textual.message import Message

from flipwatch_widgets.drawing import FAINT, Drawing, Tone, toned

_LEFT = 9
_RIGHT = 24


@dataclass(frozen=True)
class Marker:
    share: float
    symbol: str
    tone: Tone


@dataclass(frozen=True)
class TimelineView:
    share: float
    markers: tuple[Marker, ...]
    """Where two fall on one cell, the later in this list shows."""
    playing: bool
    speed: int
    clock: str
    place: str


class TimelineBar(Drawing[TimelineView]):
    @dataclass
    class Sought(Message):
        share: float

    class Toggled(Message):
        pass

    @property
    def _last_cell(self) -> int:
        return max(1, self.size.width - _LEFT - _RIGHT - 1)

    def draw(self, view: TimelineView, width: int, height: int) -> Content:
        last = self._last_cell
        marked = {x: toned(marker.symbol, marker.tone, bold=True) for x, marker in self._markers().items()}
        head = round(view.share * last)
        return Content.assemble(
            " " * _LEFT,
            *(marked.get(x, " ") for x in range(last + 1)),
            toned(view.clock.rjust(_RIGHT), "quiet"),
            "\n",
            toned(f"{'▶' if view.playing else '■'} {view.speed}×".ljust(_LEFT), "info", bold=True),
            toned("━" * head + "●", "info"),
            ("─" * (last - head), FAINT),
            view.place.rjust(_RIGHT),
        )

    def on_mouse_down(self, event: events.MouseDown) -> None:
        x = event.get_content_offset_capture(self).x - _LEFT
        if x < -1:
            self.post_message(self.Toggled())
        elif marker := self._markers().get(x):
            self.post_message(self.Sought(marker.share))
        else:
            self.post_message(self.Sought(min(max(x / self._last_cell, 0), 1)))

    def _markers(self) -> dict[int, Marker]:
        return {round(m.share * self._last_cell): m for m in (self.view.markers if self.view else ())}
