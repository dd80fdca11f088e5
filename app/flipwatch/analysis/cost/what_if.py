"""What other limits would have done to a run."""

from flipwatch.analysis.alerts import LIMIT_KINDS, Alert
from flipwatch.analysis.cost.simulation import Simulation
from flipwatch.analysis.state import RunState
from flipwatch.model.limits import LimitChanges, Limits
from flipwatch.model.text import one_line
from flipwatch.model.units import counted, format_dollars, format_duration, format_size


def first_stop(state: RunState) -> Alert | None:
    """Where the limits first called for a stop. With a what-if, only those that it changes count."""
    return next((alert for alert in state.alerts if _stops(alert, state.what_if)), None)


def _stops(alert: Alert, what_if: LimitChanges) -> bool:
    named, cap = what_if.named, LIMIT_KINDS.get(alert.kind)
    if cap in named and "on_budget" not in named:
        return True  # even where the run itself only warned
    is_changed = ("on_budget" if cap else "on_oscillation") in named
    if alert.kind == "unmetered":
        is_changed = bool(named.keys() & {"budget_tokens", "budget_usd", "on_budget"})
    return alert.stops and (not named or is_changed or (alert.kind == "tokens" and "cache_weight" in named))


def verdict(state: RunState) -> str | None:
    """None unless the state was folded with what-if limits."""
    if not state.what_if:
        return None
    asked, sentences = state.what_if.over(Limits()), []
    if stop := first_stop(state):
        sentences.append(_stopping(state, stop))
    elif asked.capped or asked.on_oscillation in ("pause", "kill"):
        sentences.append("These limits would not have stopped the run.")
    if asked.rotate_at:
        sentences.append(_rotating(state))
    return " ".join(sentences) or None


def saved_by(state: RunState, stop: Alert) -> tuple[float, float | None]:
    """The equivalent tokens and the dollars that were spent after an alert."""
    now, then = state.spend.dollars, stop.dollars
    return state.spent - stop.spent, None if now is None or then is None else now - then


def _stopping(state: RunState, stop: Alert) -> str:
    tokens, dollars = saved_by(state, stop)
    when = f" after {format_duration(stop.at - state.started_at)}" if stop.at else ""
    saving = ""
    if tokens > 0:
        price = "" if dollars is None else f", {format_dollars(dollars)}"
        saving = f" and saved {format_size(tokens)} tokens ({tokens / state.spent:.0%}{price})"
    verb = "paused" if stop.action == "pause" else "stopped"
    return f"These limits would have {verb} the run{when}{saving}. {one_line(stop.message, 400)}"


def _rotating(state: RunState) -> str:
    if not state.context.points or not state.spent:
        return "Rotation cannot be simulated: the log gives no context per call."
    rotate_at = state.limits.rotate_at
    result = Simulation(state).run(rotate_at, state.limits.max_rotations)
    policy = f"Rotating at {format_size(rotate_at)}" if isinstance(rotate_at, int) else "Automatic rotation"
    if not (result.rotations or state.rotations):
        return f"{policy} would never have happened."
    saving = state.spent - result.equivalent
    amount = f"{format_size(abs(saving))} tokens ({abs(saving) / state.spent:.0%})"
    effect = f"saved {amount}" if saving >= 0 else f"cost {amount} more"
    return f"{policy} would have {effect} with {counted(result.rotations, 'rotation')}, given the same calls."
