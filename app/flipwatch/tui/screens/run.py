"""The main screen, live or replayed: it wires the feed, the keys and the panels together."""

import threading
import time
from collections.abc import Callable
from typing import Any, ClassVar

from textual import getters, on, work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.message import Message
from textual.screen import Screen

from flipwatch.model.errors import UserError
from flipwatch.model.events import Control
from flipwatch.reports.narration import desktop_notification
from flipwatch.tui import keys
from flipwatch.tui.app import FlipwatchApp
from flipwatch.tui.controls import Controls
from flipwatch.tui.playhead import Playhead
from flipwatch.tui.run_history import RunHistory
from flipwatch.tui.screens.breakdown import BreakdownScreen
from flipwatch.tui.screens.dashboard import Dashboard
from flipwatch.tui.screens.file import FileScreen
from flipwatch.tui.screens.help import HelpDialog
from flipwatch_widgets.banner import Banner
from flipwatch_widgets.key_bar import KeyBar
from flipwatch_widgets.row_list import RowList
from flipwatch_widgets.search_box import SearchBox
from flipwatch_widgets.timeline_bar import TimelineBar

_PLAY_SECONDS = 1 / 15
_LONGEST_FRAME_SECONDS = 0.25


class RunScreen(Screen[None]):
    AUTO_FOCUS = "Heatmap"
    BINDINGS: ClassVar[list[BindingType]] = [*keys.BINDINGS]

    app: FlipwatchApp[Any]
    dashboard = getters.query_one(Dashboard)
    key_bar = getters.query_one(KeyBar)
    search_box = getters.query_one(SearchBox)

    class Grown(Message):
        """The history has new events."""

    def __init__(self, history: RunHistory, clock: Callable[[], float] = time.time) -> None:
        super().__init__()
        self.history, self.playhead, self._clock = history, Playhead(history), clock
        self._painted = threading.Event()
        self._alerts_heard = 0

    def compose(self) -> ComposeResult:
        yield Dashboard(self.history, self.playhead, self._clock)
        yield KeyBar()
        yield SearchBox()

    def on_mount(self) -> None:
        self.controls = Controls(self.app, self.history)
        self._player = self.set_interval(_PLAY_SECONDS, self._play_on, pause=True)
        self.set_interval(1, self.dashboard.show_time)
        self._show()
        self._follow()

    def on_unmount(self) -> None:
        self.history.stop()

    @work(thread=True)
    def _follow(self) -> None:
        try:
            self.history.follow(self._announce_growth)
        except UserError as error:
            self.app.call_from_thread(self.app.exit, error)

    def _announce_growth(self) -> None:
        """Waits for the frame: a reader that never rests would starve the screen of the interpreter."""
        self._painted.clear()
        self.post_message(self.Grown())
        self._painted.wait(_LONGEST_FRAME_SECONDS)

    def on_run_screen_grown(self) -> None:
        self.dashboard.outdate_review()
        self._show()
        self.app.call_after_refresh(self._painted.set)
        if self.history.backlog is not None:
            self._ring(self.history.backlog)
            self.controls.keep_up()

    def _ring(self, backlog: int) -> None:
        alerts = self.history.timeline.latest.alerts[self._alerts_heard :]
        self._alerts_heard += len(alerts)
        if loud := [alert for alert in alerts if alert.position >= backlog and not alert.quiet]:
            self.app.alarm(desktop_notification(loud[-1].message))

    def _show(self) -> None:
        self.dashboard.show()
        history, playhead = self.history, self.playhead
        if history.running and not playhead.in_past:
            self.key_bar.show(keys.live_hints(paused=playhead.state.phase == "paused"))
        else:
            self.key_bar.show(keys.replay_hints(playing=playhead.playing, running=history.running))
        if playhead.playing:
            self._player.resume()
        else:
            self._player.pause()

    def _play_on(self) -> None:
        if self.playhead.playing:
            self.playhead.advance(_PLAY_SECONDS)
        self._show()

    def _go_to(self, position: int | None) -> None:
        if position is not None:
            self.playhead.seek(position)
            self._moved()

    def _moved(self) -> None:
        self._show()
        self.dashboard.output.follow()

    # Stepping in

    def action_control(self, control: Control) -> None:
        self.controls.use(control, getattr(self.controls, control))

    def action_leave(self) -> None:
        self.controls.quit()

    # Looking closer

    def action_details(self) -> None:
        state = self.dashboard.snapshot()
        if file := state.files.by_path.get(self.dashboard.selected_path or ""):
            follows = self.history.running and not self.playhead.in_past
            self.app.push_screen(FileScreen(file, self.history, self.controls, follows=follows), self._go_to)
        else:
            self.notify("No file has been edited yet.")

    def on_row_list_chosen(self, chosen: RowList.Chosen) -> None:
        if chosen.source is self.dashboard.heatmap:
            self.action_details()
        else:
            self._visit_finding(chosen.index)

    def action_breakdown(self) -> None:
        self.app.push_screen(BreakdownScreen(self.dashboard.snapshot()))

    def action_help(self) -> None:
        self.app.push_screen(HelpDialog())

    def action_search(self) -> None:
        self.search_box.open()

    def on_search_box_sought(self, sought: SearchBox.Sought) -> None:
        self.dashboard.output.search(sought.text, sought.step)

    def on_search_box_closed(self) -> None:
        self.dashboard.output.search("")
        self.dashboard.output.focus()

    def action_page(self, direction: int) -> None:
        output = self.dashboard.output
        output.action_move(direction * max(1, output.size.height - 1))

    def action_results(self) -> None:
        self.dashboard.with_results = not self.dashboard.with_results
        self._show()

    @on(Banner.Dismissed)
    def action_dismiss_notice(self) -> None:
        self.dashboard.dismiss_notice()
        self._show()

    # Moving in time

    @on(TimelineBar.Toggled)
    def action_play(self) -> None:
        self.playhead.toggle()
        self._moved()

    def action_step(self, direction: int) -> None:
        self.playhead.step(direction)
        self._moved()

    def action_speed(self, direction: int) -> None:
        self.playhead.change_speed(direction)
        self._show()

    def action_start(self) -> None:
        self._go_to(0)

    def action_now(self) -> None:
        self._go_to(self.history.length)

    def on_timeline_bar_sought(self, sought: TimelineBar.Sought) -> None:
        self.playhead.seek_share(sought.share)
        self._moved()

    def action_findings(self) -> None:
        self.dashboard.with_findings = not self.dashboard.with_findings
        self._show()

    def action_finding(self, direction: int) -> None:
        if positions := self.dashboard.review.positions:
            self._visit_finding(self.playhead.neighbour(positions, direction))
        else:
            self.notify("Nothing stands out in this run.")

    def _visit_finding(self, index: int) -> None:
        finding = self.dashboard.review.findings[index]
        self.playhead.playing, self.dashboard.with_findings = False, True
        self._go_to(finding.position + 1)
        self.dashboard.findings.move_to(index)
        self.dashboard.select_path(finding.path)
