import shlex
from itertools import pairwise

from end_to_end.harness import Run, assert_totals, edits, for_agents, metered, output_of, wait_until
from rig import ledger
from rig.scenarios import STRANGERS_TASK


@for_agents()
def test_the_pendulum_is_metered_exactly_and_flagged_at_its_fourth_edit(rig_for):
    rig = rig_for("pendulum")

    report = Run(rig).report()

    assert_totals(rig, report)
    assert report["outcome"] == "finished"
    assert edits(report) == {"src/cache.py": 14}
    assert (report["files"][0]["state"], report["files"][0]["flagged_at_edit"]) == ("oscillating", 4)


@for_agents()
def test_healthy_work_raises_no_alert(rig_for):
    rig = rig_for("healthy")

    report = Run(rig).report()

    assert_totals(rig, report)
    assert edits(report) == {"src/api.py": 5, "src/models.py": 5, "src/util.py": 5}
    assert {file["state"] for file in report["files"]} == {"calm"}
    assert report["alerts"] == []


@for_agents(without=["aider"])
def test_a_retry_a_failed_edit_and_a_subagent_each_count_as_they_should(rig_for):
    rig = rig_for("mixed")

    report = Run(rig).report()

    assert_totals(rig, report)
    assert edits(report) == rig.project.edits()
    assert len(report["sessions"]) == 1
    main_thread = [call for call in rig.recorded_calls() if call.kind == "main"]
    assert report["context"]["last"] == main_thread[-1].usage.context


@for_agents("dsh")
def test_a_summary_that_no_log_or_hook_has_seen_makes_the_total_a_lower_bound(rig_for):
    rig = rig_for("compaction")

    report = Run(rig, "--no-hooks").report()

    calls = rig.recorded_calls()
    rejected = [call for last, call in pairwise(calls) if last.kind == call.kind == "compaction"]
    assert metered(report) == ledger.totals([call for call in calls if call not in rejected])
    assert (report["compactions"], report["tokens"]["accuracy"]) == (len(rejected), "lower-bound")


@for_agents(without=["aider", "gemini"])  # these do not compact within one prompt
def test_compactions_are_paid_for(rig_for):
    rig = rig_for("compaction")

    report = Run(rig).report()

    assert "compaction" in {call.kind for call in rig.recorded_calls()}
    assert_totals(rig, report)


@for_agents()
def test_a_wrapper_has_one_total_for_its_sessions_and_none_of_a_strangers(rig_for):
    rig = rig_for("healthy")
    stranger_left = rig.folder / "stranger-left"
    wrapper = rig.folder / "loop.sh"
    session = rig.env["RIG_COMMAND"]
    wrapper.write_text(f"{session}\nuntil [ -e '{stranger_left}' ]; do sleep 0.1; done\n{session}\n")
    stranger = shlex.join(rig.command_for(STRANGERS_TASK))

    run = Run(rig, command=["bash", wrapper])
    wait_until(rig.recorded_calls, while_running=run.process)
    output_of(rig, "sh", "-c", f"{stranger} </dev/null")
    stranger_left.touch()
    report = run.report()

    assert "stranger" in {call.kind for call in rig.calls()}
    assert_totals(rig, report)
    assert len(report["sessions"]) == 2
