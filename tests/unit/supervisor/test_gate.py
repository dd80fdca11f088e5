"""The gate, with a stand-in that speaks for Claude Code's hook."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest

from flipwatch.agents.hooks import write_shims
from support.workbench import is_frozen, is_gone, wait_until

RUNAWAY = "begin('go')\nwhile True: gated_call({})"
SLOW_REPLY = "begin('go'); gated_call(); gated_call(reply=lambda: wait_for('reply')); gated_call()"


def claude(bench, script):
    return bench.agent(script, "claude"), "-p", "go"


@pytest.mark.parametrize("is_logged", [True, False])
@pytest.mark.parametrize("limit", [("--budget-tokens", 9500), ("--budget-usd", 0.0285)])
def test_no_call_starts_once_the_budget_is_reached(bench, limit, is_logged):
    report = bench.run(*limit, "--", *claude(bench, RUNAWAY.format(f"{is_logged=}")), status=11)

    assert len(bench.notes("started")) == report["calls"] == 10
    assert (report["brake"], report["tokens"]["equivalent"]) == ("gate", 10_000)
    assert "budget is used up" in bench.notes("told")[0]


def test_a_loop_starts_no_further_agent(bench):
    agent, *_ = claude(bench, "begin('go'); gated_call(); gated_call()")

    report = bench.run(
        "--budget-tokens", 5000, "--", "sh", "-c", f"while :; do {agent} -p go; done", status=11
    )

    assert len(bench.notes("started")) == report["calls"] == 5


def test_a_stop_waits_for_the_reply_that_a_subagent_has_in_flight(bench):
    script = """
        from threading import Thread
        begin("go")
        Thread(target=lambda: gated_call(700, subagent="a", reply=lambda: wait_for("reply"))).start()
        wait_for("started.notes")
        while True: gated_call()
    """
    process = bench.start("--budget-tokens", 3000, "--", *claude(bench, script))
    wait_until(lambda: bench.notes("calls") and bench.state().phase == "stopping")

    assert "stopping" in bench.flipwatch("pause", "last", status=2).stderr
    bench.signal("reply")

    assert bench.finish(process, 11)["tokens"]["equivalent"] == 3700


def test_the_kill_key_does_not_wait_for_a_reply(bench):
    process = bench.start("--", *claude(bench, SLOW_REPLY))
    bench.await_note("started", 2)

    bench.flipwatch("kill", "last")

    assert bench.finish(process, 13)["calls"] == 1


def test_a_pause_lets_the_reply_in_and_holds_the_next_call_without_freezing_the_agent(bench):
    process = bench.start("--", *claude(bench, SLOW_REPLY))
    bench.await_note("started", 2)

    bench.flipwatch("pause", "last")
    bench.signal("reply")
    wait_until(lambda: len(bench.state().spend.calls) == 2)
    time.sleep(0.3)

    assert len(bench.notes("started")) == 2
    assert not is_frozen(bench.notes("pids")[0])
    bench.flipwatch("resume", "last")
    assert bench.finish(process, 0)["calls"] == 3


def test_a_pause_freezes_the_tools_of_a_gated_agent(bench):
    script = (
        "begin('go'); gated_call(); note('tool', subprocess.Popen(['sleep', '600']).pid); wait_for('end')"
    )
    process = bench.start("--", *claude(bench, script))
    tool = bench.await_note("tool")

    bench.flipwatch("pause", "last")

    assert is_frozen(tool)
    bench.flipwatch("kill", "last")
    bench.finish(process, 13)
    assert is_gone(tool)


def test_an_agent_that_stops_asking_its_hook_is_frozen(bench):
    script = "begin('go'); gated_call(); call_for_ever()"
    bench.start("--budget-tokens", 3000, "--on-budget", "pause", "--", *claude(bench, script))

    wait_until(lambda: is_frozen(bench.await_note("pids")) and bench.state().brake == "signals")

    assert len(bench.notes("calls")) <= 7


@pytest.mark.parametrize(("options", "is_announced"), [((), True), (("--no-hooks",), False)])
def test_without_a_check_in_the_signals_hold(bench, options, is_announced):
    script = "note('hooks', 'CLAUDE_CODE_PLUGIN_DIRS' in os.environ); begin('go'); call_for_ever()"

    report = bench.run(*options, "--budget-tokens", 3000, "--", *claude(bench, script), status=11)

    assert report["brake"] == "signals"
    assert bench.notes("hooks") == [is_announced]
    assert ("has not checked in" in bench.stderr) == is_announced


def test_the_users_own_plugins_stay_and_nothing_is_written_to_the_project(bench, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_PLUGIN_DIRS", "/mine")

    bench.run(
        "--", *claude(bench, "begin('go'); gated_call(); note('dirs', os.environ['CLAUDE_CODE_PLUGIN_DIRS'])")
    )

    assert bench.notes("dirs")[0].startswith("/mine:")
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=bench.project) == b""


def test_a_rotation_takes_place_between_two_calls(bench):
    script = """
        begin(sys.argv[-1])
        if "--resume" not in sys.argv and not (HOME / "once").exists():
            (HOME / "once").touch()
            for size in range(10_000, 99_000, 10_000): gated_call(size, reply=lambda: time.sleep(0.2))
    """

    report = bench.run("--rotate-at", "30k", "--", *claude(bench, script))

    assert report["rotations"] == 1
    assert len(bench.notes("started")) == len(bench.notes("calls")) == report["calls"]


@pytest.mark.parametrize(
    "complaint", ["error: unknown option '--session-id'", "Unknown arguments: session-id"]
)
def test_a_release_that_lacks_an_option_of_ours_still_starts(bench, complaint):
    script = f"""
        if "--session-id" in sys.argv: sys.exit({complaint!r})
        begin("go"); call_for_ever()
    """

    report = bench.run("--budget-tokens", 3000, "--", *claude(bench, script), status=11)

    assert report["calls"] >= 3
    assert "has no --session-id" in bench.stderr


def test_an_interactive_release_that_lacks_an_option_of_ours_still_starts(bench, terminal):
    script = """
        if "--help" in sys.argv: sys.exit("Options: --help --resume")
        if "--session-id" in sys.argv: sys.exit("error: unknown option '--session-id'")
        begin("go"); call()
    """

    terminal.run(
        sys.executable, "-m", "flipwatch", "run", "--interactive", "--", bench.agent(script, "claude")
    )

    terminal.await_text("status=0")
    assert bench.state().spent == 1000


def test_a_failure_of_another_kind_is_not_tried_again(bench):
    bench.run(
        "--", *claude(bench, "note('starts'); sys.exit('error: unknown option --frobnicate')"), status=1
    )

    assert len(bench.notes("starts")) == 1


def test_a_message_that_makes_no_sense_harms_nothing(bench):
    script = "begin('go'); note('answer', ask('dance', usage='plenty')); gated_call()"

    assert bench.run("--", *claude(bench, script))["calls"] == 1
    assert bench.notes("answer") == [{}]


@pytest.mark.parametrize("shim", ["relay.py", "ask.mjs"])
def test_a_shim_lets_calls_through_after_the_run_but_not_after_a_crash(tmp_path, shim):
    if shim == "ask.mjs" and not shutil.which("node"):
        pytest.skip("needs node")
    path = tmp_path / "s"
    write_shims(tmp_path, path)
    script = "console.log(JSON.stringify(await (await import('./ask.mjs')).ask('pi', {})))"
    command = (
        [sys.executable, shim, "codex"]
        if shim == "relay.py"
        else ["node", "--input-type=module", "-e", script]
    )

    def is_let_through():
        with subprocess.Popen(
            command, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        ) as process:
            try:
                return "stop" not in json.loads(process.communicate(timeout=3)[0] or "{}")
            except subprocess.TimeoutExpired:
                os.kill(process.pid, signal.SIGKILL)
                return False

    assert is_let_through()
    with socket.socket(socket.AF_UNIX) as left_behind:
        left_behind.bind(os.path.relpath(path) if len(str(path)) > 100 else str(path))
    assert not is_let_through()
