import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from textual.content import Content

from flipwatch_widgets.drawing import bar, flow, keep_end


@pytest.mark.parametrize(
    ("share", "drawn"), [(-1, "    "), (0, "    "), (0.375, "█▌  "), (0.999, "███▉"), (7, "████")]
)
def test_a_bar_is_full_only_at_the_limit(share, drawn):
    assert bar(share, 4, "good").plain == drawn


@given(st.text("ab/中文", max_size=30), st.integers(1, 20))
def test_a_shortened_path_fits_and_keeps_its_end(path, width):
    short = keep_end(path, width)
    assert cell_len(short) <= width
    assert path.endswith(short.removeprefix("…"))
    assert cell_len(short) >= min(cell_len(path), width - 1)


def test_flow_never_splits_a_part():
    lines = flow(map(Content, ["$7.41", "36K/min", "empty in 14 min"]), 20)
    assert [line.plain for line in lines] == ["$7.41 · 36K/min", "empty in 14 min"]
