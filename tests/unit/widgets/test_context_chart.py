from hypothesis import given
from hypothesis import strategies as st

from flipwatch_widgets.context_chart import ChartView, ContextChart, Level

TICKS = (Level(0, "0"), Level(100, "100"))


def rows(view, width, height):
    return ContextChart().draw(view, width, height).plain.split("\n")


def test_the_curve_runs_from_the_floor_to_the_threshold():
    view = ChartView(((0, 30), (9, 90)), TICKS, Level(30, "floor"), Level(90, "rotate"), resets=((9, "↻"),))
    top, _, low, bottom = rows(view, 40, 4)
    assert top.startswith("100┤ rotate ╌")
    assert low.endswith("╌ floor ")
    assert all("\u2801" <= cell <= "\u28ff" for cell in (low[4], top[-1]))
    assert bottom == "  0┤" + " " * 35 + "↻"


@given(st.lists(st.integers(0, 10**15), min_size=1, max_size=9), st.integers(7, 60), st.integers(1, 9))
def test_any_sizes_fill_the_box_exactly(sizes, width, height):
    view = ChartView(tuple(enumerate(sizes)), TICKS, Level(sizes[0], "floor"))
    assert [len(row) for row in rows(view, width, height)] == [width] * height
