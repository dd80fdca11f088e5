import asyncio

from hypothesis import given
from hypothesis import strategies as st

from flipwatch.analysis.state import RunState
from flipwatch.model import events
from flipwatch.tui.playhead import Playhead
from flipwatch.tui.reader import Reader
from support.screen import ScriptedFeed, Story, pendulum


def playhead_over(script):
    async def read():
        return [snapshot async for snapshot in Reader(ScriptedFeed(script, live=False)).snapshots()]

    return Playhead(asyncio.run(read())[-1])


@given(st.lists(st.integers(0, 110), max_size=6))
def test_any_path_of_seeks_gives_the_state_at_that_event(positions):
    script = pendulum().take()
    playhead = playhead_over(script)
    visited = []
    for position in positions:
        playhead.seek(position)
        visited.append(playhead.state)
    assert visited == [RunState().apply_all(script[:position]) for position in positions]


def test_playing_skips_a_night_without_events():
    story = Story()
    story.call()
    story.at += 8 * 3600
    story.call()
    playhead = playhead_over(story.take())
    playhead.toggle()
    playhead.advance(1.5)
    assert len(playhead.state.spend.calls) == 1
    playhead.advance(1.5)
    assert not playhead.past


def test_a_source_without_times_or_calls_steps_and_plays_by_event():
    playhead = playhead_over([events.Output(0, "stdout", "line")] * 20)
    playhead.step(-1)
    assert playhead.state.position == 19
    playhead.seek_share(0.25)
    playhead.advance(0.1)
    assert playhead.state.position == 7
