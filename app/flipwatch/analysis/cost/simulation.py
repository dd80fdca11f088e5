"""Replay a run's calls under another rotation threshold: the same calls, not the same quality."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from math import inf
from statistics import StatisticsError, correlation, fmean, linear_regression
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from flipwatch.analysis.context import Pace, Reset, cache_misses
from flipwatch.analysis.cost import model
from flipwatch.analysis.cost.model import OPENING_CALLS, REREADING_ALLOWANCE
from flipwatch.analysis.state import RunState

RotateAt = int | Literal["auto"] | None

_FINEST_RATIO, _MOST_THRESHOLDS = 1.03, 80
_UNMARKED_COMPACTION = 0.7
"""A context that falls below this share of the one before was compacted, whether or not the log says so."""


class WorkingCall(Struct, frozen=True, gc=False):
    """A call that the work needed, with or without rotation."""

    call: int
    """Its index in `Spend.calls`."""
    size: int
    cost: float
    reset: Reset | None
    previous: int
    grown: float
    """What the work itself added, had the history been kept."""
    rate: float
    """The price of each carried token."""
    output: int
    compacting: float
    """The cost of the compaction calls just before it."""
    reads: tuple[str, ...]
    needs: tuple[str, ...]
    """The files that it edits and that the agent had read first."""


class Fit(Struct, frozen=True):
    """Cost per call = slope x context + intercept."""

    slope: float
    intercept: float
    r2: float


class Result(Struct, frozen=True):
    rotate_at: RotateAt
    equivalent: float
    """The whole run's spend, with its subagents and side calls."""
    rotated_before: list[int]
    """The indexes of the steps that open a fresh session."""
    contexts: list[float]
    costs: list[float]
    """By step. A rotation's cost falls on the call that follows it."""

    @property
    def rotations(self) -> int:
        return len(self.rotated_before)

    @property
    def mean_context(self) -> float:
        return fmean(self.contexts)


class Simulation:
    """Needs a run with at least one context point. The run's own rotations are taken out first."""

    def __init__(self, state: RunState) -> None:
        self.actual = state.spent
        self._weight, self._window = state.limits.cache_weight, state.window
        self._rate = model.carry_rate(state.context.pace, self._weight)
        self._growth = state.context.growth_per_call or 0
        self._opening = model.opening_steps(state.context, 0)
        self.rotation = model.rotation_cost(state)
        self.steps = list(working_steps(state))
        main = (state.spend.calls[point.call].call.usage for point in state.context.points)
        main_cost = sum(usage.equivalent(self._weight) for usage in main)
        self._unaffected = self.actual - main_cost - sum(step.compacting for step in self.steps)
        self._reading_output = fmean([step.output for step in self.steps if step.reads] or [0])

    def fit(self) -> Fit | None:
        """Least squares, without the calls that open a context: they pay for a cold cache."""
        warm = [step for step in self.steps if not step.reset]
        sizes, costs = [step.size for step in warm], [step.cost for step in warm]
        try:
            slope, intercept = linear_regression(sizes, costs)
            return Fit(slope, intercept, correlation(sizes, costs) ** 2)
        except StatisticsError:
            return None

    def thresholds(self) -> list[int]:
        """Round sizes, from the lowest that leaves a session room to one that the run never reaches."""
        size, top = self.rotation.restored + 2 * self._growth + 1, max(self.run(None).contexts)
        ratio = max(_FINEST_RATIO, (top / size) ** (1 / _MOST_THRESHOLDS))
        sizes: list[int] = []
        while not sizes or sizes[-1] <= top:
            sizes.append(int(float(f"{size:.3g}")))
            size *= ratio
        return sorted(set(sizes))

    def run(self, rotate_at: RotateAt, max_rotations: float = inf) -> Result:
        """With None the run never rotates, but has to start afresh wherever the window is full."""
        result = Result(rotate_at, 0, [], [], [])
        threshold, rotation, window = self._policy(rotate_at, result), self.rotation, self._window or inf
        context = to_reread = 0.0
        rotate, known = False, None  # the files read since a simulated start, while there is one
        for index, step in enumerate(self.steps):
            compacts = step.reset == "compaction" and context >= step.previous and not rotate
            if step.reset == "session" or compacts:
                context, cost, to_reread, known = step.size, step.cost + step.compacting, 0, None
            elif rotate or context + step.grown + to_reread > window:
                if rotate:
                    result.rotated_before.append(index)
                summary = self._rate * context + max(step.grown, 0) + rotation.summary
                cached = rotation.start - rotation.uncached
                cost = summary + rotation.uncached + self._weight * cached + step.output
                context, to_reread, known = rotation.start, rotation.rereading, set[str]()
            else:
                grown = max(step.grown + to_reread, min(rotation.start, step.size) - context)
                context, to_reread, new = context + grown, 0, max(grown, 0)
                unchanged = context == step.size and not step.reset
                cost = step.cost if unchanged else step.rate * (context - new) + new + step.output
            if known is not None:
                if not known.issuperset(step.needs):  # one more call reads them before the edit
                    cost += self._rate * context + self._growth + self._reading_output
                    context = min(context + self._growth, window)
                known.update(step.reads, step.needs)
            result.contexts.append(context)
            result.costs.append(cost)
            rotate = context >= threshold(index, step) > rotation.start and result.rotations < max_rotations
        return replace(result, equivalent=self._unaffected + sum(result.costs))

    def _policy(self, rotate_at: RotateAt, so_far: Result) -> Callable[[int, WorkingCall], float]:
        if rotate_at != "auto":
            return lambda _index, _step: rotate_at or inf
        pace, floor = Pace(), self.steps[0].size

        def auto(index: int, step: WorkingCall) -> float:
            """Knows only the calls so far, as a live run does."""
            nonlocal floor
            if step.reset:
                floor = min(floor, step.size)
            elif step.grown >= 0:
                missed = (step.rate - self._weight) / (1 - self._weight) if self._weight != 1 else 0
                pace.add(step.grown, step.previous, missed * step.previous)
            cost, rotated = self.rotation, so_far.rotated_before
            if not rotated or index < rotated[0] + OPENING_CALLS:
                first_reading = max(model.rereading(self._opening[:index], pace), REREADING_ALLOWANCE)
                assumed = model.assumed_cost(self.steps[0].size, floor, first_reading)
                cost = replace(cost, rereading=assumed.rereading) if rotated else assumed
            return model.best_threshold(cost, pace, self._weight, self._window) or inf

        return auto


