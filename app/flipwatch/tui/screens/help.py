"""The keys, and what the symbols mean."""

from collections.abc import Iterable

from textual import events
from textual.app import ComposeResult
from textual.containers import HorizontalGroup, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from flipwatch.tui.keys import GROUPS
from flipwatch.tui.screens.dialog import Answer, Dialog
from flipwatch_widgets.drawing import NEWLINE, toned

_SYMBOLS = (
    ("▒ ▓ █", "One, two, or more edits"),
    ("○", "An edit from outside"),
    ("A B", "Designs that take turns"),
    ("⇄", "A file that flips"),
    ("▲", "A jump in the context"),
    ("▼ ↻", "Compaction, rotation"),
    ("↳", "A subagent's work"),
    ("◆", "Where a what-if stops"),
)


class HelpDialog(Dialog[None]):
    def __init__(self) -> None:
        super().__init__("Help", Answer("escape", "Close"))

    def body(self) -> ComposeResult:
        step_in, look, travel, general = (
            _section(name, ((key.key_display or key.key, key.tooltip) for key in keys))
            for name, keys in GROUPS.items()
        )
        with VerticalScroll(), HorizontalGroup():
            yield Static(NEWLINE.join([step_in, look, general]))
            yield Static(NEWLINE.join([travel, _section("Symbols", _SYMBOLS)]))

    def on_key(self, event: events.Key) -> None:
        if event.character in ("?", "q"):
            self.dismiss(None)


def _section(name: str, rows: Iterable[tuple[str, str]]) -> Content:
    lines = (toned(f"{key:>6}  ", "info", bold=True) + text for key, text in rows)
    return NEWLINE.join([toned(name, "quiet", bold=True), *lines])
