from hypothesis import given
from hypothesis import strategies as st

from flipwatch.analysis.state import RunState
from flipwatch.analysis.timeline import Timeline
from flipwatch.pricing.prices import PriceList
from flipwatch.reports.json_report import report
from support.agent_trials import DATA, events_in
from support.scripted_run import changed

LOGS = [
    "claude-code/captures/pendulum.jsonl",
    "claude-code/captures/interactive.jsonl",
    "codex/compaction.jsonl",
]
EVENTS = list(PriceList({}).annotate(event for log in LOGS for event in events_in(DATA / log)))
LIMITS = changed(budget_tokens=90_000, max_edits_per_file=8)


@given(st.lists(st.integers(0, len(EVENTS)), min_size=1, max_size=4))
def test_the_state_at_any_position_is_the_live_state_at_that_event(monkeypatch, positions):
    monkeypatch.setattr(
        "flipwatch.analysis.timeline._FIRST_SPACING", 1
    )  # so that checkpoints are thinned too
    timeline = Timeline(LIMITS)
    timeline.extend(EVENTS)

    for position in positions:
        sought, live = timeline.state_at(position), RunState(LIMITS).apply_all(EVENTS[:position])
        assert sought == live
        assert report(sought) == report(live)
        assert sought.apply_all(EVENTS[position:]) == timeline.latest


@given(st.integers(0, len(EVENTS)), st.data())
def test_extending_a_fork_leaves_the_timeline_as_it_was(monkeypatch, length, data):
    monkeypatch.setattr("flipwatch.analysis.timeline._FIRST_SPACING", 1)
    timeline = Timeline(LIMITS)
    timeline.extend(EVENTS[:length])

    timeline.fork().extend(EVENTS[length:])

    position = data.draw(st.integers(0, length))
    assert timeline.latest == RunState(LIMITS).apply_all(EVENTS[:length])
    assert timeline.state_at(position) == RunState(LIMITS).apply_all(EVENTS[:position])
