"""The rows of the list of runs and sessions."""

from flipwatch.model.text import one_line
from flipwatch.model.units import format_dollars, format_duration, format_size
from flipwatch.runs.catalog import Entry
from flipwatch.tui.presenters.status import short_folder
from flipwatch_widgets.drawing import Tone
from flipwatch_widgets.session_list import SessionRow

_STATES: dict[str, tuple[str, Tone]] = {
    "finished": ("finished", "plain"),
    "failed": ("failed", "alarm"),
    "limit": ("at a limit", "warning"),
    "oscillation": ("stopped", "warning"),
    "killed": ("killed", "warning"),
}


def row_of(entry: Entry, now: float) -> SessionRow:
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
        unknown if entry.cost_usd is None else format_dollars(entry.cost_usd),
        unknown if entry.context is None else format_size(entry.context),
        f"{entry.alerts} ⇄" if entry.oscillating else str(entry.alerts or ""),
        tone,
        "alarm" if entry.oscillating else "warning",
    )
