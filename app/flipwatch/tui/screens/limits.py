"""Change the limits of a live run."""

from collections.abc import Callable
from typing import Any

from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.widgets import Input, Label, Static

from flipwatch.analysis.alerts import LIMIT_KINDS
from flipwatch.analysis.state import RunState
from flipwatch.model import units
from flipwatch.model.limits import Limits
from flipwatch.model.text import one_line
from flipwatch.settings.schema import OPTIONS, Settings
from flipwatch.tui.screens.dialog import CANCEL, Answer, Dialog


def _spell_duration(seconds: float) -> str:
    unit, size = next((u, s) for u, s in (("h", 3600), ("m", 60), ("s", 1)) if s == 1 or seconds % s == 0)
    return f"{seconds / size:.12g}{unit}"


_FIELDS: dict[str, tuple[str, Callable[[float], str]]] = {
    "budget_tokens": ("Tokens", "{:,}".format),
    "budget_usd": ("Dollars", "{:.12g}".format),
    "max_time": ("Time", _spell_duration),
    "max_edits_per_file": ("Edits per file", str),
}


class LimitsDialog(Dialog[Limits]):
    def __init__(self, state: RunState) -> None:
        super().__init__("Change the budget", Answer("enter", "Apply", "primary"), CANCEL)
        self._state = state

    def body(self) -> ComposeResult:
        for (name, (label, spell)), used in zip(_FIELDS.items(), self._used(), strict=True):
            limit = getattr(self._state.limits, name)
            with HorizontalGroup(classes="field"):
                yield Label(label)
                yield Input(spell(limit) if limit else "", "no limit", id=name, compact=True)
                yield Label(used, classes="used")
        yield Static("Such as 2.5M, 12.50 or 1h30m. An empty field is no limit.", id="advice", markup=False)

    def on_mount(self) -> None:
        for kind in self._state.budget.exceeded.keys() & LIMIT_KINDS:
            self.query_one(f"#{LIMIT_KINDS[kind]}").focus()

    def answered(self, key: str) -> None:
        changes: dict[str, Any] = {}
        for name in _FIELDS:
            box = self.query_one(f"#{name}", Input)
            try:
                changes[name] = OPTIONS[name].parse(box.value.strip() or "none")
            except ValueError as error:
                self.query_one("#advice", Static).add_class("error").update(one_line(str(error)))
                box.focus()
                return
        self.dismiss(Settings(**changes).limit_changes.over(self._state.limits))

    def _used(self) -> tuple[str, ...]:
        state, spend = self._state, self._state.spend
        dollars = units.format_dollars(state.budget.dollars_used(spend))
        most_edits = max((file.edits for file in state.files.by_path.values()), default=0)
        return (
            f"{units.format_size(state.budget_used)} used" if spend.measured else "use unknown",
            "price unknown" if spend.dollars is None and not spend.known_dollars else f"{dollars} used",
            f"{units.format_duration(state.now - state.budget.since)} used",
            f"the most so far is {most_edits:,}",
        )
