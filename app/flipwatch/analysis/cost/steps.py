"""Take a run's main calls apart, so that each can be priced at another context."""

from bisect import bisect_right
from collections.abc import Iterator

from msgspec import Struct

from flipwatch.analysis.context import Reset, cache_misses
from flipwatch.analysis.cost import model
from flipwatch.analysis.state import RunState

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


def working_steps(state: RunState) -> Iterator[WorkingCall]:
    """Leaves out what the run's own rotations added: their summaries and their re-reading."""
    context, calls, weight = state.context, state.spend.calls, state.limits.cache_weight
    usual_growth, usual_rate = context.growth_per_call or 0, model.carry_rate(context.pace, weight)
    reads, edits, work_shares = _reads(state), _edits(state), _work_shares(state)
    only_rereading = (
        reads.keys() - {read.call for read in state.contents.reads if not read.again} - edits.keys()
    )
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
