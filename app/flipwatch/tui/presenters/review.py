"""What a look back shows: the findings, the timeline and the what-if."""

from flipwatch.analysis.cost.what_if import first_stop, verdict
from flipwatch.analysis.findings import Finding, FindingKind, findings
from flipwatch.analysis.state import RunState
from flipwatch.model.text import one_line
from flipwatch.model.units import format_clock
from flipwatch.tui.playhead import Playhead
from flipwatch_widgets.banner import Notice
from flipwatch_widgets.drawing import Tone
from flipwatch_widgets.lists import FindingRow
from flipwatch_widgets.timeline_bar import Marker, TimelineView

_SYMBOLS: dict[FindingKind, tuple[str, Tone]] = {  # by rising claim to a place on the timeline
    "jump": ("▲", "info"),
    "cache": ("$", "warning"),
    "compaction": ("▼", "accent"),
    "rotation": ("↻", "accent"),
    "stuck": ("?", "warning"),
    "end": ("■", "quiet"),
    "trouble": ("!", "warning"),
    "limit": ("!", "alarm"),
    "flipping": ("⇄", "alarm"),
}
_WHAT_IF = "◆"


class Review:
    """Costs a pass over the run, so it is made once for each look back."""

    def __init__(self, latest: RunState) -> None:
        self.findings = findings(latest)
        self.positions = [finding.position for finding in self.findings]
        self.rows = tuple(_row(finding) for finding in self.findings)
        ranked = sorted(self.findings, key=lambda finding: list(_SYMBOLS).index(finding.kind))
        self._marks = [(finding.position, *_SYMBOLS[finding.kind]) for finding in ranked]
        if latest.what_if and (stop := first_stop(latest)):
            self._marks.append((stop.position, _WHAT_IF, "warning"))
        sentence = verdict(latest)
        self.what_if = (
            Notice(f"{_WHAT_IF} What if", sentence, "info", hint="x dismisses") if sentence else None
        )

    def timeline(self, playhead: Playhead) -> TimelineView:
        state, calls = playhead.state, len(playhead.snapshot.latest.spend.calls)
        return TimelineView(
            playhead.share_at(state.position),
            tuple(Marker(playhead.share_at(at + 1), symbol, tone) for at, symbol, tone in self._marks),
            playhead.playing,
            playhead.speed,
            format_clock(state.now),
            f"call {len(state.spend.calls):,} of {calls:,}"
            if calls
            else f"event {state.position:,} of {playhead.end:,}",
        )


def _row(finding: Finding) -> FindingRow:
    text = f"{finding.text.removesuffix('.')}: {finding.command}" if finding.command else finding.text
    return FindingRow(format_clock(finding.at), *_SYMBOLS[finding.kind], one_line(text, 500))
