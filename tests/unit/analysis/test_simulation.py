import pytest
from hypothesis import given
from hypothesis import strategies as st

from flipwatch.analysis.cost.model import outlook
from flipwatch.analysis.cost.sessions import rotation_gain
from flipwatch.analysis.cost.simulation import Simulation
from flipwatch.analysis.state import RunState
from flipwatch.model.usage import Usage
from support.scripted_run import ScriptedRun, changed


def supervised(rotate_at, calls):
    """A run that rotates by the live rule."""
    run, state = ScriptedRun().call(), RunState(changed(rotate_at=rotate_at))
    for _ in range(calls - 1):
        state.apply_all(run.events[state.position :])
        run.rotate() if state.context.last >= outlook(state).threshold else run.call()
    return run.fold()


@pytest.mark.parametrize("rotate_at", [30_000, 45_000, 90_000, "auto"])
def test_an_unrotated_run_predicts_the_rotated_one_and_the_reverse(rotate_at):
    unrotated, rotated = ScriptedRun().calls(120).fold(), supervised(rotate_at, 120)
    predicted = Simulation(unrotated).run(rotate_at)
    assert predicted.rotations == len(rotated.rotations) > 0
    assert predicted.equivalent == pytest.approx(rotated.spent)
    assert Simulation(rotated).run(None).equivalent == pytest.approx(unrotated.spent)


def test_the_counterfactual_of_the_study():
    """355 calls from 401K, growing 474 a call, at 0.10403 x context + 809; 4,352,608 were really spent."""
    run = ScriptedRun(floor=25_072, growth=474)

    def call_as_fitted(size):
        cached = round((size - 474) * (1 - 0.10403) / 0.9)
        run.call(size, cached=cached, output=round(0.10403 * size + 809 - (size - 0.9 * cached)))

    run.call(401_000 - 474, output=1)
    before = run.rotate().fold().spent - run.events[-1].usage.equivalent(0.1)
    for _ in range(354):
        call_as_fitted(run.context + 474)
    state = run.fold()
    fit = Simulation(state).fit()
    counterfactual = rotation_gain(state).unrotated - run.events[2].usage.equivalent(0.1)
    assert (fit.slope, fit.intercept) == pytest.approx((0.10403, 809), rel=0.001)
    assert state.spent - before == pytest.approx(4_352_608, rel=0.001)
    assert counterfactual == pytest.approx(18_224_161, rel=0.005)
    assert round(1 - 4_352_608 / counterfactual, 2) == 0.76


@pytest.mark.parametrize("growth", [300, 2_000, 6_000])
def test_auto_comes_close_to_the_best_threshold_in_hindsight(growth):
    simulation = Simulation(ScriptedRun(growth=growth).calls(400).fold())
    best = min(simulation.run(size).equivalent for size in simulation.thresholds())
    assert simulation.run("auto").equivalent <= 1.03 * best


@given(st.lists(st.tuples(st.integers(1, 300_000), st.floats(0, 1), st.sampled_from("...cs")), min_size=1))
def test_a_threshold_that_is_never_reached_changes_nothing(steps):
    run = ScriptedRun()
    for size, hits, before in steps:
        if before != ".":
            run.compact(cost=999) if before == "c" else run.start_session()
        run.call(size, cached=int(size * hits)).spend(Usage(77), kind="subagent", subagent="helper")
    simulation = Simulation(run.fold())
    result = simulation.run(simulation.thresholds()[-1])
    assert result.contexts == [size for size, _, _ in steps]
    assert result.equivalent == pytest.approx(simulation.actual)
    assert min(simulation.run(60_000).costs + simulation.run("auto").costs) > 0


def test_a_threshold_under_the_floor_does_not_loop():
    assert Simulation(ScriptedRun().calls(30).fold()).run(10_000).rotations == 0


def test_no_rotation_follows_the_last_call_or_the_last_one_allowed():
    assert Simulation(ScriptedRun().calls(11).fold()).run(40_000).rotations == 0
    assert Simulation(ScriptedRun().calls(99).fold()).run(40_000, max_rotations=2).rotations == 2


def test_a_rotation_spares_the_compaction_that_would_have_followed():
    def spent(compaction):
        run = ScriptedRun().calls(40).compact(compaction).calls(10)
        return Simulation(run.fold()).run(70_000).equivalent

    assert spent(50_000) == pytest.approx(spent(0))


def test_not_rotating_is_bounded_by_the_window():
    run = ScriptedRun(window=100_000).calls(30).rotate().calls(30).rotate().calls(30)
    result = Simulation(run.fold()).run(None)
    assert 98_000 <= max(result.contexts) <= 100_000
    assert result.rotations == 0


def test_the_fit_ignores_cold_starts_and_needs_two_different_calls():
    fit = Simulation(ScriptedRun().calls(9).fold()).fit()
    assert (fit.slope, fit.intercept, fit.r2) == pytest.approx((0.1, 2_300, 1))
    assert Simulation(ScriptedRun().calls(2).fold()).fit() is None


def test_a_successor_spends_a_call_to_read_a_file_before_it_edits_it():
    def editing(run, calls):
        for _ in range(calls):
            run.call().edit("a.py")
        return run

    unrotated = editing(ScriptedRun().call().tool("Read", "read", "a.py"), 14).fold()
    rotated = editing(ScriptedRun().call().tool("Read", "read", "a.py"), 10).rotate()
    rotated = editing(rotated.tool("Read", "read", "a.py"), 4).fold()
    assert Simulation(unrotated).run(40_000).equivalent == pytest.approx(rotated.spent)
    assert Simulation(rotated).run(None).equivalent == pytest.approx(unrotated.spent)
