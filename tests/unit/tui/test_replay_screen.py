from msgspec.structs import replace

from flipwatch.model import events
from support.screen import ScriptedFeed, pendulum, viewing
from support.scripted_run import changed


def replay():
    story = pendulum()
    return ScriptedFeed([*story.take(), events.RunEnded(story.at, "finished")], live=False)


async def test_it_opens_at_the_end_and_every_panel_follows_backwards():
    async with viewing(replay(), (120, 40)) as user:
        await user.sees("FINISHED", "call 24 of 24", "src/limiter.py began to flip", "OSCILLATING")
        await user.press("home")
        await user.sees("call 0 of 24", "No edits yet.", "No model call yet.", "Nothing yet.")
        await user.press("right", "right", "right")
        await user.sees("call 2 of 24", "2 calls", "Context · 36.4K", "✗ 1 failed, 30 passed")
        await user.press("end", "N")
        await user.sees("call 13 of 24", "undoes edit 1")
        assert "OSCILLATING" not in user.text
        await user.press("enter")
        await user.sees("2 edits", "Version 2")
        await user.press("up", "g")
        await user.sees("call 11 of 24")


async def test_the_mouse_seeks_by_finding_and_by_timeline():
    async with viewing(replay(), (120, 40)) as user:
        await user.click_on("Rotation 1 of 1")
        await user.sees("call 10 of 24", "↻ rotated: the user asked")
        await user.pilot.click("TimelineBar", offset=(10, 1))
        await user.sees("call 0 of 24")


async def test_space_plays_to_the_end():
    async with viewing(replay()) as user:
        await user.loaded()
        await user.press("space")
        await user.sees("▶ 10×", "REPLAY")
        await user.press("+", "+", "+")
        await user.sees("■ 300×", "FINISHED")


async def test_a_what_if_is_told_and_marked():
    async with viewing(replay(), what_if=changed(budget_tokens=50_000)) as user:
        await user.sees("◆ What if", "would have paused the run", "call 24 of 24")
        assert "◆" in user.text.split("\n")[-3]


async def test_a_replay_changes_nothing():
    feed = replay()
    async with viewing(feed) as user:
        await user.loaded()
        await user.press("k", "r", "p", "b", "enter")
        await user.sees("Versions")
        await user.press("k")
        await user.sees("This is a replay")
        assert "Keep this version" not in user.text
        assert feed.sent == []


async def test_a_journal_without_content_says_so():
    script = [replace(e, changes=()) if isinstance(e, events.Edit) else e for e in pendulum().take()]
    async with viewing(ScriptedFeed(script, live=False)) as user:
        await user.loaded()
        await user.press("enter")
        await user.sees("was not recorded", "--with-content")
