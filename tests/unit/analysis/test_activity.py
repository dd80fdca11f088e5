from flipwatch.analysis.state import RunState
from flipwatch.diffs.edits import edit_of
from flipwatch.logs import transcript
from flipwatch.model.events import Change, ModelCall
from flipwatch.model.usage import Usage


def failing(number, error="ImportError"):
    yield transcript.tool_call(1, str(number), "Bash", "shell", "pytest", b"pytest")
    yield transcript.tool_result(1, str(number), f"{error} in 0.{number}s", failed=True)


def edit(number):
    return edit_of(1, f"edit-{number}", "a.py", [Change("", f"step_{number}()\n")])


def alerts(events):
    return [alert.kind for alert in RunState().apply_all(events).alerts]


def test_the_same_failure_again_and_again_is_one_quiet_alert():
    assert alerts(event for n in range(9) for event in failing(n)) == ["repeated-failure"]


def test_failures_that_differ_or_have_edits_between_are_work():
    assert alerts(event for n in range(9) for event in failing(n, "E" * n)) == []
    assert alerts(event for n in range(9) for event in (*failing(n), edit(n))) == []


def test_a_large_spend_is_an_alert_only_without_an_edit():
    calls = [ModelCall(1, str(n), "s", "m", Usage(300_000)) for n in range(9)]

    assert alerts(calls) == ["no-edits"]
    assert alerts(event for n, call in enumerate(calls) for event in (call, edit(n))) == []
