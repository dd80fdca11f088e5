"""What fills the context, and spend by model, subagent and session."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen

from flipwatch.analysis.state import RunState
from flipwatch.model.text import one_line
from flipwatch.model.units import format_size
from flipwatch.tui.presenters.breakdown import tables_of
from flipwatch_widgets.key_bar import Hint, KeyBar
from flipwatch_widgets.share_table import ShareTable
from flipwatch_widgets.status_bar import Status, StatusBar


class BreakdownScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,s,q", "dismiss", tooltip="Back to the run")]

    def __init__(self, state: RunState) -> None:
        super().__init__()
        self._state = state

    def compose(self) -> ComposeResult:
        state = self._state
        spent = f"{format_size(state.spent)} equivalent tokens" if state.spend.measured else "no usage"
        yield StatusBar(Status("SPEND", "info", one_line(state.agent, 24), doing=spent))
        yield VerticalScroll(*map(ShareTable, tables_of(self._state)))
        yield KeyBar((Hint("esc", "Back", "dismiss"),))
