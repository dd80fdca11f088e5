"""Ways for spend to go where no log shows it."""

import os
import signal
import subprocess
import sys

import pytest

from support.workbench import FLIPWATCH, is_frozen, is_gone, wait_until

BUDGET = ("--budget-tokens", 10_000)
RUNAWAY = "begin('go'); call_for_ever()"
UNSEEN_WORK = """
    import socket
    server = socket.create_server(("127.0.0.1", 0))
    def unseen_call(number):
        with socket.create_connection(server.getsockname()), server.accept()[0]:
            note("calls", 1000)
            time.sleep(0.6)
        Path("cache.py").write_text(f"version = {number}\\n")
"""


def spent(bench):
    return sum(bench.notes("calls"))


def kinds(report):
    return [alert["kind"] for alert in report["alerts"]]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("claude", "-p --no-session-persistence go"),
        ("codex", "exec --ephemeral go"),
        ("pi", "--no-session -p go"),
    ],
)
def test_a_budget_that_nothing_could_count_is_refused(bench, name, words):
    agent = bench.agent("note('pids')", name)

    refusal = bench.flipwatch("run", "--no-hooks", *BUDGET, "--", agent, *words.split(), status=2)

    assert "keeps no log" in refusal.stderr
    assert not bench.notes("pids")


def test_a_loop_of_runs_that_keep_no_log_uses_up_the_budget(bench):
    codex = bench.agent("note('calls', 1000); time.sleep(0.5)", "codex")

    report = bench.run(*BUDGET, "--", "sh", "-c", f"while :; do {codex} exec --ephemeral go; done", status=11)

    assert kinds(report) == ["unmetered"]
    assert "--ephemeral" in report["alerts"][0]["message"]
    assert spent(bench) <= 15_000


def test_with_only_the_backstop_the_alert_is_enough(bench):
    codex = bench.agent("time.sleep(1.5)", "codex")

    report = bench.run("--", "sh", "-c", f"{codex} exec --ephemeral go; {codex} exec --ephemeral go")

    assert kinds(report).count("unmetered") == 1


def test_an_agent_without_a_log_inside_a_tool_is_counted_by_its_hook(bench):
    script = """
        if "--no-session-persistence" in sys.argv:
            while True: gated_call(is_logged=False)
        begin("go"); gated_call()
        subprocess.run([sys.argv[0], "--no-session-persistence", "-p", "more"])
    """

    report = bench.run(*BUDGET, "--", bench.agent(script, "claude"), "-p", "go", status=11)

    assert report["tokens"]["equivalent"] == spent(bench) == 10_000


def test_a_hook_takes_over_from_a_log_that_stops(bench):
    script = "begin('go'); gated_call(); gated_call()\nwhile True: gated_call(is_logged=False)"

    report = bench.run(*BUDGET, "--", bench.agent(script, "claude"), "-p", "go", status=11)

    assert report["tokens"]["equivalent"] == spent(bench) == 10_000


@pytest.mark.parametrize("opening", ["begin('go'); call()", ""], ids=["stops", "is never written"])
def test_an_agent_that_works_on_while_its_log_does_not_is_stopped(bench, opening):
    script = f"{UNSEEN_WORK}\n    {opening}\n    for number in range(40): unseen_call(number)"

    report = bench.run(*BUDGET, "--", bench.agent(script, "claude"), "-p", "go", status=11)

    assert "unmetered" in kinds(report)
    assert report["tokens"]["accuracy"] != "exact"
    assert spent(bench) <= 15_000


def test_a_long_tool_that_edits_and_a_long_thought_are_not_taken_for_blindness(bench):
    script = """
        begin("go")
        tool = "for n in 1 2 3 4 5 6 7 8; do echo $n > cache.py; sleep 0.5; done"
        use_tool(work=lambda: subprocess.run(["sh", "-c", tool]), command=tool)
        time.sleep(2)
        call()
    """

    assert bench.run(*BUDGET, "--", bench.agent(script, "claude"), "-p", "go")["alerts"] == []


def test_a_backend_that_reports_no_usage_to_an_agent_without_a_log_uses_up_the_budget(bench):
    agent = bench.agent("while True: gated_call(0, is_logged=False)", "claude")

    assert kinds(bench.run(*BUDGET, "--", agent, "-p", "go", status=11))[0] == "unmetered"
    assert len(bench.notes("calls")) == 3


