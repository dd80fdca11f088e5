"""The list of runs and sessions, which appears at once and fills in."""

import asyncio
import time
from collections.abc import Callable
from typing import ClassVar

from textual import getters, on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Static

from flipwatch.model.units import counted
from flipwatch.runs.catalog import Entry
from flipwatch.tui.presenters.sessions import row_of
from flipwatch_widgets.drawing import NEWLINE, toned
from flipwatch_widgets.key_bar import Hint, KeyBar
from flipwatch_widgets.session_list import SessionList
from flipwatch_widgets.status_bar import Status, StatusBar

_SUGGESTIONS = {
    "flipwatch demo": "See it at work, with no account and no network",
    'flipwatch run --budget-tokens 2M -- claude -p "fix the race"': "Supervise an agent",
    "flipwatch replay FILE": "Look back at a journal or an agent's own log",
}


class PickerScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("t", "app.toggle_theme", tooltip="Switch dark and light"),
        Binding("q,escape", "leave", tooltip="Quit"),
    ]

    sessions = getters.query_one(SessionList)

    def __init__(
        self,
        entries: list[Entry],
        summarise: Callable[[Entry], Entry],
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__()
        self._entries, self._summarise, self._now = entries, summarise, clock()
        self._rows = [row_of(entry, self._now) for entry in entries]

    def compose(self) -> ComposeResult:
        live, leave = sum(entry.live for entry in self._entries), Hint("q", "Quit", "leave")
        runs = sum(entry.kind == "run" for entry in self._entries)
        found = f"{counted(runs, 'run')} and {counted(len(self._entries) - runs, 'session')}"
        yield StatusBar(Status(f"{live} LIVE", "good" if live else "quiet", doing=found))
        if self._entries:
            yield SessionList()
            yield KeyBar((Hint("enter", "Open", "open"), Hint("t", "Theme", "app.toggle_theme"), leave))
        else:
            yield Static(_welcome(), id="welcome")
            yield KeyBar((leave,))

    def on_mount(self) -> None:
        if self._entries:
            self.sessions.set_rows(self._rows)
            self._fill_in()

    @work
    async def _fill_in(self) -> None:
        waiting = set(range(len(self._entries)))
        while waiting:
            waiting.remove(index := min(waiting, key=lambda index: abs(index - self.sessions.cursor)))
            entry = await asyncio.to_thread(self._summarise, self._entries[index])
            self._entries[index], self._rows[index] = entry, row_of(entry, self._now)
            self.sessions.set_rows(self._rows)

    @on(SessionList.Chosen)
    def action_open(self) -> None:
        self.app.exit(self._entries[self.sessions.cursor])

    def action_leave(self) -> None:
        self.app.exit()


def _welcome() -> Content:
    lines = [toned("There are no runs or agent sessions yet. Try one of these:", "plain")]
    for command, purpose in _SUGGESTIONS.items():
        lines += [Content(), toned(purpose, "quiet"), toned(f"  {command}", "info", bold=True)]
    return NEWLINE.join(lines)
