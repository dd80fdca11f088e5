import pytest

from flipwatch.analysis.cost.model import Outlook, outlook, rotation_cost
from flipwatch.analysis.state import RunState
from support.scripted_run import ScriptedRun, changed

AUTO = changed(rotate_at="auto")


def test_before_the_first_call_only_a_given_threshold_is_known():
    assert outlook(RunState(changed(rotate_at=50_000))) == Outlook(threshold=50_000)
    assert outlook(RunState(AUTO)) == Outlook()


@pytest.mark.parametrize(("calls", "left"), [(1, None), (6, 11), (17, 0), (30, 0)])
def test_calls_until_the_threshold(calls, left):
    assert outlook(ScriptedRun().calls(calls).fold(changed(rotate_at=51_000))).calls_until_threshold == left


def test_payback_is_the_cost_of_rotating_over_the_saving_per_call():
    # 12,000 + 700 + 0.9 x 28,500 to rotate, against 0.1 x (120,000 - 28,500) a call
    assert outlook(ScriptedRun().calls(51).fold()).payback_calls == 5
    assert outlook(ScriptedRun().calls(2).fold()).payback_calls is None


@pytest.mark.parametrize("calls", [1, 2, 3, 10])
@pytest.mark.parametrize("growth", [1, 2_000])
def test_auto_is_sane_from_the_first_call(calls, growth):
    assert 30_000 <= outlook(ScriptedRun(growth=growth).calls(calls).fold(AUTO)).threshold <= 70_000


def test_auto_stays_within_the_window_and_gives_up_where_there_is_no_room():
    assert outlook(ScriptedRun(window=50_000).calls(5).fold(AUTO)).threshold == 40_000
    assert outlook(ScriptedRun(window=30_000).calls(5).fold(AUTO)).threshold is None


def test_auto_never_rotates_when_cached_context_is_free():
    assert outlook(ScriptedRun().calls(50).fold(changed(rotate_at="auto", cache_weight=0))).threshold is None


def test_auto_rotates_sooner_when_the_cache_misses():
    uncached = ScriptedRun()
    for _ in range(10):
        uncached.call(cached=0)
    assert outlook(uncached.fold(AUTO)).threshold < outlook(ScriptedRun().calls(10).fold(AUTO)).threshold


def test_a_huge_first_prompt_is_taken_for_a_resumed_history_until_a_successor_disproves_it():
    run = ScriptedRun(floor=150_000).calls(3)
    assert outlook(run.fold(AUTO)).calls_until_threshold == 0
    assert outlook(run.rotate().fold(AUTO)).threshold >= 225_000


def test_measurements_replace_the_allowance():
    run = ScriptedRun().calls(20).rotate(handoff=900)
    assert rotation_cost(run.fold(), 8_000).rereading == 8_000
    cost = rotation_cost(run.calls(8).fold(), 8_000)
    assert (cost.start, cost.uncached, cost.rereading, cost.summary, cost.measured) == (
        20_900,
        20_900,
        0,
        700,
        True,
    )


def test_rereading_is_the_opening_growth_beyond_the_usual():
    run = ScriptedRun().calls(200).rotate().call(52_500).calls(20)
    assert rotation_cost(run.fold()).rereading == pytest.approx(30_000, rel=0.05)
