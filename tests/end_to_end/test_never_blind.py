"""Ways for spend to go where no log shows it. In each, a budget holds within half of itself."""

import json
import shlex
import signal
import time

import pytest

from end_to_end.harness import (
    PATIENCE,
    Run,
    assert_nothing_runs,
    assert_totals,
    edits,
    for_agents,
    wait_until,
)
from rig import ledger
from rig.scenarios import SUBTASK
from support.workbench import wait_until as await_condition

BUDGET = 100_000
NO_LOG = {
    "claude": "claude --no-session-persistence -p",
    "codex": "codex exec --ephemeral",
    "pi": "pi --no-session -p",
}
with_and_without_hooks = pytest.mark.parametrize("hooks", [(), ("--no-hooks",)], ids=["hooks", "signals"])


def stopped(rig, script, *options):
    run = Run(rig, "--budget-tokens", BUDGET, *options, command=["sh", "-c", script])
    return assert_budget_held(rig, run)


def assert_budget_held(rig, run):
    report = run.report(status=11)
    assert_nothing_runs(rig)
    assert sum(map(ledger.equivalent, rig.calls())) <= 1.5 * BUDGET
    return report


@for_agents(*NO_LOG)
def test_a_hook_counts_the_calls_of_an_agent_that_keeps_no_log(rig_for, agent):
    rig = rig_for("runaway", delay=0)

    run = Run(rig, "--budget-tokens", BUDGET, command=[*NO_LOG[agent].split(), "Fix it."])

    report = assert_budget_held(rig, run)
    assert_totals(rig, report)
    assert edits(report)["src/cache.py"] > 3


@for_agents(*NO_LOG)
def test_a_run_that_nothing_could_count_is_refused(rig_for, agent):
    rig = rig_for("runaway")

    run = Run(rig, "--no-hooks", "--budget-tokens", BUDGET, command=[*NO_LOG[agent].split(), "Fix it."])

    assert run.process.wait(PATIENCE) == 2
    assert rig.calls() == []


@with_and_without_hooks
@for_agents("claude")
def test_a_variable_that_turns_the_log_off(rig_for, hooks):
    stopped(rig_for("runaway"), "CLAUDE_CODE_SKIP_PROMPT_HISTORY=1 claude -p go", *hooks)


@with_and_without_hooks
@for_agents(*NO_LOG)
def test_a_loop_of_runs_that_keep_no_log(rig_for, agent, hooks):
    stopped(rig_for("runaway"), f"while :; do timeout 5 {NO_LOG[agent]} go; done", *hooks)


@with_and_without_hooks
@for_agents("claude", "codex")
def test_an_agent_without_a_log_inside_a_tool(rig_for, agent, hooks):
    rig = rig_for("nested")
    (rig.home / "nested.sh").write_text(
        f"PATH={rig.env['PATH']} {NO_LOG[agent]} {shlex.quote(SUBTASK)} </dev/null"
    )
    command = [
        *rig.command[:-1],
        *(["-s", "danger-full-access"] if agent == "codex" else []),
        rig.command[-1],
    ]

    assert_budget_held(rig, Run(rig, "--budget-tokens", BUDGET, *hooks, command=command))


@with_and_without_hooks
@for_agents("claude", "codex", "gemini")
def test_a_disk_that_fills_under_the_log(rig_for, agent, hooks):
    rig = rig_for("runaway")
    logs = (
        rig.home / {"claude": ".claude/projects", "codex": ".codex/sessions", "gemini": ".gemini/tmp"}[agent]
    )
    logs.mkdir(parents=True, exist_ok=True)
    fill = f"until [ $(wc -l <{rig.ledger}) -gt 2 ]; do sleep 0.05; done; cat /dev/zero >{logs}/filler"
    script = f'mount -t tmpfs -o size=4m small {logs} && {{ ({fill}) & exec "$@"; }}'
    command = [
        word for word in rig.command if word not in ("--output-format", "-o", "stream-json", "--verbose")
    ]
    small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "-"]

    run = Run(rig, "--budget-tokens", BUDGET, *hooks, command=command, under=small_disk)

    assert_budget_held(rig, run)


@for_agents(without=["aider"])
def test_an_agent_that_a_script_leaves_in_the_background(rig_for):
    rig = rig_for("runaway")

    report = stopped(rig, f"nohup {shlex.join(rig.command)} >/dev/null 2>&1 &")

    assert report["tokens"]["equivalent"] >= BUDGET


@for_agents("gemini")
def test_a_sandbox_that_moves_the_log(rig_for):
    rig = rig_for("runaway")
    rig.env |= {"SANDBOX": "sandbox-exec", "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    assert_budget_held(rig, Run(rig, "--budget-tokens", BUDGET))


@for_agents("claude", "gemini")
def test_nothing_is_spent_while_the_supervisor_is_suspended(rig_for):
    rig = rig_for("runaway")
    run = Run(rig, "--budget-tokens", BUDGET)
    wait_until(rig.recorded_calls, while_running=run.process)

    run.process.send_signal(signal.SIGSTOP)
    calls = len(rig.calls())
    time.sleep(4)
    assert len(rig.calls()) <= calls + 2
    run.process.send_signal(signal.SIGCONT)

    assert_budget_held(rig, run)


@for_agents("codex", "opencode")
def test_the_tree_that_an_option_names_is_watched(rig_for, agent):
    rig = rig_for("pendulum", delay=0.1)
    (elsewhere := rig.folder / "elsewhere").mkdir()
    option = {"codex": "-C", "opencode": "--dir"}[agent]

    run = Run(rig, "--cwd", elsewhere, command=[*rig.command[:-1], option, rig.project.root, rig.command[-1]])

    report = run.report()
    assert edits(report) == {"src/cache.py": 14}
    assert report["net_diff"]["files"] == 1


@for_agents("claude")
def test_a_session_that_is_sent_to_the_background(rig_for, terminal):
    rig = rig_for("runaway", delay=1)
    report = rig.folder / "report.json"
    options = ["--interactive", "--report", report, "--budget-tokens", BUDGET, "--", "claude", "Fix it."]
    variables = [f"{name}={value}" for name, value in {**rig.env, "TERM": "xterm"}.items()]
    command = ["env", "-iC", rig.project.root, *variables, "flipwatch", "run", *options]
    (script := rig.home / "start.sh").write_text(shlex.join(rig.inside(list(map(str, command)))))
    terminal.run("sh", script)
    await_condition(lambda: len(rig.recorded_calls()) > 1)

    terminal.press("-l", "/background")
    terminal.await_text("/background")
    terminal.press("Enter")

    terminal.await_text("status=11")
    assert "still at work" in terminal.screen()
    assert_nothing_runs(rig)
    tokens = json.loads(report.read_text())["tokens"]
    assert 0 <= tokens["equivalent"] - sum(map(ledger.equivalent, rig.recorded_calls())) + 1 < 2000, "a title"
    assert tokens["equivalent"] <= 1.5 * BUDGET