def working_steps(state: RunState) -> Iterator[WorkingCall]:
    """The run's main calls, taken apart so that each can be priced at another context.

    Leaves out what the run's own rotations added: their summaries and their re-reading.
    """
    context, calls, weight = state.context, state.spend.calls, state.limits.cache_weight
    usual_growth, usual_rate = context.growth_per_call or 0, model.carry_rate(context.pace, weight)
    reads, edits, work_shares = _reads(state), _edits(state), _work_shares(state)
    first_readers = {read.call for read in state.contents.reads if not read.again}
    only_rereading = reads.keys() - first_readers - edits.keys()
    seen: set[str] = set()
    last, skipped = None, False
    for index, point in enumerate(context.points):
        if index in context.summaries or point.call in only_rereading:
            skipped = True
            continue
        reset: Reset | None = point.reset if last else "session"
        if skipped and not reset:
            reset = "rotation"  # its step from the call before is not the work's own
        previous = last.size if last else 0
        if not reset and point.size < _UNMARKED_COMPACTION * previous:
            reset = "compaction"
        call, grown, rate, compacting = calls[point.call].call, usual_growth, usual_rate, 0.0
        if not reset:
            grown = (point.size - previous) * work_shares.get(index, 1)
            carried = min(previous, point.size)
            rate = weight + (1 - weight) * cache_misses(call, carried) / carried
        elif last and reset == "compaction":
            between = (charge.call for charge in calls[last.call : point.call])
            compacting = sum(each.usage.equivalent(weight) for each in between if each.kind == "compaction")
        read, needs = reads.get(point.call, ()), tuple(seen.intersection(edits.get(point.call, ())))
        cost, output = call.usage.equivalent(weight), call.usage.output
        yield WorkingCall(
            point.call, point.size, cost, reset, previous, grown, rate, output, compacting, read, needs
        )
        seen.update(read)
        last, skipped = point, False


def _reads(state: RunState) -> dict[int, tuple[str, ...]]:
    reads: dict[int, tuple[str, ...]] = {}
    for read in state.contents.reads:
        reads[read.call] = (*reads.get(read.call, ()), read.path)
    return reads


def _edits(state: RunState) -> dict[int, list[str]]:
    """By the main call that made them, or that started the subagent that did."""
    main_calls = [point.call for point in state.context.points]
    edits: dict[int, list[str]] = {}
    for file in state.files.by_path.values():
        for mark in file.marks:
            if mark.by_agent and (count := bisect_right(main_calls, mark.moment.call)):
                edits.setdefault(main_calls[count - 1], []).append(file.path)
    return edits


def _work_shares(state: RunState) -> dict[int, float]:
    """For the points that open each successor, the share of their growth that was not re-reading."""
    shares: dict[int, float] = {}
    for first in state.context.restarts:
        if gained := sum(opening := model.opening_steps(state.context, first)):
            share = 1 - model.rereading(opening, state.context.pace) / gained
            shares |= dict.fromkeys(range(first + 1, first + 1 + len(opening)), share)
    return shares