def test_an_unknown_command_is_announced_as_an_estimate(bench):
    report = bench.run(*BUDGET, "--", bench.agent("print('Done with it all.')"))

    assert kinds(report) == ["unmetered"]
    assert "only visible output was counted" in bench.stderr.splitlines()[-1]
    assert "no dollars" in bench.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "script",
    [
        "nohup {0} -p go >/dev/null 2>&1 &",
        "setsid {0} -p go &",
        "(sleep 1; {0} -p go) >/dev/null &",
    ],
)
def test_an_agent_that_a_script_leaves_behind_is_followed(bench, script):
    bench.run(*BUDGET, "--", "sh", "-c", script.format(bench.agent(RUNAWAY, "claude")), status=11)

    assert "still at work" in bench.stderr
    assert is_gone(bench.notes("pids")[0])
    assert spent(bench) <= 15_000


def test_a_run_ends_when_the_agent_that_it_left_behind_does(bench):
    agent = bench.agent("begin('go'); time.sleep(1); call()", "claude")

    assert bench.run("--", "sh", "-c", f"{agent} -p go &")["calls"] == 1


def test_a_session_is_followed_into_a_daemon_that_was_there_before(bench):
    daemon = "wait_for('handed'); begin('go', 'heir'); (HOME / 'taken').touch(); call_for_ever()"
    (bench.home / "daemon").mkdir()
    heir = bench.spawn(bench.agent(daemon, "daemon/claude"))
    script = """
        begin("go"); call(); time.sleep(1)
        (HOME / "handed").touch(); wait_for("taken")
        log("continued-in", continuedInSessionId="heir")
    """

    bench.run(*BUDGET, "--", bench.agent(script, "claude"), "-p", "go", status=11)

    assert is_gone(heir.pid)
    assert spent(bench) <= 15_000


def test_nothing_is_spent_while_the_supervisor_is_suspended(bench):
    process = bench.start("--budget-tokens", 30_000, "--", bench.agent(RUNAWAY, "claude"), "-p", "go")
    bench.await_note("calls")

    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: is_frozen(bench.notes("pids")[0]))
    process.send_signal(signal.SIGCONT)

    bench.finish(process, 11)
    assert spent(bench) <= 32_000


def test_ctrl_z_also_suspends_an_agent_that_a_tool_has_started(bench, terminal):
    script = f"""
        if "-p" in sys.argv: {RUNAWAY}
        subprocess.run([sys.argv[0], "-p", "more"], start_new_session=True)
    """
    terminal.run(
        *FLIPWATCH, "run", "--interactive", "--budget-tokens", 40_000, "--", bench.agent(script, "claude")
    )
    inner = bench.await_note("pids")

    terminal.press("C-z")
    wait_until(lambda: is_frozen(inner))
    terminal.type("fg; echo ended=$?")

    terminal.await_text("ended=11")
    assert spent(bench) <= 42_000


def test_a_clock_that_is_set_back_during_a_loop_hides_no_session(bench):
    (bench.home / "sitecustomize.py").write_text(
        "import os, time\n"
        "true_time = time.time\n"
        "time.time = lambda: true_time() - 600 * os.path.exists(os.path.expanduser('~/set-back'))\n"
    )
    script = "begin('go')\nfor _ in range(3): call(); time.sleep(0.15)\n(HOME / 'set-back').touch()"
    loop = f"while :; do {bench.agent(script, 'claude')} -p go; done"

    bench.run(*BUDGET, "--", "sh", "-c", loop, status=11, env={**os.environ, "PYTHONPATH": str(bench.home)})

    assert spent(bench) <= 15_000


@pytest.mark.parametrize("way", ["starts there", "goes there in a tool"])
def test_edits_in_a_sibling_worktree_count(bench, way):
    other = bench.project.with_name("other")
    subprocess.run(["git", "worktree", "add", "-q", other], cwd=bench.project, check=True)
    script = f"""
        if {way == "starts there"}: os.chdir({str(other)!r})
        begin("go")
        for number in range(60):
            command = f"cd {other} && echo {{number}} > cache.py"
            use_tool(work=lambda: subprocess.run(["sh", "-c", command + "; sleep 0.3"]), command=command)
    """

    report = bench.run("--max-edits-per-file", 3, "--", bench.agent(script, "claude"), "-p", "go", status=12)

    assert [file["path"] for file in report["files"]] == [
        "cache.py" if way == "starts there" else f"{other}/cache.py"
    ]
    assert report["net_diff"]["files"] == 1


def test_a_process_that_tidies_up_after_sigterm_gets_its_two_seconds(bench):
    script = """
        def restore(*_):
            for number in range(6):
                time.sleep(0.2)
                Path(f"restored-{number}").write_text("as it was\\n")
            sys.exit()
        signal.signal(signal.SIGTERM, restore)
        call(20_000)
        time.sleep(600)
    """

    bench.run(*BUDGET, "--", sys.executable, bench.agent(script), status=11)

    assert len(list(bench.project.glob("restored-*"))) == 6
