from itertools import accumulate

from end_to_end.harness import Run, assert_nothing_runs, for_agents, output_of, wait_until
from rig import ledger
from rig.scenarios import SLOW_COMMAND

BUDGET = 80_000


@for_agents()
def test_signals_alone_stop_a_runaway_at_its_budget(rig_for):
    rig = rig_for("runaway")

    report = Run(rig, "--no-hooks", "--budget-tokens", BUDGET).report(status=11)

    assert_nothing_runs(rig)
    spent = accumulate(map(ledger.equivalent, rig.recorded_calls()))
    assert (report["outcome"], report["brake"]) == ("limit", "signals")
    assert report["tokens"]["equivalent"] >= BUDGET
    assert sum(total >= BUDGET for total in spent) <= 2, "the crossing call, and at most one more"


@for_agents()
def test_oscillation_can_end_the_run(rig_for):
    rig = rig_for("runaway")

    report = Run(rig, "--on-oscillation", "kill").report(status=12)

    assert_nothing_runs(rig)
    assert report["outcome"] == "oscillation"
    assert rig.project.edits()["src/cache.py"] in (4, 5), "the flagged edit, and at most one more"


@for_agents(without=["aider"])  # it has no shell
def test_a_kill_leaves_no_process(rig_for):
    rig = rig_for("endless")
    run = Run(rig)
    wait_until(lambda: rig.is_running(SLOW_COMMAND), while_running=run.process)

    output_of(rig, "flipwatch", "kill", "last")

    assert run.report(status=13)["outcome"] == "killed"
    assert_nothing_runs(rig)
