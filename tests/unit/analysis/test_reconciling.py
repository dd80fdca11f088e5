import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flipwatch.analysis.state import RunState
from flipwatch.model.events import ModelCall, ModelDescribed, Totals
from flipwatch.model.usage import Rates, Usage
from support.agent_trials import DATA, events_in

NAMES = st.sampled_from(["opus", "haiku", "haiku-20251001", "gateway/opus", "alias"])
USAGES = st.builds(Usage, *[st.integers(0, 1000)] * 4)
CAPTURES = [
    *DATA.glob("claude-code/captures/*.jsonl"),
    DATA / "claude-code/stream-json/run.jsonl",
    *DATA.glob("claude-code/web-search/*.jsonl"),
]


def call(at, id, usage, model="opus", kind="main", **fields):
    return ModelCall(at, str(id), "s", model, usage, kind, **fields)


def spend_of(*events):
    return RunState().apply_all(events).spend


@given(st.lists(st.tuples(st.integers(0, 9), NAMES, USAGES)), st.dictionaries(NAMES, USAGES), st.data())
def test_the_total_is_the_larger_side_whatever_the_times_names_and_order(calls, sums, data):
    """The sums' row may come before any of the subagents' calls, or several times."""
    early = data.draw(st.integers(0, len(calls)))
    listed = [
        call(at, n, usage, name, "main" if n < early else "subagent")
        for n, (at, name, usage) in enumerate(calls)
    ]
    totals = Totals(data.draw(st.integers(0, 9)), "s", 0, sums, timed=False)

    events = [*listed[:early], totals, *listed[early:], *[totals] * data.draw(st.integers(0, 1))]

    assert spend_of(*events).usage == sum((each.usage for each in listed), Usage()) | sum(
        sums.values(), Usage()
    )


@pytest.mark.parametrize("capture", CAPTURES, ids=lambda path: path.name)
def test_a_capture_stopped_at_any_row_never_counts_more_than_its_calls_or_its_sums(capture, tmp_path):
    *rows, last = capture.read_bytes().splitlines(keepends=True)
    if capture.with_suffix("").is_dir():
        shutil.copytree(capture.with_suffix(""), tmp_path / capture.stem)
    for count in range(len(rows) // 2, len(rows) + 1):
        (cut := tmp_path / capture.name).write_bytes(b"".join([*rows[:count], last]))

        events = events_in(cut)

        listed = spend_of(*[event for event in events if isinstance(event, ModelCall)]).usage
        sums = [sum(event.by_model.values(), Usage()) for event in events if isinstance(event, Totals)]
        assert not spend_of(*events).usage - (listed | sums[-1] if sums else listed)


def test_what_only_the_sums_hold_stays_spent_when_the_session_goes_on():
    totals = Totals(1, "s", 0, {"opus": Usage(130)}, timed=False)

    assert spend_of(call(1, 1, Usage(100)), totals, call(2, 2, Usage(500))).usage == Usage(630)


def test_the_rest_is_booked_under_its_own_model_and_tier():
    prices = [ModelDescribed(0, "opus", (Rates(1e6, 0, 0, 0, 0),), tier="fast")]
    calls = [call(1, 1, Usage(100), tier="fast"), call(1, 2, Usage(40), "haiku-20251001", dollars=0.0)]

    spend = spend_of(*prices, *calls, Totals(1, "s", 0, {"opus": Usage(110), "haiku": Usage(40)}))

    assert (spend.usage, spend.dollars) == (Usage(150), 110)


@pytest.mark.parametrize(
    ("summed", "usage", "accuracy"),
    [(Usage(10, 9000), Usage(10, 9000), "exact"), (Usage(10), Usage(1010), "estimated")],
    ids=["sums that measured them", "sums of a title call alone"],
)
def test_estimates_give_way_to_sums(summed, usage, accuracy):
    spend = spend_of(call(1, 1, Usage(1000), accuracy="estimated"), Totals(1, "s", 0, {"opus": summed}))

    assert (spend.usage, spend.accuracy, spend.call_count) == (usage, accuracy, 1)


def test_a_measurement_replaces_an_estimate_whichever_comes_first():
    reports = [call(1, 1, Usage(1000), accuracy="estimated"), call(1, 1, Usage(5, 800))]

    for spend in (spend_of(*reports), spend_of(*reversed(reports))):
        assert (spend.usage, spend.accuracy) == (Usage(5, 800), "exact")
