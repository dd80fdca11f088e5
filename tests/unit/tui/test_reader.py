import pytest

from flipwatch.analysis.state import RunState
from flipwatch.logs import transcript
from flipwatch.model import events
from flipwatch.tui.reader import Reader
from support.screen import START, ScriptedFeed, pendulum


def entries_of(snapshot):
    told, state = snapshot.transcript, snapshot.latest
    return [told.entry(index, state, with_results=True) for index in range(told.count(state.position))]


@pytest.mark.parametrize("step", [1, 7])
async def test_no_later_event_changes_a_snapshot(step):
    script = [*pendulum().take(), transcript.tool_result(START, "tool-1", "told again", False)]
    feed, taken = ScriptedFeed(), []
    snapshots = Reader(feed).snapshots()
    for start in range(0, len(script), step):
        feed.add(*script[start : start + step])
        snapshot = await anext(snapshots)
        taken.append((snapshot, entries_of(snapshot), script[: start + step]))

    for snapshot, entries, so_far in taken:
        assert snapshot.latest == RunState().apply_all(so_far)
        assert entries_of(snapshot) == entries


async def test_what_comes_during_a_frame_makes_one_snapshot_and_the_end_makes_the_last():
    line = events.Output(START, "stdout", "line")
    feed, positions = ScriptedFeed([line]), []
    async for snapshot in Reader(feed).snapshots():
        positions.append(snapshot.latest.position)
        feed.add(line)
        feed.add(line, events.RunEnded(START, "finished"))

    assert (positions, feed.reads) == ([1, 4], 2)
