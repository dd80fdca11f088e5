import pytest

from flipwatch.model.text import one_line, plain
from flipwatch.model.units import format_size, parse_dollars, parse_duration, parse_size


@pytest.mark.parametrize("text", ["150000", "150_000", "150,000", "150k", "150 K", "0.15M", " .15m "])
def test_sizes_as_people_type_them(text):
    assert parse_size(text) == 150_000


@pytest.mark.parametrize("text", ["", "0", "-5", "1.5", "1,5M", "150.000", "2MB", "nan", "1e6", "9" * 40])
def test_a_size_that_is_wrong_or_ambiguous_is_refused(text):
    with pytest.raises(ValueError, match="not a size"):
        parse_size(text)


def test_durations_and_dollars():
    assert [parse_duration(text) for text in ("90s", "1.5h", "1h30m", "45 min")] == [90, 5400, 5400, 2700]
    assert [parse_dollars(text) for text in ("5", "$12.50", "1,200")] == [5, 12.5, 1200]
    for text in ("90", "0s", "500ms", "soon"):
        with pytest.raises(ValueError, match="not a duration"):
            parse_duration(text)


def test_sizes_are_shown_to_three_figures():
    sizes = (950, 999.6, 1800, 124_280, 999_900, 1_480_000)

    assert [format_size(size) for size in sizes] == ["950", "1K", "1.8K", "124K", "1M", "1.48M"]


def test_nothing_that_a_terminal_obeys_survives():
    assert plain("\x1b[31mred\x1b]0;title\x07\x9b\u202e app/[id]/页.tsx\r\n") == "red app/[id]/页.tsx\n"
    assert one_line("a\n\tb" + "c" * 20, 6) == "a bcc…"
