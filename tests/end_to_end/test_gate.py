import json
import shlex
import time

import pytest

from end_to_end.harness import (
    GATED,
    Run,
    assert_nothing_runs,
    assert_totals,
    calls_past,
    for_agents,
    output_of,
    wait_until,
)
from flipwatch.agents.launchers import recognise_command
from rig import ledger
from rig.scenarios import CROWD, STRANGERS_TASK

BUDGETS = range(15_000, 165_000, 15_000)


def assert_stopped_between_calls(rig, report, budget):
    assert_nothing_runs(rig)
    assert (report["outcome"], report["brake"]) == ("limit", "gate")
    assert calls_past(rig, budget) == 0
    assert all(call.delivered for call in rig.calls() if call.kind != "side")
    assert_totals(rig, report)


@pytest.mark.parametrize("budget", BUDGETS)
@for_agents(*GATED)
def test_no_call_starts_past_the_budget_and_no_reply_is_cut_off(rig_for, budget):
    rig = rig_for("runaway", delay=0)

    report = Run(rig, "--budget-tokens", budget).report(status=11)

    assert_stopped_between_calls(rig, report, budget)


@pytest.mark.parametrize("budget", BUDGETS)
@for_agents("claude")
def test_a_shell_loop_stops_between_two_calls(rig_for, budget):
    rig = rig_for("runaway", delay=0)
    loop = ["sh", "-c", 'while :; do claude --max-turns 3 -p "$RIG_TASK"; done']

    report = Run(rig, "--budget-tokens", budget, command=loop).report(status=11)

    assert_stopped_between_calls(rig, report, budget)


@for_agents(*GATED, without=["pi"])  # it has none
def test_subagents_finish_only_the_calls_that_they_have_in_flight(rig_for, agent):
    rig = rig_for("crowd")

    report = Run(rig, "--budget-tokens", 150_000).report(status=11)

    assert "subagent" in {call.kind for call in rig.calls()}
    # OpenCode tells what a call cost only when its tools, and so its subagents, have finished.
    untold = ledger.equivalent(rig.recorded_calls()[0]) if agent == "opencode" else 0
    assert calls_past(rig, 150_000 + untold) <= CROWD
    assert all(call.delivered for call in rig.calls())
    assert_totals(rig, report)


@for_agents(*GATED)
def test_a_time_limit_waits_for_the_reply_in_flight(rig_for):
    rig = rig_for("runaway", delay=3)

    report = Run(rig, "--max-time", "8s").report(status=11)

    assert all(call.delivered for call in rig.calls())
    assert_totals(rig, report)


@for_agents(*GATED)
def test_a_pause_holds_the_next_call_and_the_run_goes_on_afterwards(rig_for):
    rig = rig_for("healthy")
    run = Run(rig)
    wait_until(lambda: len(rig.recorded_calls()) > 2, while_running=run.process)

    output_of(rig, "flipwatch", "pause", "last")
    calls = len(rig.recorded_calls())
    time.sleep(3)
    assert len(rig.recorded_calls()) <= calls + 1
    output_of(rig, "flipwatch", "resume", "last")

    assert_totals(rig, run.report())
    assert all(call.delivered for call in rig.calls())


@for_agents(*GATED)
def test_a_session_that_was_stopped_at_the_gate_resumes(rig_for):
    rig = rig_for("runaway", delay=0)
    report = Run(rig, "--budget-tokens", 40_000).report(status=11)
    turns = rig.recorded_calls()[-1].turns
    launcher, command = recognise_command(rig.command)

    output_of(rig, *launcher.unattended_resume(command, report["sessions"][0]["id"], STRANGERS_TASK).argv)

    assert rig.calls()[-1].kind == "stranger"
    assert rig.calls()[-1].turns > turns


@for_agents("claude")
def test_the_users_own_hooks_run_and_their_settings_stay_as_they_are(rig_for):
    rig = rig_for("runaway", delay=0)
    path, trace = rig.home / ".claude/settings.json", rig.home / "trace"
    hook = {"hooks": [{"type": "command", "command": f"echo ran >> {shlex.quote(str(trace))}"}]}
    path.write_text(settings := json.dumps(json.loads(path.read_text()) | {"hooks": {"PostToolUse": [hook]}}))

    report = Run(rig, "--budget-tokens", 50_000).report(status=11)

    assert_stopped_between_calls(rig, report, 50_000)
    assert len(trace.read_text().split()) >= report["calls"] - 1
    assert path.read_text() == settings


@for_agents("claude", "codex")
def test_hooks_that_the_user_has_turned_off_stay_off(rig_for, agent):
    rig = rig_for("runaway")
    program, *arguments = rig.command
    switch = {"claude": ["--settings", '{"disableAllHooks": true}'], "codex": ["--disable", "hooks"]}[agent]

    report = Run(rig, "--budget-tokens", 50_000, command=[program, *switch, *arguments]).report(status=11)

    assert report["brake"] == "signals"
    assert calls_past(rig, 50_000) <= 2


@for_agents("codex")
def test_the_users_own_overrides_leave_the_gate_in_force(rig_for):
    rig = rig_for("runaway", delay=0)
    command = [*rig.command[:-1], "-c", "model_reasoning_effort=low", rig.command[-1]]

    report = Run(rig, "--budget-tokens", 50_000, command=command).report(status=11)

    assert_stopped_between_calls(rig, report, 50_000)
