import threading
from itertools import repeat

import pytest

from flipwatch.logs import transcript
from flipwatch.model import events
from flipwatch.model.errors import UserError
from flipwatch.model.limits import Limits
from flipwatch.model.usage import Usage
from support.screen import FLIPPER, START, ScriptedFeed, Story, app_for, pendulum, viewing


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
async def test_a_glance_shows_state_spend_context_and_flips(size):
    async with viewing(ScriptedFeed(pendulum().take()), size) as user:
        await user.sees("claude-code · session 2", "RUNNING", "/srv/limiter")
        await user.sees("Budget · exact", "173K / 400K  43%", "$0.75", "empty in 11 min", "885K (93%)")
        await user.sees("Context · 52.6K", "rotate at 90K", "floor 21.4K", "rotates in 13 calls")
        await user.sees("net diff +48 −18 in 4 files", "⇄ OSCILLATING", "75.4K spent since", "○ 1 outside")
        await user.sees("app/[id]/page.tsx", "undoes edit 6", "31 passed", "k Kill", "q Quit")


async def test_every_limit_fits_a_small_screen_and_the_nearest_sets_the_time_left():
    async with viewing(ScriptedFeed(pendulum(budget_usd=1, max_time=1800).take())) as user:
        await user.sees(
            "173K / 400K", "$0.75 / $1.00 7", "8 min / 30 min 28%", "empty in 3 min", "output 14.9K"
        )


async def test_new_events_appear_and_the_header_follows_the_agent():
    feed = ScriptedFeed(Story().take())
    async with viewing(feed) as user:
        await user.sees("No usage has been reported.", "No model call yet.", "No edits yet.")
        feed.add(transcript.tool_call(START + 65, "t", "Bash", "shell", "make all", b""))
        await user.sees("1:05 · Bash: make all")
        feed.add(events.PhaseChanged(START + 66, "waiting"))
        await user.sees("WAITING for input")
        feed.add(events.RunEnded(START + 70, "killed", "Enough.", notes=("Resume with: claude -r first",)))
        await user.sees("KILLED", "Enough.", "Resume with: claude -r first", "space Play")


async def test_what_is_not_known_is_not_shown_as_zero():
    call = events.ModelCall(0, "1", "s", "home-made", Usage(output=900), accuracy="estimated")
    async with viewing(ScriptedFeed([call])) as user:
        await user.sees("price unknown", "net diff unknown", "an estimate", "size is not reported")
        assert "$0" not in user.text


async def test_foreign_text_stays_text_on_every_screen():
    hostile = "[/bold][@click=quit]\x1b]0;title\x07\u202e中文"
    story = pendulum(f"src/{hostile}.py", task=hostile)
    story.call(hostile)
    async with viewing(ScriptedFeed(story.take()), (160, 48)) as user:
        await user.loaded()
        for keys, proof in (((), "Output"), (("enter",), "Versions"), (("escape", "s"), "Spend by model")):
            await user.press(*keys)
            await user.sees(proof, "[/bold][@click=quit]中文")
            assert not {"\x1b", "\x07", "\u202e"} & set(user.text)


async def test_only_loud_alerts_that_arrive_live_ring():
    story, rung = pendulum(), []
    feed = ScriptedFeed(story.take())
    async with viewing(feed) as user:
        user.app.alarm = rung.append
        await user.sees("⇄ Oscillation")
        await user.press("x")
        await user.stops_seeing("⇄ Oscillation")
        for _ in range(4):
            story.tool("Bash", "shell", "make deploy", "no such target", failed=True)
        feed.add(*story.take())
        await user.sees("? Stuck", "make deploy  ✗ no such target")
        feed.add(events.Trouble(story.at, "The log has gone."))
        await user.sees("! Trouble  The log has gone.")
        assert rung == ["\x1b]9;flipwatch: The log has gone.\x07"]


async def test_an_attached_agents_history_loads_without_ringing():
    feed, rung = ScriptedFeed([events.RunStarted(0, "run", "codex", "/srv", attached=True)]), []
    async with viewing(feed) as user:
        user.app.alarm = rung.append
        await user.sees("codex")
        feed.add(*pendulum().take()[2:])
        await user.sees("LOADING", "OSCILLATING")
        feed.add(events.LimitsSet(START, Limits(), from_now=True))
        await user.sees("RUNNING", "⇄ Oscillation")
        assert rung == []


async def test_a_settled_file_loses_its_alarm():
    story = pendulum()
    feed = ScriptedFeed(story.take())
    async with viewing(feed) as user:
        await user.sees("⇄ Oscillation", "OSCILLATING")
        feed.add(events.VersionKept(story.at, FLIPPER, 7, b""))
        await user.sees("✓ settled")
        await user.stops_seeing("⇄")


async def test_looking_back_holds_still_until_the_user_returns():
    story = pendulum()
    feed = ScriptedFeed(story.take())
    async with viewing(feed) as user:
        await user.loaded()
        await user.press("left")
        await user.sees("LOOKING BACK", "call 23 of 24", "end Back to now")
        story.call("News from the present.")
        feed.add(*story.take())
        await user.sees("call 23 of 25")
        assert "News" not in user.text
        await user.press("end")
        await user.sees("RUNNING", "News from the present.")


async def test_a_long_load_shows_progress_and_takes_keys():
    story, gate = Story(), threading.Event()
    for _ in range(250):
        story.call(growth=1)
    async with viewing(ScriptedFeed([*story.take(), gate], live=False)) as user:
        await user.sees("LOADING 50%", "195 calls")
        await user.press("?")
        await user.sees("Move in time")
        await user.press("escape")
        gate.set()
        await user.sees("END OF LOG", "250 calls")


async def test_quitting_does_not_wait_for_a_long_load():
    feed = ScriptedFeed(live=False)
    feed.read = lambda final: repeat(events.Output(START, "stdout", "and so on"))
    async with viewing(feed) as user:
        await user.sees("LOADING", "and so on")
        await user.press("q")
        await user.until(lambda: user.app.return_code == 0)


async def test_the_clock_moves_the_stopwatch_and_the_meter_without_a_read():
    feed, now = ScriptedFeed(Story(max_time=1200).take()), START
    async with viewing(feed, clock=lambda: now) as user:
        await user.loaded()
        now += 7
        await user.sees("RUNNING  0:07", "0 s / 20 min")
        now += 600
        await user.sees("RUNNING  10:07", "10 min / 20 min")
        assert feed.reads == 1


def test_an_unreadable_feed_ends_the_app_with_its_error():
    with pytest.raises(UserError, match="cannot read it"):
        app_for(ScriptedFeed([UserError("cannot read it")])).run_to_end()


async def test_the_palette_runs_the_same_commands():
    async with viewing(ScriptedFeed(pendulum().take())) as user:
        await user.loaded()
        await user.press("ctrl+p")
        await user.sees("Break down spend", "Key: s")
        await user.click_on("Break down spend")
        await user.sees("What fills the context", "floor", "Spend by model", "sonnet")


async def test_an_open_file_takes_in_new_edits_and_keeps_its_cursor():
    story = pendulum()
    feed = ScriptedFeed(story.take())
    async with viewing(feed) as user:
        await user.loaded()
        await user.press("enter")
        await user.sees("Version 7")
        story.flip(2)
        feed.add(*story.take())
        await user.sees("9 edits", "Version 7", "as of version 9")
