"""The keys of the run screen. The help, the command palette and the footer are all made from here."""

from collections.abc import Iterable

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup, VerticalScroll
from textual.content import Content
from textual.widgets import Static

from flipwatch.tui.screens.dialog import Answer, Dialog
from flipwatch_widgets.bars import Hint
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


def _key(key: str, action: str, tooltip: str, shown_as: str | None = None) -> Binding:
    return Binding(key, action, tooltip=tooltip, key_display=shown_as)


STEP_IN = (
    _key("k", "control('kill')", "Kill the agent"),
    _key("r", "control('rotate')", "Rotate to a fresh session"),
    _key("p", "control('pause')", "Pause or resume"),
    _key("b", "control('budget')", "Change the budget"),
    _key("m", "control('say')", "Message the agent"),
)
LOOK = (
    _key("enter", "details", "Open the selected file", "enter"),
    _key("s", "breakdown", "Break down spend, context"),
    _key("slash", "search", "Search the output", "/"),
    _key("o", "results", "Show or hide tool output"),
    _key("pageup", "page(-1)", "Scroll the output back", "pgup"),
    _key("pagedown", "page(1)", "Scroll the output on", "pgdn"),
    _key("x", "dismiss_notice", "Dismiss the alert"),
    _key("tab", "app.focus_next", "Next panel, for ↑ and ↓", "tab"),
)
TRAVEL = (
    _key("space", "play", "Play or pause", "space"),
    _key("left", "step(-1)", "One call back", "←"),
    _key("right", "step(1)", "One call on", "→"),
    _key("n", "finding(1)", "Next finding"),
    _key("N", "finding(-1)", "Previous finding"),
    _key("plus,equals_sign", "speed(1)", "Play faster", "+"),
    _key("minus", "speed(-1)", "Play slower", "-"),
    _key("home", "start", "Go to the start", "home"),
    _key("end", "now", "Go to the end, or to now", "end"),
    _key("f", "findings", "Show or hide the findings"),
)
GENERAL = (
    _key("t", "app.toggle_theme", "Switch dark and light"),
    _key("ctrl+p", "app.command_palette", "Command palette", "^p"),
    _key("question_mark", "help", "Help", "?"),
    _key("q", "leave", "Quit"),
)
GROUPS = {"Step in": STEP_IN, "Look closer": LOOK, "Move in time": TRAVEL, "General": GENERAL}
BINDINGS = [key for group in GROUPS.values() for key in group]

_DETAILS = Hint("enter", "Details", "details", optional=True)
_SPEND = Hint("s", "Spend", "breakdown", optional=True)
_LAST = Hint("?", "Help", "help"), Hint("q", "Quit", "leave")


def live_hints(*, paused: bool) -> tuple[Hint, ...]:
    return (
        Hint("k", "Kill", "control('kill')"),
        Hint("r", "Rotate", "control('rotate')"),
        Hint("p", "Resume" if paused else "Pause", "control('pause')"),
        Hint("b", "Budget", "control('budget')"),
        Hint("m", "Message", "control('say')", optional=True),
        _DETAILS,
        Hint("/", "Search", "search", optional=True),
        _SPEND,
        Hint("←", "Look back", "step(-1)", optional=True),
        Hint("o", "Tool output", "results", optional=True),
        *_LAST,
    )


def replay_hints(*, playing: bool, running: bool) -> tuple[Hint, ...]:
    return (
        *([Hint("end", "Back to now", "now")] if running else []),
        Hint("space", "Pause" if playing else "Play", "play"),
        Hint("←→", "Step", "step(1)"),
        Hint("n", "Finding", "finding(1)", optional=running),
        _DETAILS,
        Hint("/", "Search", "search", optional=True),
        _SPEND,
        Hint("+-", "Speed", "speed(1)", optional=True),
        Hint("o", "Tool output", "results", optional=True),
        *_LAST,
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
