import pytest

from flipwatch.analysis.cost.what_if import first_stop, verdict
from flipwatch.analysis.state import RunState
from flipwatch.model.events import LimitsSet
from flipwatch.model.limits import Limits
from support.scripted_run import ScriptedRun, changed


@pytest.mark.parametrize("limits", [None, changed(cache_weight=1)])
def test_without_a_policy_there_is_no_verdict(limits):
    assert verdict(ScriptedRun().calls(3).fold(limits)) is None


def test_a_budget_names_its_moment_and_its_saving():
    assert verdict(ScriptedRun().calls(10).fold(changed(budget_tokens=25_000))) == (
        "These limits would have stopped the run after 3 s and saved 43.2K tokens (63%, $0.04). "
        "The token budget is used up: 25K of 25K."
    )


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        (changed(budget_tokens=10**9), "would not have stopped"),
        (changed(on_oscillation="pause"), "would have paused"),
        (changed(rotate_at=60_000), "Rotating at 60K would have saved"),
        (changed(rotate_at=255_000), "more with 1 rotation,"),
        (changed(rotate_at=22_000), "with 50 rotations"),
        (changed(rotate_at=10**6), "would never have happened"),
        (changed(rotate_at="auto"), "Automatic rotation would have saved"),
    ],
)
def test_each_policy_gets_its_verdict(limits, words):
    assert words in verdict(ScriptedRun().flips("a.py", 120).fold(limits))


def run_under(limits):
    run = ScriptedRun()
    return run.add(LimitsSet, limits).calls(10)


def test_a_what_if_changes_only_what_it_names():
    run = run_under(Limits(budget_tokens=30_000, cache_weight=1, max_rotations=3))

    state = run.fold(changed(rotate_at=24_000))

    assert state.spent == run.fold().spent == 295_000
    assert state.limits == Limits(budget_tokens=30_000, cache_weight=1, max_rotations=3, rotate_at=24_000)
    assert verdict(state).startswith("Rotating at 24K")


@pytest.mark.parametrize(
    ("limits", "stops"),
    [
        (changed(budget_tokens=25_000), True),
        (changed(budget_tokens=25_000, on_budget="warn"), False),
        (changed(on_budget="kill"), True),
        (changed(budget_usd=100), False),
    ],
)
def test_a_cap_in_a_what_if_stops_even_a_run_that_only_warned(limits, stops):
    state = run_under(Limits(budget_tokens=40_000, on_budget="warn")).fold(limits)

    assert (first_stop(state) is not None) == stops


def test_rotation_needs_a_context():
    assert "cannot be simulated" in verdict(RunState(changed(rotate_at="auto")))
