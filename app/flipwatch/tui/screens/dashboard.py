"""The panels of the run screen, and how one moment of the run is put on them."""

from collections.abc import Callable
from functools import partial

from textual import getters
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from flipwatch.analysis.alerts import Alert
from flipwatch.analysis.state import RunState
from flipwatch.model.units import format_stopwatch
from flipwatch.tui.playhead import Playhead
from flipwatch.tui.presenters.budget import meter_of
from flipwatch.tui.presenters.context import chart_of
from flipwatch.tui.presenters.edits import HeatRows
from flipwatch.tui.presenters.review import Review
from flipwatch.tui.presenters.status import alert_notice, end_notice, standing_alert, status_of
from flipwatch_widgets.banner import Banner, Notice
from flipwatch_widgets.bars import StatusBar
from flipwatch_widgets.context_chart import ChartView, ContextChart
from flipwatch_widgets.heatmap import Heatmap
from flipwatch_widgets.lists import FindingList
from flipwatch_widgets.meter import Meter
from flipwatch_widgets.output_log import OutputLog
from flipwatch_widgets.timeline_bar import TimelineBar

_METER_TICK_SECONDS = 10
_WIDTH, _HEIGHT, _HEIGHT_WITH_FINDINGS = 64, 24, 40
"""Below these, the panels are drawn smaller."""


class Dashboard(Vertical):
    status = getters.query_one(StatusBar)
    banner = getters.query_one(Banner)
    meter = getters.query_one(Meter)
    chart = getters.query_one(ContextChart)
    heatmap = getters.query_one(Heatmap)
    findings = getters.query_one(FindingList)
    output = getters.query_one(OutputLog)
    timeline = getters.query_one(TimelineBar)

    def __init__(self, playhead: Playhead, clock: Callable[[], float]) -> None:
        super().__init__()
        self._playhead, self._clock = playhead, clock
        self._heat_rows = HeatRows(playhead.snapshot.busy_time)
        self._review: Review | None = None
        self._dismissed: set[Alert | Notice] = set()
        self._on_banner: Alert | Notice | None = None
        self._meter_time = 0.0
        self.with_results = False
        self.with_findings = not playhead.snapshot.live

    def compose(self) -> ComposeResult:
        yield StatusBar()
        yield Banner()
        yield Horizontal(Meter(), ContextChart(ChartView(empty="Loading…")), id="gauges")
        yield Heatmap()
        yield FindingList()
        yield OutputLog()
        yield TimelineBar()

    @property
    def review(self) -> Review:
        if self._review is None:
            self._review = Review(self._playhead.snapshot.latest)
            self.findings.show(self._review.rows)
        return self._review

    @property
    def selected_path(self) -> str | None:
        return self._heat_rows.paths[self.heatmap.cursor] if self.heatmap.rows else None

    def select_path(self, path: str) -> None:
        if path in self._heat_rows.paths:
            self.heatmap.move_to(self._heat_rows.paths.index(path))

    def outdate_review(self) -> None:
        """New events have come. A look back keeps its findings, so that they hold still."""
        if not (self._playhead.past and self._playhead.snapshot.running):
            self._review = None

    def dismiss_notice(self) -> None:
        if self._on_banner:
            self._dismissed.add(self._on_banner)

    def show(self) -> None:
        playhead = self._playhead
        snapshot, state = playhead.snapshot, playhead.state
        self.status.show(status_of(state, snapshot, now := self._now()))
        self._show_meter(now)
        self.heatmap.show(self._heat_rows.view_of(state))
        # Sized for the whole run, so that the panels hold still while the playhead moves.
        self.heatmap.styles.height = len(snapshot.latest.files.by_path) + 2
        entry_at = partial(snapshot.transcript.entry, state=state, with_results=self.with_results)
        self.output.show(snapshot.transcript.count(state.position), entry_at)
        self.timeline.display = bool(playhead.past) or (snapshot.loaded and not snapshot.running)
        self.findings.display = snapshot.loaded and self.with_findings
        self.on_resize()
        if self.timeline.display or self.findings.display:
            self.timeline.show(self.review.timeline(playhead))
        self._on_banner = shown = self._most_pressing(state) if snapshot.loaded else None
        self.banner.show(alert_notice(shown, snapshot) if isinstance(shown, Alert) else shown)

    def show_chart(self) -> None:
        """Not part of `show`: it takes as long to draw as all the rest, and plotext is slow to import."""
        if self._playhead.snapshot.loaded or self._playhead.state.spend.measured:
            self.chart.show(chart_of(self._playhead.state, moving=self._moving))

    def on_resize(self) -> None:
        needed = _HEIGHT_WITH_FINDINGS if self.findings.display else _HEIGHT
        self.set_class(self.app.size.height < needed, "crowded")
        self.set_class(self.app.size.width < _WIDTH, "narrow")

    @property
    def ticking(self) -> bool:
        return self._playhead.in_present and self._playhead.snapshot.loaded

    def tick(self) -> None:
        """What changes while nothing happens."""
        now = self._now()
        self.status.tick(format_stopwatch(now - self._playhead.state.started_at))
        if now >= self._meter_time + _METER_TICK_SECONDS:
            self._show_meter(now)

    def _now(self) -> float:
        return max(self._playhead.state.now, self._clock() if self.ticking else 0)

    def _show_meter(self, now: float) -> None:
        state = self._playhead.state
        self._meter_time = now - (now - state.now) % _METER_TICK_SECONDS
        self.meter.show(meter_of(state, self._meter_time, moving=self._moving and state.phase == "running"))

    @property
    def _moving(self) -> bool:
        return self._playhead.snapshot.running or bool(self._playhead.past)

    def _most_pressing(self, state: RunState) -> Alert | Notice | None:
        if self._playhead.snapshot.running:  # also while looking back: an alert is about now
            return standing_alert(self._playhead.snapshot, self._dismissed)
        crowded_out = self.with_findings and self.has_class("crowded")  # the last finding tells the end
        ended = state.end and not crowded_out
        notices = self.review.what_if, end_notice(state) if ended else None
        return next((notice for notice in notices if notice and notice not in self._dismissed), None)
