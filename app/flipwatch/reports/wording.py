"""The sentences that the text and HTML reports share. They are plain text, on one line each."""

from statistics import fmean

from flipwatch.analysis.cost.sessions import SessionCost, rotation_gain
from flipwatch.analysis.cost.simulation import Simulation
from flipwatch.analysis.edits.files import FileHistory
from flipwatch.analysis.findings import ending
from flipwatch.analysis.spend import Spend
from flipwatch.analysis.state import RunState
from flipwatch.model.text import one_line
from flipwatch.model.units import counted, format_dollars, format_duration, format_size, utc_time

SESSION_COLUMNS = ("session", "calls", "mean context", "peak", "per call", "spent")
_ACCURACY = {
    "exact": "exact",
    "lower-bound": "a lower bound: the log lacks some counts",
    "estimated": "estimated",
}
_SAVING_WORTH_A_HINT = 0.1
_MOST_UNPRICED = 3


def headline(state: RunState) -> str:
    files = state.files.ranked()
    flipped = [file for file in files if file.worst == "oscillating"]
    if flipped:
        circles = f"{_named(flipped)} went in circles."
    elif wobbled := [file for file in files if file.worst == "wobbling"]:
        circles = f"No file went in circles, though {_named(wobbled)} wobbled."
    elif any(file.edits for file in files):
        circles = "No file went in circles."
    else:
        circles = "No edits were seen."
    return f"{circles} {ending(state)}"


def _named(files: list[FileHistory]) -> str:
    return one_line(files[0].path) + (f" and {counted(len(files) - 1, 'other file')}" if files[1:] else "")


def about(state: RunState) -> str:
    facts = [one_line(state.agent) or "unknown agent", one_line(state.context.model)]
    if state.elapsed is not None:
        started = utc_time(state.started_at).astimezone()
        facts += [f"{started:%Y-%m-%d %H:%M %Z}", format_duration(state.elapsed)]
    if state.damaged_lines:
        facts.append(counted(state.damaged_lines, "damaged line"))
    return " · ".join(filter(None, facts))


def spend_total(state: RunState) -> str:
    spend = state.spend
    if not spend.measured:
        return "No usage was recorded."
    price, accuracy = cost(spend), _ACCURACY[spend.accuracy]
    return with_budget(f"{format_size(state.spent)} equivalent tokens · {price} · {accuracy}", state)


def cost(spend: Spend) -> str:
    """What is known of the dollars, and what that leaves out."""
    if not spend.unpriced or spend.is_output_estimate:
        return format_dollars(spend.dollars)
    if not spend.known_dollars:
        return "price unknown" if spend.unpriced == {""} else f"price unknown for {unpriced_models(spend)}"
    return f"{format_dollars(spend.known_dollars)} without {unpriced_models(spend)} (no price)"


def unpriced_models(spend: Spend) -> str:
    names = sorted(one_line(model, 60) or "an unnamed model" for model in spend.unpriced)
    others = len(names) - _MOST_UNPRICED
    return ", ".join(names[:_MOST_UNPRICED]) + (f" and {others} more" if others > 0 else "")


def short_cost(dollars: float | None, known: float | None, unknown: str = "price unknown") -> str:
    """For a column. A plus sign says that a part has no price."""
    if dollars is None:
        return f"{format_dollars(known)}+" if known else unknown
    return format_dollars(dollars)


def with_budget(text: str, state: RunState) -> str:
    return f"{text} · budget {format_size(limit)}" if (limit := state.limits.budget_tokens) else text


def spend_details(state: RunState) -> list[str]:
    """Why it cost what it did."""
    usage, calls = state.spend.usage, state.spend.call_count
    if not usage.context:
        return []
    written = f" ({format_size(usage.cache_write)} cache writes)" if usage.cache_write else ""
    classes = (
        f"fresh {format_size(usage.input + usage.cache_write)}{written} · "
        f"cached {format_size(usage.cache_read)} ({state.spend.cache_hit_rate:.0%}) · "
        f"output {format_size(usage.output)}"
    )
    if not calls:
        return [classes]
    discount = (state.spent - usage.output) / usage.context
    product = (
        f"{format_size(usage.context / calls)} mean context × {counted(calls, 'call')} × "
        f"{discount:.3f} cache discount + {format_size(usage.output)} output"
    )
    return [product, classes]


def context_summary(state: RunState) -> str:
    context = state.context
    sizes = {"floor": context.floor, "peak": context.peak, "last": context.last, "window": state.window}
    facts = [f"{name} {format_size(size)}" for name, size in sizes.items() if size]
    if context.growth_per_call is not None:
        facts.append(f"+{format_size(context.growth_per_call)} a call")
    return " · ".join([*facts, *other_contexts(state)])


def lane_name(lane: int) -> str:
    return f"agent {lane + 1}"


def other_contexts(state: RunState) -> list[str]:
    sizes = ((lane, context.last) for lane, context in sorted(state.lanes.items()))
    return [f"{lane_name(lane)} at {format_size(size)}" for lane, size in sizes if size]


def net_diff(state: RunState) -> str:
    diff = state.net_diff
    return f"net diff +{diff.added:,} −{diff.removed:,} in {counted(diff.files, 'file')}" if diff else ""


def file_state(file: FileHistory) -> str:
    if file.worst == "oscillating":
        return f"OSCILLATING at edit {file.flagged_at_edit}"
    return "" if file.worst == "calm" else file.worst


def session_row(number: int, session: SessionCost) -> list[str]:
    sizes = (session.mean_context, session.peak_context, session.cost_per_call, session.equivalent)
    name = f"{number} {one_line(session.id)[:13]}"
    calls = "?" if session.calls is None else f"{session.calls:,}"
    return [name, calls, *("?" if size is None else format_size(size) for size in sizes)]


def rotation(state: RunState) -> list[str]:
    """What the run's rotations saved and what they cost, or else what rotating would have saved."""
    if not (gain := rotation_gain(state)):
        return _rotation_hint(state)
    amount = f"{format_size(abs(gain.saving))} tokens ({abs(gain.saving) / (gain.unrotated or 1):.0%})"
    window = f"within a window of {format_size(state.window)}" if state.window else "whatever the window"
    effect = f"saved {amount} against" if gain.saving >= 0 else f"cost {amount} more than"
    read_again = f"{counted(sum(len(price.read_again) for price in gain.forgetting), 'file')} read again"
    calls = [price.calls_before_edit for price in gain.forgetting if price.calls_before_edit is not None]
    tokens = [price.tokens_before_edit for price in gain.forgetting if price.tokens_before_edit is not None]
    delay = "no successor made an edit"
    if calls:
        spent = f"{fmean(calls):.1f} calls and {format_size(fmean(tokens))} tokens"
        delay = f"on average {spent} before the first edit"
    return [
        f"{counted(len(state.rotations), 'rotation')} {effect} not rotating, {window}.",
        f"The price of forgetting: {delay}; {read_again}.",
    ]


def _rotation_hint(state: RunState) -> list[str]:
    if not (state.context.points and state.spent) or state.limits.rotate_at:
        return []
    saving = 1 - Simulation(state).run("auto", state.limits.max_rotations).equivalent / state.spent
    if saving < _SAVING_WORTH_A_HINT:
        return []
    return [f"--rotate-at auto would have saved about {saving:.0%}; see flipwatch simulate."]
