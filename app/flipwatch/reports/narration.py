"""The lines that tell a terminal or a CI log how a run is going, and how it ended."""

import os

from flipwatch.analysis.alerts import Alert
from flipwatch.analysis.state import RunState
from flipwatch.model.events import BrakeChosen, Event, Outcome, PhaseChanged, Rotation, Said
from flipwatch.model.limits import Limits
from flipwatch.model.text import one_line, plain
from flipwatch.model.units import counted, format_dollars, format_duration, format_size, format_stopwatch
from flipwatch.reports import wording

EXIT_STATUS: dict[Outcome, int] = {"failed": 1, "limit": 11, "oscillation": 12, "killed": 13}
"""Any other outcome is 0."""
_ONLY_OUTPUT = "only visible output was counted: an estimate that leaves out hidden tokens"


def limits_line(limits: Limits, is_backstop: bool = False) -> str:
    backstop = "the backstop of " if is_backstop else ""
    caps = [
        f"{backstop}{format_size(limits.budget_tokens)} equivalent tokens" if limits.budget_tokens else "",
        format_dollars(limits.budget_usd) if limits.budget_usd else "",
        format_duration(limits.max_time) if limits.max_time else "",
        f"{counted(limits.max_edits_per_file, 'edit')} per file" if limits.max_edits_per_file else "",
    ]
    return f"{limits.on_budget} at {' or '.join(filter(None, caps))}" if limits.capped else "no limit"


def news(item: Alert | Event, state: RunState) -> str | None:
    match item:
        case Alert():
            return f"{'hint' if item.quiet else 'WARNING'}: {one_line(item.message, 500)}"
        case Said():
            return (
                f"told the agent: {one_line(item.text, 500)}" if item.text else "your message was delivered"
            )
        case Rotation():
            return f"rotation {len(state.rotations)}: {one_line(item.reason)}"
        case BrakeChosen() | PhaseChanged(phase="running") if item.reason:
            return one_line(item.reason)
        case PhaseChanged(phase="paused") if state.run:
            return f"PAUSED. {one_line(item.reason)} Resume or kill it in `flipwatch watch {state.run.id}`."
    return None


def progress(state: RunState) -> str:
    spend, parts = state.spend, [format_stopwatch(state.elapsed or 0)]
    if spend.measured:
        budget = state.limits.budget_tokens
        tokens = f"{round(state.budget_used):,} of {budget:,}" if budget else f"{round(state.spent):,}"
        if spend.is_output_estimate:
            parts += [f"{tokens} tokens ({_ONLY_OUTPUT})", "no dollars counted"]
        else:
            parts += [f"{tokens} tokens ({spend.accuracy})", wording.cost(spend)]
    else:
        parts.append("no tokens measured")
    if spend.calls:
        parts.append(counted(len(spend.calls), "call"))
    return " · ".join(parts)


def last_lines(state: RunState) -> list[str]:
    """What to do next, and then one line with the time, the tokens and the verdict."""
    if not state.end:
        again = f" `flipwatch watch {state.run.id}` comes back to it." if state.run else ""
        return [f"{progress(state)} · still {state.phase}, with {limits_line(state.limits)}.{again}"]
    verdict = f"{progress(state)} · {state.end.outcome.upper()}: {one_line(state.end.reason, 500)}"
    return [*map(plain, state.end.notes), verdict]


def desktop_notification(message: str) -> str:
    """The escape sequence that makes the terminal show a desktop notification (OSC 9)."""
    sequence = f"\x1b]9;flipwatch: {one_line(message)}\x07"
    return f"\x1bPtmux;\x1b{sequence}\x1b\\" if "TMUX" in os.environ else sequence
