from flipwatch.analysis.cost.sessions import Forgetting, rotation_gain, sessions
from support.scripted_run import ScriptedRun


def test_sessions_share_out_the_whole_spend():
    state = ScriptedRun().calls(3).rotate().call().fold()
    compared = sessions(state)
    assert [(each.id, each.calls, each.mean_context, each.peak_context) for each in compared] == [
        ("s1", 4, 23_000, 26_000),
        ("s2", 2, 21_500, 22_500),
    ]
    assert sum(each.equivalent for each in compared) == state.spent


def test_a_run_without_rotations_has_no_gain():
    assert rotation_gain(ScriptedRun().calls(3).start_session().calls(3).fold()) is None


def test_an_early_rotation_is_a_loss():
    assert rotation_gain(ScriptedRun().calls(3).rotate().call().fold()).saving < 0


def test_the_price_of_forgetting():
    run = ScriptedRun().call().tool("Read", "read", "/repo/a.py").edit("a.py").rotate()
    run.tool("Read", "read", "a.py").call().tool("Read", "read", "a.py").tool("Read", "read", "new.py")
    run.call().edit("a.py").rotate().tool("Read", "read", "new.py")
    assert rotation_gain(run.fold()).forgetting == [
        Forgetting(2, 21_000 + 4_550, ["a.py"]),
        Forgetting(None, None, ["new.py"]),
    ]
