"""The bottom line: as many keys as fit, each of which can be clicked."""

from dataclasses import dataclass

from textual import events
from textual.content import Content

from flipwatch_widgets.drawing import toned
from flipwatch_widgets.panel import Drawing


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
