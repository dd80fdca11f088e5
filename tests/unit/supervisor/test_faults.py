import os
import resource
import signal
import stat
import subprocess

import psutil
import pytest

from flipwatch.analysis.state import RunState
from flipwatch.runs.feed import open_replay
from flipwatch.runs.live_run import LiveRun
from support.workbench import is_frozen, is_gone, wait_until

SCATTERED = """
    def stray(code="", **options):
        script = f"import os, signal, time\\n{code}\\nprint(os.getpid(), flush=True); time.sleep(600)"
        child = subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, **options)
        note("pids", int(child.stdout.readline()))

    stray(start_new_session=True)
    stray("signal.signal(signal.SIGTERM, signal.SIG_IGN)")
    stray("os.fork() and os._exit(0); os.setsid(); os.fork() and os._exit(0)", env={})
    note("pids", os.getpid())
    call_for_ever()
"""


def test_a_kill_leaves_nothing_that_the_run_started_and_touches_nothing_else(bench):
    bystander = bench.spawn("sleep", 600)
    process = bench.start("--", "sh", "-c", f"trap '' TERM; while :; do {bench.agent(SCATTERED)}; done")
    bench.await_note("pids", 4)

    bench.flipwatch("kill", "last")

    bench.finish(process, 13)
    assert all(map(is_gone, bench.notes("pids")))
    assert bystander.poll() is None


def test_what_an_agent_leaves_running_is_listed_and_left(bench):
    bench.run("--", bench.agent("note('pids', subprocess.Popen(['sleep', '600']).pid)"))

    (pid,) = bench.notes("pids")
    assert f"sleep (PID {pid})" in bench.stderr
    assert not is_gone(pid)


@pytest.mark.parametrize("paused", [False, True])
def test_when_the_supervisor_is_killed_the_agent_stops_and_the_journal_opens(bench, paused):
    process = bench.start("--", bench.agent(SCATTERED), start_new_session=True)
    bench.await_note("calls")
    feed, shown = LiveRun(bench.stored), RunState()
    wait_until(lambda: shown.apply_all(feed.read()).spent)
    if paused:
        bench.flipwatch("pause", "last")

    os.killpg(process.pid, signal.SIGKILL)

    wait_until(lambda: all(map(is_gone, bench.notes("pids"))))
    replayed = RunState().apply_all(open_replay(bench.stored).read(final=True))
    assert replayed.position > shown.position
    assert replayed.outcome == "unknown"
    wait_until(lambda: shown.apply_all(feed.read()).end)


def test_when_the_keeper_is_killed_the_agent_stops(bench):
    process = bench.start("--", bench.agent("note('pids', os.getpid()); call_for_ever()"))
    pid = bench.await_note("pids")

    psutil.Process(pid).parent().kill()

    assert bench.finish(process, 1)["outcome"] == "failed"
    assert is_gone(pid)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_the_agent_and_writes_the_report(bench, number):
    agent = bench.agent("begin('go'); call_for_ever()", "claude")
    process = bench.start("--", agent, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    bench.await_note("calls")

    process.send_signal(number)

    assert bench.finish(process, 13)["calls"] == len(bench.notes("calls"))
    assert is_gone(bench.await_note("pids"))


def test_a_closed_stdout_is_reported_and_the_budget_holds(bench):
    process = bench.start(
        "--budget-tokens", 4000, "--", bench.agent("call_for_ever()"), stdout=subprocess.PIPE
    )

    process.stdout.close()

    bench.finish(process, 11)
    assert "Cannot pass on the agent's stdout" in bench.stderr


def test_a_journal_that_cannot_grow_is_reported_and_the_budget_holds(bench):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    agent = bench.agent("print('filler ' * 5000); call_for_ever()")

    report = bench.run("--budget-tokens", 8000, "--", agent, status=11, preexec_fn=limit_file_size)

    assert report["calls"] in (8, 9)
    assert f"Cannot write {bench.stored.journal}" in bench.stderr


@pytest.mark.parametrize(
    "flood",
    [
        "b'a line of output\\n' * 300_000",
        "b'{' + b'x' * 50_000_000 + b'\\n'",
        "os.urandom(5_000_000) + b'\\x1b]0;title\\x07\\x1b[2J\\n'",
    ],
    ids=["lines", "one-line", "junk"],
)
def test_a_flood_loses_no_usage_and_leaves_a_small_journal_that_marks_the_gap(bench, flood):
    agent = bench.agent(f"call(); sys.stdout.buffer.write({flood}); call_for_ever()")

    report = bench.run("--budget-tokens", 4000, "--", agent, status=11)

    assert report["calls"] == len(bench.notes("calls"))
    assert bench.stored.journal.stat().st_size < 3_000_000
    assert b"bytes of stdout are left out" in bench.stored.journal.read_bytes()


def test_only_the_user_can_read_a_run_or_command_it(bench):
    journal = bench.home / "shared.jsonl"
    bench.start("--journal", journal, "--", bench.agent("call_for_ever()"), umask=0)
    bench.await_note("calls")

    run = bench.stored
    socket = run.socket_link.resolve()
    for path in (run.folder, run.journal, journal, socket, socket.parent):
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    bench.flipwatch("kill", "last")


def test_two_runs_in_one_repository_keep_apart(bench):
    agent = bench.agent("begin('go'); call(int(sys.argv[1])); wait_for('done')", "claude")
    other = bench.start("--", agent, 111)
    first_pid, first_run = bench.await_note("pids"), bench.stored
    process = bench.start("--", agent, 222)
    bench.await_note("calls", 2)

    bench.flipwatch("kill", "last")

    assert bench.finish(process, 13)["tokens"]["input"] == 222
    assert first_run.is_live()
    assert not is_frozen(first_pid)
    bench.signal("done")
    assert bench.finish(other, 0)["tokens"]["input"] == 111


def test_a_reader_that_has_stalled_delays_neither_the_limit_nor_the_report(bench):
    agent = bench.agent("while True: print('x' * 999)")

    process = bench.start("--max-time", "1s", "--budget-tokens", "none", "--", agent, stdout=subprocess.PIPE)

    wait_until(lambda: "LIMIT" in bench.stderr)
    assert bench.report_file.exists()
    assert set(process.stdout.read().split(b"\n")[:-1]) == {b"x" * 999}
    assert process.wait() == 11
