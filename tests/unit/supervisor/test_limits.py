from concurrent.futures import ThreadPoolExecutor

import pytest

from flipwatch.model.commands import DraftHandoff, Resume, SetLimits
from flipwatch.model.limits import BACKSTOP_TOKENS, Limits
from flipwatch.runs.live_run import send
from support.workbench import FLIPWATCH, is_frozen, is_gone, wait_until

RUNAWAY = "note('pids', os.getpid()); call_for_ever()"
FLIPPING = "for n in range(10**6): call(); flip(n); time.sleep(0.25)"


@pytest.mark.parametrize("name", ["agent", "claude"])
def test_at_most_one_call_follows_the_one_that_crossed_the_budget(bench, name):
    report = bench.run("--budget-tokens", "5k", "--", bench.agent(RUNAWAY, name), status=11)

    assert len(bench.notes("calls")) in (5, 6)
    assert report["tokens"]["equivalent"] == sum(bench.notes("calls"))
    assert (report["outcome"], report["tokens"]["accuracy"]) == ("limit", "exact")
    assert [alert["kind"] for alert in report["alerts"]] == ["budget-warning", "tokens"]
    assert "of 5,000 tokens (exact)" in bench.stderr.splitlines()[-1]


@pytest.mark.parametrize("name", ["agent", "claude"])
def test_an_agent_that_ignores_sigterm_and_holds_a_file_open_gets_no_more_calls_for_it(bench, name):
    script = "signal.signal(signal.SIGTERM, signal.SIG_IGN); f = open('o', 'w'); call_for_ever(1000, .25)"

    bench.run("--budget-tokens", 3000, "--", bench.agent(script, name), status=11)

    assert len(bench.notes("calls")) <= 4


def test_an_agent_that_breaks_the_budget_with_its_last_breath_still_fails_the_check(bench):
    assert bench.run("--budget-tokens", 500, "--", bench.agent("call()"), status=11)["outcome"] == "limit"


def test_a_stop_says_how_to_resume_and_leaves_a_handoff(bench):
    agent = bench.agent("begin('fix it'); call_for_ever()", "claude")

    report = bench.run("--budget-tokens", 2000, "--", agent, "-p", "fix it", status=11)

    assert f"claude --resume {report['sessions'][0]['id']}" in bench.stderr
    assert "fix it" in (bench.stored.folder / "handoff-1.md").read_text()


def test_a_file_that_is_half_written_at_the_limit_is_finished_first(bench):
    agent = bench.agent("""
        with open("cache.py", "w") as file:
            print("first half", file=file, flush=True)
            call(9000)
            time.sleep(0.7)
            print("second half", file=file)
        time.sleep(600)
    """)

    bench.run("--budget-tokens", 5000, "--", agent, status=11)

    assert (bench.project / "cache.py").read_text() == "first half\nsecond half\n"


def test_an_agent_that_is_always_rewriting_a_file_is_stopped_between_two_writes(bench):
    agent = bench.agent("""
        for n in range(10**6):
            with open("cache.py", "w") as file:
                if n == 5: call(9000)
                time.sleep(0.02)
                file.write("whole")
            time.sleep(0.02)
    """)

    bench.run("--budget-tokens", 5000, "--", agent, status=11)

    assert (bench.project / "cache.py").read_text() == "whole"


def test_an_edit_tool_that_is_under_way_at_the_limit_is_finished_first(bench):
    script = (
        "use_tool(9000, 'Write', lambda: (time.sleep(0.5), flip(0)), file_path='cache.py'); time.sleep(600)"
    )

    bench.run("--budget-tokens", 5000, "--", bench.agent(script, "claude"), status=11)

    assert "with lock" in (bench.project / "cache.py").read_text()


@pytest.mark.parametrize(
    ("options", "script", "status"),
    [
        (["--max-time", "1s"], "time.sleep(600)", 11),
        (["--budget-usd", "0.01"], "call_for_ever()", 11),
        (["--max-edits-per-file", "2"], FLIPPING, 12),
        (["--on-oscillation", "kill"], FLIPPING, 12),
        (["--budget-tokens", "500", "--on-budget", "warn"], "call(); time.sleep(0.2); call()", 0),
        ([], "sys.exit(7)", 1),
    ],
)
def test_each_limit_has_its_exit_status_and_a_check_agrees(bench, options, script, status):
    report = bench.run(*options, "--", bench.agent(script), status=status)

    bench.flipwatch("report", "last", "--check", status=status)
    assert report["exit_status"] == (7 if status == 1 else 0 if status == 0 else None)


