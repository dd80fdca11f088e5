"""Compare a run's sessions, and weigh its rotations."""

from bisect import bisect_right
from statistics import fmean

from msgspec import Struct

from flipwatch.analysis.cost.simulation import Simulation
from flipwatch.analysis.spend import Share
from flipwatch.analysis.state import RunState


class SessionCost(Struct, frozen=True):
    id: str
    calls: int | None
    """With its subagents' calls."""
    equivalent: float | None
    dollars: float | None
    mean_context: float | None
    peak_context: int | None

    @property
    def cost_per_call(self) -> float | None:
        return self.equivalent / self.calls if self.calls and self.equivalent is not None else None


class Forgetting(Struct, frozen=True):
    """What a successor spent before its first edit, or None if it made none, and what it read again."""

    calls_before_edit: int | None
    tokens_before_edit: float | None
    read_again: list[str]


class RotationGain(Struct, frozen=True):
    unrotated: float
    """What the same calls would have cost in one session, within the model's window."""
    saving: float
    forgetting: list[Forgetting]


def sessions(state: RunState) -> list[SessionCost]:
    spend = state.spend
    shares = spend.shares(
        lambda call: nested.parent if (nested := state.nested.get(call.session)) else call.session
    )
    contexts: dict[str, list[int]] = {}
    for point in (point for context in (state.context, *state.lanes.values()) for point in context.points):
        contexts.setdefault(spend.calls[point.call].call.session, []).append(point.size)
    counted = spend.measured and spend.call_count is not None
    compared = []
    for id in state.sessions:
        share, sizes = shares.get(id, Share()), contexts.get(id)
        spent = share.usage.equivalent(state.limits.cache_weight) if spend.measured else None
        dollars = share.dollars if spend.measured else None
        mean, peak = (fmean(sizes), max(sizes)) if sizes else (None, None)
        compared.append(SessionCost(id, share.calls if counted else None, spent, dollars, mean, peak))
    return compared


def rotation_gain(state: RunState) -> RotationGain | None:
    """None until a successor has made a call."""
    if not state.context.restarts:
        return None
    unrotated = Simulation(state).run(None).equivalent
    return RotationGain(unrotated, unrotated - state.spent, _forgetting(state))


def _forgetting(state: RunState) -> list[Forgetting]:
    starts, calls = [position for position, _ in state.rotations], state.spend.calls
    marks = (mark for file in state.files.by_path.values() for mark in file.marks if mark.by_agent)
    editing_call: dict[int, int] = {}
    for moment in sorted((mark.moment for mark in marks), key=lambda moment: moment.position):
        editing_call.setdefault(bisect_right(starts, moment.position), moment.call)
    read_again: dict[int, list[str]] = {}
    for read in state.contents.reads:
        if read.again:
            read_again.setdefault(bisect_right(starts, calls[read.call].position), []).append(read.path)
    forgetting = []
    for number, start in enumerate(starts, 1):
        if number in editing_call:
            first = bisect_right(calls, start, key=lambda charge: charge.position)
            before = calls[first : max(editing_call[number], first)]
            tokens = sum(charge.call.usage.equivalent(state.limits.cache_weight) for charge in before)
            forgetting.append(Forgetting(len(before), tokens, read_again.get(number, [])))
        else:
            forgetting.append(Forgetting(None, None, read_again.get(number, [])))
    return forgetting
