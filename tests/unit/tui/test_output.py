from flipwatch.model import events
from support.screen import START, ScriptedFeed, Story, viewing


def lines(numbers):
    return [events.Output(START, "stdout", f"line <{number}>") for number in numbers]


async def test_scrolling_back_holds_the_view_until_end():
    feed = ScriptedFeed(lines(range(100)))
    async with viewing(feed) as user:
        await user.sees("<99>")
        await user.press("pageup")
        await user.sees("9 more below", "<90>")
        feed.add(*lines([100]))
        await user.sees("10 more below", "<90>")
        await user.press(*["pageup"] * 11)
        await user.sees("<0>", "<9>")
        await user.press("end")
        await user.sees("<100>")


async def test_search_goes_from_the_newest_match_to_older_ones():
    needles = [
        events.Output(START, "reply", f"{age}\n" + "hay\n" * 30 + f"{age} Q.[K]") for age in ("old", "new")
    ]
    feed = ScriptedFeed([needles[0], *lines(range(50)), needles[1], *lines(range(50))])
    async with viewing(feed) as user:
        await user.loaded()
        await user.press(*"/q.[k")
        await user.sees("new Q.[K]")
        await user.press("enter")
        await user.sees("old Q.[K]")
        await user.press("z")
        await user.sees("no match")
        await user.press("escape")
        await user.sees("k Kill", "old Q.[K]")
        assert feed.sent == []


async def test_a_long_search_reaches_the_oldest_entry():
    async with viewing(ScriptedFeed(lines(range(3000)))) as user:
        await user.loaded()
        await user.press(*"/<0>")
        await user.sees("line <0>", "line <1>")


async def test_tool_output_unfolds():
    story = Story()
    story.tool("exec_command", "shell", "ls", "first.txt\nlast.txt")
    async with viewing(ScriptedFeed(story.take())) as user:
        await user.sees("Shell  ls", "last.txt")
        assert "first.txt" not in user.text
        await user.press("o")
        await user.sees("│ first.txt")
