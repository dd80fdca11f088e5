from flipwatch.model.usage import Usage
from flipwatch.reports import render
from flipwatch.reports.json_report import report
from flipwatch.tui.presenters.budget import meter_of
from support.scripted_run import ScriptedRun


def test_what_is_known_is_shown_and_what_is_left_out_is_named():
    state = ScriptedRun().spend(Usage(2_000_000)).spend(Usage(10), "codex-auto-review").fold()

    figures = report(state)

    assert (figures["cost_usd"], figures["known_cost_usd"]) == (None, 2)
    assert figures["unpriced_models"] == ["codex-auto-review"]
    assert "$2.00 without codex-auto-review (no price)" in render(state, "text")
    assert "without codex-auto-review" in render(state, "html")
    assert meter_of(state, 0, moving=False).facts == ("$2.00+", "no price for codex-auto-review")
