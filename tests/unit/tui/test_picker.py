import threading
from contextlib import asynccontextmanager
from dataclasses import replace

from flipwatch.runs.catalog import Entry
from flipwatch.tui.app import FlipwatchApp
from flipwatch.tui.screens.picker import PickerScreen
from support.screen import START, Viewer


@asynccontextmanager
async def picking(entries, summarise):
    async with FlipwatchApp(PickerScreen(entries, summarise, lambda: START)).run_test() as pilot:
        yield Viewer(pilot)


async def test_the_list_appears_before_its_figures_and_enter_chooses():
    entries = [Entry(None, "session", str(n), "codex", n == 0, START - 600) for n in range(500)]
    gate = threading.Event()

    def summarise(entry):
        gate.wait(10)
        return replace(entry, summarised=True, folder=f"/srv/[{entry.id}]", equivalent=1_480_000)

    async with picking(entries, summarise) as user:
        await user.sees("● live", "500 sessions", "10 min")
        gate.set()
        await user.press("end")
        await user.sees("Folder", "/srv/[499]", "1.48M        ?")
        await user.press("up", "enter")
    assert user.app.return_value.id == "498"


async def test_an_empty_list_says_what_to_try():
    async with picking([], None) as user:
        await user.sees("flipwatch demo", "flipwatch run")
        await user.press("enter", "q")
    assert (user.app.return_code, user.app.return_value) == (0, None)
