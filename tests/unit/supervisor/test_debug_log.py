"""Faults are planted in a real supervisor, whose messages quote what must stay private."""

import stat
import sys

from support.workbench import is_gone, wait_until

SECRET = "hunter2"


def start_broken(bench, method, *arguments):
    module, owner, name = method.rsplit(".", 2)
    (script := bench.home / "broken.py").write_text(f"""
from pathlib import Path
from flipwatch.cli import main
from {module} import {owner} as owner
working = owner.{name}
def broken(*arguments):
    if (flag := Path.home() / "break").exists():
        raise KeyError(flag.read_text())
    return working(*arguments)
owner.{name} = broken
main()
""")
    with (bench.home / "said").open("w") as said:
        process = bench.spawn(sys.executable, script, "run", *arguments, stderr=said)
    bench.await_note("pids")
    (bench.home / "draft").write_text(SECRET)
    (bench.home / "draft").rename(bench.home / "break")
    return process


def test_a_failure_in_the_tree_is_logged_and_named_and_the_run_goes_on(bench):
    agent = bench.agent(
        "note('pids'); wait_for('break'); flip(0); wait_for('done'); call(9000); time.sleep(600)"
    )
    method = "flipwatch.worktree.follower.Follower.turn"
    process = start_broken(bench, method, "--budget-tokens", 5000, "--task", SECRET, "--", agent, "{task}")

    (alert,) = wait_until(lambda: bench.state().alerts)
    bench.signal("done")

    assert process.wait() == 11
    log = bench.stored.debug_log
    assert "KeyError" in alert.message
    assert str(log) in alert.message
    assert "in broken" in log.read_text()
    assert "Alert tokens: PhaseChanged, End" in log.read_text()
    assert SECRET not in log.read_text() + alert.message
    assert stat.S_IMODE(log.stat().st_mode) == 0o600


def test_a_failure_in_the_supervisor_stops_the_agent_and_names_the_log(bench):
    agent = bench.agent("note('pids', os.getpid()); call_for_ever()")
    process = start_broken(bench, "flipwatch.analysis.spend.Spend.add_call", "--", agent)

    assert process.wait() == 1
    assert is_gone(bench.await_note("pids"))
    said = (bench.home / "said").read_text()
    assert f"KeyError while supervising. See {bench.stored.debug_log}" in said
    assert SECRET not in said + bench.stored.debug_log.read_text()
    assert bench.state().outcome == "failed"
