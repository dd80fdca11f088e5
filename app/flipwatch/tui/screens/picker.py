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

from flipwatch.model.text import one_line
from flipwatch.model.units import counted, format_duration, format_size
from flipwatch.reports.wording import short_cost
from flipwatch.runs.catalog import Entry
from flipwatch.tui.presenters.status import short_folder
from flipwatch_widgets.bars import Hint, KeyBar, Status, StatusBar
from flipwatch_widgets.drawing import NEWLINE, Tone, toned
from flipwatch_widgets.lists import SessionList, SessionRow

_SUGGESTIONS = {
    "flipwatch demo": "See it at work, with no account and no network",
    'flipwatch run --budget-tokens 2M -- claude -p "fix the race"': "Supervise an agent",
    "flipwatch replay FILE": "Look back at a journal or an agent's own log",
}
_STATES: dict[str, tuple[str, Tone]] = {
    "finished": ("finished", "plain"),
    "failed": ("failed", "alarm"),
    "limit": ("at a limit", "warning"),
    "oscillation": ("stopped", "warning"),
    "killed": ("killed", "warning"),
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
        self._rows = [_row(entry, self._now) for entry in entries]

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

    @work
    async def _fill_in(self, sessions: SessionList) -> None:
        waiting = set(range(len(self._entries)))
        while waiting:
            waiting.remove(index := min(waiting, key=lambda index: abs(index - sessions.cursor)))
            entry = await asyncio.to_thread(self._summarise, self._entries[index])
            self._entries[index], self._rows[index] = entry, _row(entry, self._now)
            sessions.set_rows(self._rows)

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


def _row(entry: Entry, now: float) -> SessionRow:
    state, tone = _STATES.get(entry.outcome, (entry.kind, "quiet"))
    if entry.problem:
        state, tone = "unreadable", "alarm"
    elif entry.live:
        state, tone = ("● paused", "warning") if entry.outcome == "paused" else ("● live", "good")
    unknown = "?" if entry.summarised else "…"
    return SessionRow(
        state,
        one_line(entry.agent),
        format_duration(max(0, now - entry.modified)),
        one_line(entry.short_id),
        one_line(entry.problem) or short_folder(entry.folder),
        unknown if entry.equivalent is None else format_size(entry.equivalent),
        short_cost(entry.cost_usd, entry.known_cost_usd, unknown),
        unknown if entry.context is None else format_size(entry.context),
        f"{entry.alerts} ⇄" if entry.oscillating else str(entry.alerts or ""),
        tone,
        "alarm" if entry.oscillating else "warning",
    )
