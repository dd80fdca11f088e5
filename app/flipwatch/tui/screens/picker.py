"""The list of runs and sessions, which appears at once and fills in."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from textual import getters, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Static
from textual.worker import get_current_worker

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

    @dataclass
    class Summarised(Message):
        index: int
        entry: Entry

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
            self._fill_in(self.sessions)

    @work(thread=True)
    def _fill_in(self, sessions: SessionList) -> None:
        waiting, worker = set(range(len(self._entries))), get_current_worker()
        while waiting and not worker.is_cancelled:
            index = min(waiting, key=lambda index: abs(index - sessions.cursor))
            waiting.remove(index)
            self.post_message(self.Summarised(index, self._summarise(self._entries[index])))

    def on_picker_screen_summarised(self, news: Summarised) -> None:
        self._entries[news.index], self._rows[news.index] = news.entry, row_of(news.entry, self._now)
        self.sessions.set_rows(self._rows)

    def on_row_list_chosen(self) -> None:
        self.action_open()

    def action_open(self) -> None:
        self.app.exit(self._entries[self.sessions.cursor])

    def action_leave(self) -> None:
        self.app.exit()


def _welcome() -> Content:
    lines = [toned("There are no runs or agent sessions yet. Try one of these:", "plain")]
    for command, purpose in _SUGGESTIONS.items():
        lines += [Content(), toned(purpose, "quiet"), toned(f"  {command}", "info", bold=True)]
    return NEWLINE.join(lines)
