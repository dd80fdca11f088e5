"""The banner: the one alert that matters most, or how the run ended."""

from collections.abc import Container

from flipwatch.analysis.alerts import LIMIT_KINDS, Alert, AlertKind
from flipwatch.analysis.findings import ending
from flipwatch.analysis.state import RunState
from flipwatch.model.events import ToolResult
from flipwatch.model.limits import WARNING_SHARE
from flipwatch.model.text import one_line, plain
from flipwatch.tui.presenters.budget import gauges_of
from flipwatch.tui.presenters.status import OUTCOMES
from flipwatch.tui.reader import Snapshot
from flipwatch_widgets.banner import Notice
from flipwatch_widgets.drawing import Tone

_HEADINGS: dict[AlertKind, tuple[str, Tone]] = {
    **dict.fromkeys(LIMIT_KINDS, ("! Limit", "alarm")),
    "oscillation": ("⇄ Oscillation", "alarm"),
    "trouble": ("! Trouble", "alarm"),
    "budget-warning": ("! Budget", "warning"),
    "repeated-failure": ("? Stuck", "warning"),
    "no-edits": ("? No edits", "warning"),
}


def standing_alert(snapshot: Snapshot, dismissed: Container[object]) -> Alert | None:
    """The newest that still holds, loud ones first."""
    newest = {(a.kind, a.message if a.kind == "trouble" else a.path): a for a in snapshot.latest.alerts}
    standing = (a for a in newest.values() if a not in dismissed and _holds(a, snapshot))
    return max(standing, key=lambda alert: (not alert.quiet, alert.position), default=None)


def alert_notice(alert: Alert, snapshot: Snapshot) -> Notice:
    title, tone = _HEADINGS[alert.kind]
    notes = []
    cause = snapshot.timeline.events[alert.position]
    if alert.kind == "repeated-failure" and isinstance(cause, ToolResult):
        call = snapshot.transcript.call_of(cause)
        notes = [f"{one_line(call.target if call else '', 70)}  ✗ {one_line(cause.text, 120)}"]
    return Notice(title, one_line(alert.message, 500), tone, tuple(notes), "x dismisses")


def end_notice(state: RunState) -> Notice:
    notes = tuple(plain(note) for note in state.end.notes) if state.end else ()
    reason = one_line(state.end.reason, 500) if state.end else ""
    return Notice("■ Ended", reason or ending(state), OUTCOMES[state.outcome][1], notes, "x dismisses")


def _holds(alert: Alert, snapshot: Snapshot) -> bool:
    state = snapshot.latest
    if alert.kind == "oscillation":
        file = state.files.by_path.get(alert.path)
        return file is not None and file.state == "oscillating"
    if alert.kind in LIMIT_KINDS:
        return alert.kind in state.budget.exceeded
    if alert.kind == "budget-warning":
        return any(WARNING_SHARE <= (gauge.share or 0) < 1 for gauge in gauges_of(state, state.now))
    return not alert.quiet or snapshot.last_edit < alert.position  # the quiet ones say that nothing is edited
