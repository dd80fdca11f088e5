"""How the run stands: the header, and the banner with the alert that matters most or the end."""

from collections.abc import Container
from pathlib import Path

from flipwatch.analysis.alerts import LIMIT_KINDS, Alert, AlertKind
from flipwatch.analysis.findings import ending
from flipwatch.analysis.state import RunState
from flipwatch.model.events import Outcome, Phase, ToolResult
from flipwatch.model.limits import WARNING_SHARE
from flipwatch.model.text import one_line, plain
from flipwatch.model.units import format_stopwatch
from flipwatch.tui.presenters.budget import gauges_of
from flipwatch.tui.reader import Snapshot
from flipwatch_widgets.banner import Notice
from flipwatch_widgets.bars import Status
from flipwatch_widgets.drawing import Tone

_PHASES: dict[Phase, tuple[str, Tone]] = {
    "running": ("RUNNING", "good"),
    "waiting": ("WAITING for input", "warning"),
    "paused": ("PAUSED", "warning"),
    "rotating": ("ROTATING", "accent"),
    "stopping": ("STOPPING", "warning"),
}
_OUTCOMES: dict[Outcome, tuple[str, Tone]] = {
    "finished": ("FINISHED", "info"),
    "failed": ("FAILED", "alarm"),
    "limit": ("STOPPED at a limit", "alarm"),
    "oscillation": ("STOPPED for oscillation", "alarm"),
    "killed": ("KILLED", "alarm"),
    "running": _PHASES["running"],
    "unknown": ("ENDED", "info"),
}
_HEADINGS: dict[AlertKind, tuple[str, Tone]] = {
    **dict.fromkeys(LIMIT_KINDS, ("! Limit", "alarm")),
    "unmetered": ("! Unmetered", "alarm"),
    "oscillation": ("⇄ Oscillation", "alarm"),
    "trouble": ("! Trouble", "alarm"),
    "budget-warning": ("! Budget", "warning"),
    "repeated-failure": ("? Stuck", "warning"),
    "no-edits": ("? No edits", "warning"),
}


def status_of(state: RunState, snapshot: Snapshot, now: float) -> Status:
    word, tone = _PHASES[state.phase]
    doing = one_line(state.phase_reason)
    if state.phase == "running":
        doing = _tools(state)
    if not snapshot.loaded:
        word, tone, doing = f"LOADING {snapshot.loading:.0%}", "info", ""
    elif state is not snapshot.latest:
        word, tone = "LOOKING BACK" if snapshot.running else "REPLAY", "accent"
    elif state.end:
        (word, tone), doing = _OUTCOMES[state.outcome], ""
    elif not snapshot.live:
        word, tone, doing = "END OF LOG", "info", ""
    return Status(
        word,
        tone,
        agent=one_line(state.agent, 24),
        session=f"session {len(state.sessions)}" if len(state.sessions) > 1 else "",
        stopwatch=format_stopwatch(now - state.started_at) if state.started_at else "",
        doing=doing,
        folder=short_folder(state.cwd),
    )


def short_folder(folder: str) -> str:
    home = str(Path.home())
    return one_line("~" + folder.removeprefix(home) if f"{folder}/".startswith(f"{home}/") else folder)


def _tools(state: RunState) -> str:
    running = state.activity.running
    if not running:
        return ""
    call = next(reversed(running.values()))
    others = f" (+{len(running) - 1})" if len(running) > 1 else ""
    return one_line(f"{call.name}{others}: {state.relative(call.target)}")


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
    return Notice("■ Ended", reason or ending(state), _OUTCOMES[state.outcome][1], notes, "x dismisses")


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
