"""The main screen, live or replayed: it wires the feed, the keys and the panels together."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from textual import getters, on, work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.message import Message
from textual.screen import Screen

from flipwatch.model.errors import UserError
from flipwatch.model.events import Control
from flipwatch.model.limits import LimitChanges
from flipwatch.reports.narration import desktop_notification
from flipwatch.runs.feed import Feed
from flipwatch.tui.app import FlipwatchApp
from flipwatch.tui.controls import Controls
from flipwatch.tui.playhead import Playhead
from flipwatch.tui.reader import Reader, Snapshot
from flipwatch.tui.screens import keys
from flipwatch.tui.screens.breakdown import BreakdownScreen
from flipwatch.tui.screens.dashboard import Dashboard
from flipwatch.tui.screens.file import FileScreen
from flipwatch_widgets.banner import Banner
from flipwatch_widgets.bars import KeyBar
from flipwatch_widgets.row_list import RowList
from flipwatch_widgets.search_box import SearchBox
from flipwatch_widgets.timeline_bar import TimelineBar

_PLAY_SECONDS = 1 / 15
_LONGEST_FRAME_SECONDS = 0.25


class RunScreen(Screen[None]):
    AUTO_FOCUS = "Heatmap"
    BINDINGS: ClassVar[list[BindingType]] = [*keys.BINDINGS]

    app: FlipwatchApp[Any]
    key_bar = getters.query_one(KeyBar)
    search_box = getters.query_one(SearchBox)

    @dataclass
    class SnapshotTaken(Message):
        snapshot: Snapshot

    def __init__(
        self, feed: Feed, what_if: LimitChanges | None = None, clock: Callable[[], float] = time.time
    ) -> None:
        super().__init__()
        self._feed, self._reader = feed, Reader(feed, what_if)
        self.playhead = Playhead(self._reader.first)
        self.dashboard = Dashboard(self.playhead, clock)
        self._painted = asyncio.Event()

    def compose(self) -> ComposeResult:
        yield self.dashboard
        yield KeyBar()
        yield SearchBox()

    def on_mount(self) -> None:
        self.controls = Controls(self.app, self._feed, self.playhead.snapshot)
        self._player = self.set_interval(_PLAY_SECONDS, self._play_on, pause=True)
        self._stopwatch = self.set_interval(1, self.dashboard.tick, pause=True)
        self._show()
        self._follow()

    @work
    async def _follow(self) -> None:
        """Waits for each frame: a reader that never rests would starve the screen of the interpreter."""
        try:
            async for snapshot in self._reader.snapshots():
                self._painted.clear()
                self.post_message(self.SnapshotTaken(snapshot))
                with suppress(TimeoutError):  # a dialog that closes meanwhile never reports its frame
                    async with asyncio.timeout(_LONGEST_FRAME_SECONDS):
                        await self._painted.wait()
                self.call_later(self.dashboard.show_chart)  # one frame later, so that no row waits for it
        except UserError as error:
            self.app.exit(error)

    def on_run_screen_snapshot_taken(self, taken: SnapshotTaken) -> None:
        before, snapshot = self.playhead.snapshot, taken.snapshot
        self.playhead.snapshot = snapshot
        self.dashboard.outdate_review()
        self._show()
        self.app.call_after_refresh(self._painted.set)
        loud = [alert for alert in snapshot.latest.alerts[len(before.latest.alerts) :] if not alert.quiet]
        if loud and before.loaded:
            self.app.alarm(desktop_notification(loud[-1].message))
        self.controls.keep_up(snapshot)
        for screen in self.app.screen_stack:
            if isinstance(screen, FileScreen):
                screen.call_later(screen.keep_up, snapshot)

    def _show(self) -> None:
        self.dashboard.show()
        playhead = self.playhead
        if playhead.in_present:
            self.key_bar.show(keys.live_hints(paused=playhead.state.phase == "paused"))
        else:
            self.key_bar.show(keys.replay_hints(playing=playhead.playing, running=playhead.snapshot.running))
        for timer, needed in (self._player, playhead.playing), (self._stopwatch, self.dashboard.ticking):
            if needed:
                timer.resume()
            else:
                timer.pause()

    def _play_on(self) -> None:
        self.playhead.advance(_PLAY_SECONDS)
        self._show()
        self.dashboard.show_chart()

    def _go_to(self, position: int | None) -> None:
        if position is not None:
            self.playhead.seek(position)
            self._moved()

    def _moved(self) -> None:
        self._show()
        self.dashboard.show_chart()
        self.dashboard.output.follow()

    # Stepping in

    def action_control(self, control: Control) -> None:
        self.controls.use(control, getattr(self.controls, control))

    def action_leave(self) -> None:
        self.controls.quit()

    # Looking closer

    def action_details(self) -> None:
        if file := self.playhead.state.files.by_path.get(self.dashboard.selected_path or ""):
            screen = FileScreen(file, self.playhead.snapshot, self.controls, follows=self.playhead.in_present)
            self.app.push_screen(screen, self._go_to)
        else:
            self.notify("No file has been edited yet.")

    def on_row_list_chosen(self, chosen: RowList.Chosen) -> None:
        if chosen.source is self.dashboard.heatmap:
            self.action_details()
        else:
            self._visit_finding(chosen.index)

    def action_breakdown(self) -> None:
        self.app.push_screen(BreakdownScreen(self.playhead.state))

    def action_help(self) -> None:
        self.app.push_screen(keys.HelpDialog())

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
        self._go_to(self.playhead.end)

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