def test_a_run_paused_at_its_budget_goes_on_only_once_the_budget_is_raised(bench):
    process = bench.start("--budget-tokens", 2000, "--on-budget", "pause", "--", bench.agent(RUNAWAY))
    pid = bench.await_note("pids")
    wait_until(lambda: bench.state().phase == "paused")

    assert is_frozen(pid)
    assert not send(bench.stored, Resume()).ok
    assert send(bench.stored, SetLimits(Limits(budget_tokens=6000))).ok
    assert bench.finish(process, 11)["calls"] in (6, 7)


def test_pause_resume_and_kill_work_from_another_terminal(bench):
    process = bench.start("--", bench.agent(RUNAWAY))
    pid = bench.await_note("pids")

    bench.flipwatch("pause", "last")
    assert is_frozen(pid)
    calls = len(bench.notes("calls"))
    bench.flipwatch("resume", bench.stored.id[:4])
    bench.await_note("calls", calls + 1)
    bench.flipwatch("kill", bench.stored.id)

    assert is_gone(pid)
    assert bench.finish(process, 13)["outcome"] == "killed"
    assert "has ended" in bench.flipwatch("kill", "last", status=2).stderr


def test_with_no_limit_a_backstop_is_printed_and_holds(bench):
    bench.run("--", bench.agent(f"call_for_ever({BACKSTOP_TOKENS // 2})"), status=11)

    assert "backstop of 5M" in bench.stderr.splitlines()[0]


def test_a_dollar_budget_without_a_price_says_so_and_falls_back_on_tokens(bench):
    agent = bench.agent("while True: call(3_000_000, model='home-made'); time.sleep(0.2)")

    report = bench.run("--budget-usd", 1, "--", agent, status=11)

    assert report["cost_usd"] is None
    assert "No price is known for home-made" in bench.stderr


def test_a_silent_agent_gets_its_warning_before_the_time_limit(bench):
    report = bench.run("--max-time", "3s", "--", "sleep", 600, status=11)

    assert [alert["kind"] for alert in report["alerts"]] == ["budget-warning", "time", "unmetered"]


def test_a_run_paused_at_its_edit_limit_stays_paused_when_another_limit_changes(bench):
    agent = bench.agent(f"note('pids', os.getpid())\n{FLIPPING}")
    bench.start("--max-edits-per-file", 2, "--on-budget", "pause", "--", agent)
    wait_until(lambda: bench.state().phase == "paused")

    bench.spawn(*FLIPWATCH, "watch", "last", "--max-time", "1h")
    wait_until(lambda: bench.state().limits.max_time)

    assert not send(bench.stored, Resume()).ok
    assert is_frozen(bench.await_note("pids"))


def test_the_budget_holds_while_a_handoff_is_being_drafted(bench, monkeypatch):
    """The draft cannot finish here: it waits for a stand-in tiktoken that never loads."""
    (bench.home / "tiktoken.py").write_text(
        "import pathlib, time\nhome = pathlib.Path.home(); (home / 'drafting').touch()\n"
        "while not (home / 'loaded').exists(): time.sleep(0.01)\nraise ImportError"
    )
    monkeypatch.setenv("PYTHONPATH", str(bench.home), prepend=":")
    script = "begin('go'); use_tool(command='pytest'); wait_for('drafting'); call(9000); time.sleep(600)"
    agent = bench.agent(script, "claude")
    bench.start("--budget-tokens", 5000, "--on-budget", "pause", "--", agent, "-p", "go")
    pid = bench.await_note("pids")
    wait_until(lambda: bench.state().activity.last_test)

    with ThreadPoolExecutor() as pool:
        draft = pool.submit(send, bench.stored, DraftHandoff())
        wait_until(lambda: is_frozen(pid))
        assert not draft.done()
        bench.signal("loaded")
        assert "debug.log" in draft.result().text


def test_a_dollar_budget_that_is_set_later_ignores_the_projects_prices(bench):
    (bench.project / "flipwatch.toml").write_text('[models."claude-sonnet-4-6"]\ninput = 0\noutput = 0')
    process = bench.start("--budget-tokens", "1M", "--", bench.agent("call_for_ever()"))
    wait_until(lambda: bench.state().spent)

    send(bench.stored, SetLimits(Limits(budget_usd=0.005)))

    assert bench.finish(process, 11)["cost_usd"] >= 0.005
