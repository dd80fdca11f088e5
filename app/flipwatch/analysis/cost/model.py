"""What a rotation costs and when it pays, in equivalent tokens. docs/cost-model.md has the reasoning."""

from math import ceil, sqrt
from statistics import fmean

from msgspec import Struct

from flipwatch.analysis.context import Context, Pace, cache_misses
from flipwatch.analysis.state import RunState

OPENING_CALLS = 8
"""In this many calls at the start of a session, growth beyond the usual counts as re-reading."""
HANDOFF_TOKENS = 500
SUMMARY_TOKENS = 700
REREADING_ALLOWANCE = 8_000
"""A live run assumes at least this much until it has measured some, so that `auto` errs late."""
WINDOW_SHARE = 0.8
"""`auto` stays under this share of the window, where agents begin to compact."""
_MOST_ASSUMED_REREADING = 20_000
_RESUMED_FROM, _USUAL_FLOOR = 100_000, 40_000
"""A first prompt this large holds a resumed history, and shows neither the floor nor what must be read."""
_LEAST_ROOM = 1.5
_PRIOR_STEPS, _PRIOR_GROWTH = 5, 1_000


class RotationCost(Struct, frozen=True):
    start: float
    """The successor's first context: the floor and the handoff."""
    uncached: float
    """The part of `start` that is paid in full."""
    rereading: float
    summary: float
    """The output of the summary call."""
    measured: bool = False

    @property
    def restored(self) -> float:
        """The context of a successor that is ready to work."""
        return self.start + self.rereading

    def total(self, context: float, rate: float) -> float:
        """What rotating at `context` adds to the bill, when a carried token costs `rate`."""
        return rate * context + self.summary + (1 - rate) * (self.uncached + self.rereading)


class Outlook(Struct, frozen=True):
    floor: int | None = None
    growth: float | None = None
    threshold: int | None = None
    calls_until_threshold: int | None = None
    payback_calls: int | None = None
    """After how many calls a rotation now would have paid for itself; None if it never would."""


def outlook(state: RunState) -> Outlook:
    context, rotate_at = state.context, state.limits.rotate_at
    threshold = rotate_at if isinstance(rotate_at, int) else None
    if context.last is None or context.floor is None:
        return Outlook(threshold=threshold)
    cost = rotation_cost(state, REREADING_ALLOWANCE)
    rate, growth = carry_rate(context.pace, state.limits.cache_weight), context.growth_per_call
    if rotate_at == "auto":
        threshold = best_threshold(cost, context.pace, state.limits.cache_weight, state.window)
    calls_until = None
    if threshold is not None and context.last >= threshold:
        calls_until = 0
    elif threshold is not None and growth:
        calls_until = ceil((threshold - context.last) / growth)
    saved_per_call = rate * (context.last - cost.restored)
    payback = ceil(cost.total(context.last, rate) / saved_per_call) if saved_per_call > 0 else None
    return Outlook(context.floor, growth, threshold, calls_until, payback)


def carry_rate(pace: Pace, cache_weight: float) -> float:
    """What one token of old context costs each call: the cache weight, and more where the cache misses."""
    return cache_weight + (1 - cache_weight) * (pace.missed / pace.carried if pace.carried else 0)


def best_threshold(cost: RotationCost, pace: Pace, cache_weight: float, window: int | None) -> int | None:
    """The threshold with the lowest cost per call in a long run, or None if rotating cannot help."""
    growth = (pace.grown + _PRIOR_STEPS * _PRIOR_GROWTH) / (pace.steps + _PRIOR_STEPS)
    if (rate := carry_rate(pace, cache_weight)) <= 0:
        return None
    # A session that gains `span` tokens pays rate * span / 2 a call to carry them, and total * growth / span
    # a call for its rotation. The sum is least where the two are equal.
    span = sqrt(2 * growth * cost.total(cost.restored, rate) / rate)
    # The call that crosses the threshold goes past it, and the summary carries its results too.
    threshold = max(cost.restored + span - growth, _LEAST_ROOM * cost.start)
    if window:
        threshold = min(threshold, WINDOW_SHARE * window)
    return round(threshold) if threshold > cost.restored + growth else None


def rotation_cost(state: RunState, least_rereading: float = 0) -> RotationCost:
    """The mean of the run's rotations, with assumptions for what has not been measured yet."""
    context, calls = state.context, state.spend.calls
    first_reading = max(rereading(opening_steps(context, 0), context.pace), least_rereading)
    assumed = assumed_cost(context.points[0].size, context.floor or 0, first_reading)
    if not context.restarts:
        return assumed
    firsts = [calls[context.points[index].call].call for index in context.restarts]
    settled = [index for index in context.restarts if _opening_is_over(context, index)]
    readings = [rereading(opening_steps(context, index), context.pace) for index in settled]
    summaries = sum(calls[context.points[index].call].call.usage.output for index in context.summaries)
    return RotationCost(
        start=fmean(call.prompt_size for call in firsts),
        uncached=fmean(cache_misses(call, call.prompt_size) for call in firsts),
        rereading=fmean(readings) if readings else assumed.rereading,
        summary=summaries / len(firsts),
        measured=bool(readings),
    )


def assumed_cost(first_prompt: int, floor: int, first_reading: float) -> RotationCost:
    """A successor starts on a cold cache, and reads what the first session had to read."""
    start = (floor if floor < _RESUMED_FROM else _USUAL_FLOOR) + HANDOFF_TOKENS
    reading = first_reading if first_prompt < _RESUMED_FROM else _MOST_ASSUMED_REREADING
    return RotationCost(start, start, min(reading, _MOST_ASSUMED_REREADING), SUMMARY_TOKENS)


def opening_steps(context: Context, first: int) -> list[int]:
    """The growth at each of a session's opening calls."""
    points, steps = context.points, []
    for index in range(first + 1, min(first + 1 + OPENING_CALLS, len(points))):
        if points[index].reset or index in context.summaries:
            break
        steps.append(max(points[index].size - points[index - 1].size, 0))
    return steps


def rereading(opening: list[int], pace: Pace) -> float:
    """What a session gained in its opening steps beyond the usual growth."""
    return max(sum(opening) - len(opening) * pace.grown / (pace.steps or 1), 0)


def _opening_is_over(context: Context, first: int) -> bool:
    return first + OPENING_CALLS < len(context.points) or first != context.restarts[-1]
