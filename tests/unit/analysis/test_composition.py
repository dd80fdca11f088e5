from hypothesis import given
from hypothesis import strategies as st

from flipwatch.analysis.composition import composition
from flipwatch.analysis.state import RunState
from support.scripted_run import ScriptedRun


def parts(run):
    return {part.label: part.tokens for part in composition(run.fold())}


def test_nothing_is_known_before_the_first_call():
    assert composition(RunState()) == []


def test_results_are_named_by_tool_and_file_but_never_by_command_or_pattern():
    run = ScriptedRun(output=1).prompt("the task is part of the floor").call()
    run.tool("Read", "read", "/repo/src/a.py", "x" * 13_501).tool("Bash", "shell", "cat secret", "x" * 5_401)
    run.tool("Grep", "read", "secret", "x" * 2_701).prompt("p" * 271).call(30_000)
    assert list(parts(run).items()) == [
        ("floor", 20_000),
        ("Read src/a.py", 5_000),
        ("Bash", 2_000),
        ("Grep", 1_000),
        ("prompts", 100),
        ("not attributed", 1_900),
    ]


def test_output_that_the_log_does_not_show_is_thinking():
    assert parts(ScriptedRun(output=1_000).calls(2)) == {
        "floor": 20_000,
        "thinking": 1_000,
        "not attributed": 1_000,
    }


def test_what_no_call_has_carried_and_what_subagents_read_is_left_out():
    run = ScriptedRun(output=1).call().tool("Read", "read", "a.py", "x" * 900, subagent="helper").call()
    assert list(parts(run.tool("Read", "read", "b.py", "x" * 900))) == ["floor", "not attributed"]


def test_a_reset_empties_the_context():
    run = ScriptedRun().call().tool("Read", "read", "a.py", "x" * 900).call()
    assert parts(run.compact().call(23_000)) == {"floor": 20_000, "compaction summary": 3_000}
    assert parts(run.rotate()) == {"floor": 20_000, "handoff": 500}


@given(st.lists(st.tuples(st.integers(1, 90_000), st.integers(0, 99_000), st.booleans()), min_size=1))
def test_the_parts_are_positive_and_sum_to_the_context(steps):
    run = ScriptedRun()
    for number, (size, characters, compacts) in enumerate(steps):
        run.tool("Read", "read", f"{number}.py", "x" * characters)
        (run.compact() if compacts else run).call(size)
    sizes = [part.tokens for part in composition(run.fold())]
    assert sum(sizes) == steps[-1][0]
    assert min(sizes) > 0
