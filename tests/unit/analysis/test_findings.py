import pytest

from flipwatch.analysis.findings import findings
from flipwatch.analysis.state import RunState
from flipwatch.model import events
from flipwatch.model.usage import Usage
from support.scripted_run import ScriptedRun, changed


def test_an_uneventful_run_has_no_findings():
    assert findings(ScriptedRun().calls(20).fold()) == []


def test_each_finding_points_at_its_event():
    run = ScriptedRun().flips("a.py", 6).call(70_000).compact().call().rotate()
    run.add(events.RunEnded, "failed", exit_status=3)
    found = findings(run.fold(changed(budget_tokens=100_000)))
    assert [(finding.kind, type(run.events[finding.position])) for finding in found] == [
        ("flipping", events.Edit),
        ("jump", events.ModelCall),
        ("compaction", events.Compaction),
        ("limit", events.ModelCall),
        ("rotation", events.Rotation),
        ("end", events.RunEnded),
    ]
    assert all(finding.at == run.events[finding.position].at for finding in found)
    assert found[-1].text == "The agent failed with status 3."


def test_flipping_begins_at_the_first_reversal_even_after_the_file_has_settled():
    run = ScriptedRun().flips("a.py", 6)
    [flipping] = findings(run.fold())
    assert (flipping.position, flipping.path) == (5, "a.py")
    assert flipping.text == "a.py began to flip; 20K tokens (44% of the run) were spent after that."
    assert findings(run.add(events.VersionKept, "a.py", 1, b"").fold()) == [flipping]


def jump_after(name, kind, target):
    run = ScriptedRun().calls(20).tool("Read", "read", "small.py", "x" * 99)
    [jump] = findings(run.tool(name, kind, target, "x" * 90_000).call(run.context + 30_000).fold())
    return jump


def test_a_jump_names_its_file_and_keeps_a_command_apart():
    assert jump_after("Read", "read", "/repo/big.lock").text == (
        "The context jumped by 30K to 88K after Read big.lock."
    )
    jump = jump_after("Bash", "shell", "cat secret")
    assert (jump.text, jump.command) == ("The context jumped by 30K to 88K after Bash.", "cat secret")


def test_a_jump_finds_a_result_that_was_logged_before_the_call_that_asked_for_it():
    run = ScriptedRun().calls(20).tool("Read", "read", "big.lock", "x" * 90_000).call()
    [jump] = findings(run.tool("Read", "read", "small.py", "x").call(run.context + 30_000).fold())
    assert jump.path == "big.lock"


def test_a_jump_does_not_blame_a_small_result():
    run = ScriptedRun().calls(20).call(output=28_000).tool("Read", "read", "small.py", "x" * 99)
    [jump] = findings(run.call(run.context + 30_000).fold())
    assert jump.text.endswith("after a reply of 28K tokens.")


def test_a_long_run_still_has_few_findings():
    run = ScriptedRun()
    for number in range(40):
        run.flips(f"{number}.py", 5).compact()
    found = findings(run.fold())
    assert len(found) == 10
    assert found[-1].text == "The agent compacted its history (40 of 40)."


@pytest.mark.parametrize(
    ("outcome", "reason", "text"),
    [
        ("finished", "The agent finished.", "The agent finished."),
        ("killed", "", "The run was killed."),
        ("limit", "The time limit is used up.", "A limit stopped the run. The time limit is used up."),
    ],
)
def test_the_end_is_told_once(outcome, reason, text):
    assert findings(ScriptedRun().add(events.RunEnded, outcome, reason).fold())[-1].text == text


def test_a_wobble_is_a_finding_only_where_nothing_went_in_circles():
    run = ScriptedRun().flips("a.py", 3)
    assert [finding.text for finding in findings(run.fold())] == ["a.py wobbled: some work was taken back."]
    assert [finding.path for finding in findings(run.flips("b.py", 4).fold())] == ["b.py"]


def test_a_lost_cache_is_found_with_its_cost_and_the_pause_before_it():
    usages = {1: Usage(100_000), 2: Usage(0, 100_000), 602: Usage(0, 0, 100_000)}
    calls = [events.ModelCall(at, str(at), "s", "m", usage) for at, usage in usages.items()]
    [lost] = findings(RunState().apply_all(calls))
    assert (lost.position, lost.kind) == (2, "cache")
    assert lost.text.endswith(
        "cost 90K tokens (43% of the run); here 100K were paid for again after 10 min idle."
    )
