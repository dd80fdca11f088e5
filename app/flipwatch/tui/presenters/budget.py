"""The Budget panel."""

from collections.abc import Callable, Iterator

from flipwatch.analysis.state import RunState
from flipwatch.model.limits import WARNING_SHARE
from flipwatch.model.units import counted, format_dollars, format_duration, format_size
from flipwatch.reports.wording import short_cost, unpriced_models
from flipwatch_widgets.drawing import Tone
from flipwatch_widgets.meter import Gauge, MeterView, TokenClass

_RECENT_CALLS = 100
_ACCURACY = {
    "exact": "exact",
    "lower-bound": "a lower bound",
    "estimated": "an estimate",
}


def meter_of(state: RunState, now: float, *, moving: bool) -> MeterView:
    """A rate means something only while the run is `moving`."""
    spend, weight = state.spend, state.limits.cache_weight
    gauges = tuple(gauges_of(state, now))
    if not spend.measured:
        return MeterView(gauges, ("No usage has been reported.",))
    dollars = short_cost(spend.dollars, spend.known_dollars)
    facts = [] if any(gauge.text.startswith(f"{dollars} /") for gauge in gauges) else [dollars]
    if any(spend.unpriced):
        facts.append(f"no price for {unpriced_models(spend)}")
    if state.limits.budget_usd and spend.known_dollars and not state.limits.budget_tokens:
        facts.append(f"{format_size(state.spent)} tokens")
    if moving and (rate := spend.burn_rate(now, state.started_at, weight)):
        facts.append(f"{format_size(rate * 60)}/min")
        if (left := min(_tokens_left(state), default=0)) > 0:
            facts.append(f"empty in {format_duration(left / rate)}")
    if spend.accuracy == "estimated":
        facts.append("hidden tokens are left out")
    if moving and state.brake:
        facts.append(f"held by {'its gate' if state.brake == 'gate' else 'signals'}")
    if state.damaged_lines:
        facts.append(counted(state.damaged_lines, "damaged line"))
    recent = tuple(charge.call.usage.equivalent(weight) for charge in spend.calls[-_RECENT_CALLS:])
    return MeterView(
        gauges,
        tuple(facts),
        _classes(state),
        _ACCURACY[spend.accuracy],
        "" if spend.call_count is None else counted(spend.call_count, "call"),
        recent,
        f"tokens a call, latest {format_size(recent[-1])}" if recent else "",
    )


def gauges_of(state: RunState, now: float) -> Iterator[Gauge]:
    limits, spend = state.limits, state.spend
    if limits.budget_tokens and spend.measured:
        yield _gauge(state.budget_used, limits.budget_tokens, format_size)
    elif limits.budget_tokens:
        yield Gauge(f"Budget of {format_size(limits.budget_tokens)} tokens")
    elif not (limits.budget_usd and spend.known_dollars):
        yield Gauge(
            f"{format_size(state.spent)} tokens, no token budget" if spend.measured else "No token budget"
        )
    if limits.budget_usd and spend.known_dollars:
        yield _gauge(state.budget.dollars_used(spend), limits.budget_usd, format_dollars)
    if limits.max_time and state.budget.since:
        yield _gauge(now - state.budget.since, limits.max_time, format_duration)


def _tokens_left(state: RunState) -> Iterator[float]:
    """By each budget; dollars are turned into tokens at the run's mean price."""
    limits, spend = state.limits, state.spend
    if limits.budget_tokens:
        yield limits.budget_tokens - state.budget_used
    if limits.budget_usd and spend.known_dollars:
        yield (limits.budget_usd - state.budget.dollars_used(spend)) * state.spent / spend.known_dollars


def _gauge(used: float, limit: float, show: Callable[[float], str]) -> Gauge:
    share = used / limit
    tone: Tone = "alarm" if share >= 1 else "warning" if share >= WARNING_SHARE else "good"
    return Gauge(f"{show(used)} / {show(limit)}", share, tone)


def _classes(state: RunState) -> tuple[TokenClass, ...]:
    usage, spent = state.spend.usage, state.spent or 1
    if (hit_rate := state.spend.cache_hit_rate) is None:
        return ()
    fresh, cached = usage.input + usage.cache_write, usage.cache_read
    return (
        TokenClass("fresh", format_size(fresh), fresh / spent),
        TokenClass(
            "cached", f"{format_size(cached)} ({hit_rate:.0%})", cached * state.limits.cache_weight / spent
        ),
        TokenClass("output", format_size(usage.output), usage.output / spent),
    )
