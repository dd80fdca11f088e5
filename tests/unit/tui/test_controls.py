from msgspec.structs import replace

from flipwatch.model import commands, events
from flipwatch.model.commands import Reply
from flipwatch.model.limits import Limits
from support.screen import FLIPPER, START, ScriptedFeed, Story, pendulum, viewing

LIMITS = Limits(budget_tokens=400_000, on_budget="pause")
PREVIEW = Reply(True, "--- now\n+++ version 6\n@@ -1,1 +1,1 @@\n-doomed = 1\n+restored = 2")


async def test_kill_needs_a_yes():
    feed = ScriptedFeed(Story().take())
    async with viewing(feed) as user:
        for answer in ("escape", "y"):
            assert feed.sent == []
            await user.press("k")
            await user.sees("Kill the agent?")
            await user.press("enter", answer)
        await user.until(lambda: feed.sent == [commands.Kill()])


async def test_pause_shows_its_caution_first_and_then_resumes_by_mouse():
    feed = ScriptedFeed([*Story().take(), events.ControlsSet(START, {}, "It will need fg.")])
    async with viewing(feed) as user:
        await user.loaded()
        await user.press("p")
        await user.sees("It will need fg.")
        assert feed.sent == []
        await user.click_on("y Pause")
        await user.until(lambda: feed.sent == [commands.Pause(caution_seen=True)])
        feed.add(events.PhaseChanged(START, "paused"))
        await user.click_on("p Resume")
        await user.until(lambda: feed.sent[1:] == [commands.Resume()])


async def test_an_unavailable_control_and_a_refusal_give_their_reasons():
    script = [*Story().take(), events.ControlsSet(START, {"rotate": "No [place] for a handoff."})]
    feed = ScriptedFeed(script, replies={commands.Pause: Reply(False, "It has gone.")})
    async with viewing(feed) as user:
        await user.loaded()
        await user.press("r", "p")
        await user.sees("No [place] for a handoff.", "It has gone.")
        assert feed.sent == [commands.Pause(caution_seen=True)]


async def test_the_edited_handoff_is_sent_and_the_reply_is_copied():
    replies = {
        commands.DraftHandoff: Reply(True, "Go on."),
        commands.Rotate: Reply(True, "Continue with: claude", copy="the handoff"),
    }
    feed = ScriptedFeed(Story().take(), replies=replies)
    async with viewing(feed) as user:
        await user.press("r")
        await user.sees("Go on.")
        await user.press("k", "q", "ctrl+s")
        await user.sees("Continue with: claude")
        assert feed.sent == [commands.DraftHandoff(), commands.Rotate("kqGo on.")]
        assert user.app.clipboard == "the handoff"


async def test_a_bad_limit_is_explained_and_the_others_are_kept_exactly():
    others = {"budget_usd": 12345.67, "max_time": 5400.0, "max_edits_per_file": 8}
    feed = ScriptedFeed(Story(**others).take())
    async with viewing(feed) as user:
        await user.loaded()
        await user.press("b")
        await user.sees("400,000", "90m")
        await user.press("x", "enter")
        await user.sees("'x' is not a size")
        await user.press("backspace", "2", "M", "enter")
        expected = replace(LIMITS, budget_tokens=2_000_000, **others)
        await user.until(lambda: feed.sent == [commands.SetLimits(expected)])


async def test_an_empty_field_or_none_lifts_a_limit():
    feed = ScriptedFeed(Story(budget_usd=5).take())
    async with viewing(feed) as user:
        await user.loaded()
        await user.press("b")
        await user.sees("400,000")
        await user.press("backspace", "tab", *"None", "enter")
        await user.until(lambda: feed.sent == [commands.SetLimits(replace(LIMITS, budget_tokens=None))])


async def test_a_pause_at_a_limit_asks_once_and_again_on_resume():
    story = Story()
    story.call(growth=500_000)
    feed = ScriptedFeed([*story.take(), events.PhaseChanged(story.at, "paused")])
    async with viewing(feed) as user:
        await user.sees("Paused at a limit", "The token budget is used up")
        await user.press("escape")
        feed.add(events.Output(story.at, "notice", "Still here."))
        await user.sees("Still here.")
        assert "Paused at a limit" not in user.text
        await user.press("p")
        await user.click_on("b Raise it")
        await user.sees("Change the budget")
        await user.press("1", "M", "enter")
        await user.until(lambda: feed.sent == [commands.SetLimits(replace(LIMITS, budget_tokens=1_000_000))])


async def test_a_question_closes_when_the_run_ends():
    feed = ScriptedFeed(Story().take())
    async with viewing(feed) as user:
        await user.press("k")
        await user.sees("Kill the agent?")
        feed.add(events.RunEnded(START, "finished"))
        await user.stops_seeing("Kill the agent?")
        assert feed.sent == []


async def test_quitting_can_leave_the_agent_running():
    feed = ScriptedFeed(Story().take())
    async with viewing(feed) as user:
        await user.loaded()
        await user.press("q")
        await user.sees("running under its budget", "flipwatch watch last")
        await user.press("l")
        await user.until(lambda: user.app.return_code == 0)
        assert feed.sent == []


async def test_quitting_with_a_kill_waits_for_the_end():
    feed = ScriptedFeed(Story().take())
    async with viewing(feed) as user:
        await user.press("ctrl+c")
        await user.click_on("k Kill it")
        await user.until(lambda: feed.sent == [commands.Kill()])
        assert user.app.return_code is None
        feed.add(events.RunEnded(START, "killed"))
        await user.until(lambda: user.app.return_code == 0)


async def test_an_observer_just_quits():
    async with viewing(ScriptedFeed(Story().take(), outlives_viewer=False)) as user:
        await user.press("q")
        await user.until(lambda: user.app.return_code == 0)


async def preview_version_six(user):
    await user.loaded()
    await user.press("enter")
    await user.sees("Design · A", "Design · B", "with self._lock:", "ticket = self._queue")
    await user.press("up", "k")
    await user.sees(f"Keep version 6 of {FLIPPER}?", "− doomed = 1")


async def test_keeping_a_version_previews_restores_and_offers_to_go_on():
    feed = ScriptedFeed(pendulum().take(), replies={commands.PreviewKeep: PREVIEW})
    async with viewing(feed) as user:
        await preview_version_six(user)
        await user.press("y")
        await user.sees("Version 6 is kept", "r Rotate")
        await user.press("p")
        await user.sees("Output")
        assert feed.sent == [commands.PreviewKeep(FLIPPER, 6), commands.Keep(FLIPPER, 6), commands.Resume()]


async def test_cancelling_a_keep_resumes_only_what_it_paused():
    story = pendulum()
    feed = ScriptedFeed(story.take(), replies={commands.PreviewKeep: PREVIEW})
    async with viewing(feed) as user:
        await preview_version_six(user)
        await user.press("escape")
        await user.until(lambda: feed.sent[1:] == [commands.Resume()])
        await user.press("escape")
        feed.add(events.PhaseChanged(story.at, "paused"))
        await user.sees("PAUSED")
        await preview_version_six(user)
        await user.press("escape", "escape")
        await user.sees("Output")
        assert feed.sent[2:] == [commands.PreviewKeep(FLIPPER, 6)]
