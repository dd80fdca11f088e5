import json
from pathlib import Path

from flipwatch import reports
from flipwatch.analysis.state import RunState
from flipwatch.reports.json_report import report
from support.reported_runs import ODD_PATH, eventful, sparse
from support.scripted_run import ScriptedRun, changed


def sparse_report(name):
    return report(RunState().apply_all(sparse()[name]))


def test_the_figures_of_a_small_run():
    document = report(ScriptedRun().flips("a.py", 5).fold())
    tokens = {"input": 28_000, "cache_read": 92_000, "cache_write": 0, "output": 2_500, "equivalent": 39_700}
    expected = {
        "schema": 1,
        "agent": "claude-code",
        "outcome": "unknown",
        "started_at": "2027-01-15T08:00:00.000+00:00",
        "elapsed_s": 11,
        "calls": 5,
        "tokens": tokens | {"accuracy": "exact"},
        "cost_usd": 0.0397,
        "models": [{"model": "model", "calls": 5, "tokens": tokens, "cost_usd": 0.0397}],
        "files": [
            {
                "path": "a.py",
                "edits": 5,
                "added": 15,
                "removed": 15,
                "state": "oscillating",
                "flagged_at_edit": 4,
            }
        ],
        "net_diff": None,
        "rotations": 0,
        "damaged_lines": 0,
    }
    assert {key: document[key] for key in expected} == expected
    assert document["context"].items() >= {"floor": 20_000, "peak": 28_000, "growth_per_call": 2_000}.items()


def test_a_supervised_run_adds_its_end_its_diff_and_its_sessions():
    document = json.loads(reports.render(eventful().fold(), "json"))
    assert (document["outcome"], document["exit_status"], document["rotations"]) == ("finished", 0, 1)
    assert document["net_diff"] == {"files": 2, "added": 4, "removed": 3}
    assert [(session["id"], session["calls"]) for session in document["sessions"]] == [("s1", 23), ("s2", 10)]
    assert [(each["id"], each["tokens"]["equivalent"]) for each in document["subagents"]] == [
        ("helper", 1_100)
    ]
    assert document["files"][0]["path"] == ODD_PATH


def test_what_cannot_be_known_is_null():
    document = sparse_report("no usage")
    assert {*document["tokens"].values(), *document["context"].values()} == {None}
    assert document["calls"] is document["cost_usd"] is document["sessions"][0]["calls"] is None
    assert sparse_report("one call without a time")["elapsed_s"] is None
    assert sparse_report("one call without a time")["cost_usd"] is None


def test_sums_and_estimates_give_only_what_they_hold():
    totals, estimate = sparse_report("only totals"), sparse_report("an estimate")
    assert (totals["calls"], totals["tokens"]["cache_read"], totals["context"]["peak"]) == (None, 9, None)
    assert (estimate["calls"], estimate["tokens"]["input"], estimate["tokens"]["output"]) == (None, None, 9)


def test_content_is_there_on_request():
    document = report(eventful().fold(), with_content=True)
    assert (document["task"], document["prompts"]) == ("PRIVATE task", ["PRIVATE prompt"])
    assert "echo PRIVATE command" in [finding["command"] for finding in document["findings"]]


def test_a_what_if_gives_its_saving():
    what_if = report(ScriptedRun().calls(10).fold(changed(budget_tokens=25_000)))["what_if"]
    assert (what_if["outcome"], what_if["saved_equivalent"], what_if["saved_usd"]) == (
        "limit",
        43_200,
        0.0432,
    )


def keys_of(value):
    if isinstance(value, dict):
        return {*value, *keys_of(list(value.values()))}
    return {key for item in value for key in keys_of(item)} if isinstance(value, list) else set()


def test_the_manual_names_every_key():
    manual = (Path(__file__).parents[3] / "docs/reports.md").read_text()
    document = report(eventful().fold(changed(budget_tokens=1)), with_content=True)
    assert {key for key in keys_of(document) if f"`{key}`" not in manual} == set()
