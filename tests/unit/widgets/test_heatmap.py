from textual.app import App

from flipwatch_widgets import STYLESHEET
from flipwatch_widgets.heatmap import Heatmap, HeatRow, HeatView


class Host(App):
    CSS_PATH = STYLESHEET

    def compose(self):
        yield Heatmap()


async def test_shades_count_the_edits_in_each_stretch_of_time():
    row = HeatRow("a.py", (0.0, 30.0, 30.0, 100.0, 100.0, 100.0), (60.0,), 1, 2)
    async with Host().run_test(size=(38, 5)) as pilot:
        heatmap = pilot.app.query_one(Heatmap)
        heatmap.show(HeatView((row,), 100, None))
        assert heatmap.render_line(0).text == "▌a.py  ▒··▓··○···█   6 edits  +1 −2"


async def test_the_cursor_stays_with_its_file_among_thousands():
    rows = tuple(HeatRow(f"{number}.py", (1.0,), (), 1, 0) for number in range(2000))
    async with Host().run_test() as pilot:
        heatmap = pilot.app.query_one(Heatmap)
        heatmap.show(HeatView(rows, 1, None))
        await pilot.press("down")
        heatmap.show(HeatView(rows[::-1], 1, None))
        await pilot.pause()
        assert (heatmap.cursor, heatmap.rows[heatmap.cursor].path) == (1998, "1.py")
        assert any("▌1.py" in heatmap.render_line(y).text for y in range(heatmap.size.height))
