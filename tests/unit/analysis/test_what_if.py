import pytest

from flipwatch.analysis.cost.what_if import verdict
from flipwatch.analysis.state import RunState
from flipwatch.model.limits import Limits
from support.scripted_run import ScriptedRun


@pytest.mark.parametrize("limits", [None, Limits(cache_weight=1)])
def test_without_a_policy_there_is_no_verdict(limits):
    assert verdict(ScriptedRun().calls(3).fold(limits)) is None


def test_a_budget_names_its_moment_and_its_saving():
    assert verdict(ScriptedRun().calls(10).fold(Limits(budget_tokens=25_000))) == (
        "These limits would have stopped the run after 3 s and saved 43.2K tokens (63%, $0.04). "
        "The token budget is used up: 25K of 25K."
    )


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        (Limits(budget_tokens=10**9), "would not have stopped"),
        (Limits(on_oscillation="pause"), "would have paused"),
        (Limits(rotate_at=60_000), "Rotating at 60K would have saved"),
        (Limits(rotate_at=255_000), "more with 1 rotation,"),
        (Limits(rotate_at=22_000), "with 50 rotations"),
        (Limits(rotate_at=10**6), "would never have happened"),
        (Limits(rotate_at="auto"), "Automatic rotation would have saved"),
    ],
)
def test_each_policy_gets_its_verdict(limits, words):
    assert words in verdict(ScriptedRun().flips("a.py", 120).fold(limits))


def test_rotation_needs_a_context():
    assert "cannot be simulated" in verdict(RunState(Limits(rotate_at="auto")))
