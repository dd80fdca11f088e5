from dataclasses import replace

import pytest
from textual.app import App

from flipwatch_widgets import STYLESHEET
from flipwatch_widgets.bars import Status, StatusBar

STATUS = Status("RUNNING", "good", "中文", stopwatch="9:58", doing="sleep 9:58", folder="/srv")


class Host(App):
    CSS_PATH = STYLESHEET

    def compose(self):
        yield StatusBar(STATUS)
        yield StatusBar(STATUS)


@pytest.mark.parametrize("width", [33, 80])
async def test_a_tick_looks_like_drawing_the_whole_line(width):
    async with Host().run_test(size=(width, 2)) as pilot:
        ticked, drawn = pilot.app.query(StatusBar)
        for stopwatch in ("9:59", "10:00", "10:01"):
            ticked.tick(stopwatch)
            drawn.show(replace(STATUS, stopwatch=stopwatch))
            first, second = (strip.text for strip in pilot.app.screen._compositor.render_strips())
            assert first == second


async def test_a_tick_repaints_only_the_stopwatch():
    async with Host().run_test() as pilot:
        bar, repainted = pilot.app.query(StatusBar).first(), []
        line = bar.render_line(0)
        bar.refresh = repainted.append
        bar.tick("9:59")
        del bar.refresh
        assert [line.crop(region.x, region.right).text.strip() for region in repainted] == ["9:58"]
