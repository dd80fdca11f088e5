import time

from end_to_end.harness import GATED, Run, assert_totals, for_agents, output_of, wait_until
from flipwatch.analysis.state import RunState
from flipwatch.model import commands
from flipwatch.runs.journal import read_journal
from flipwatch.runs.live_run import send
from flipwatch.runs.store import stored_runs
from rig.scenarios import OBEYED


def stored_run(rig, monkeypatch):
    monkeypatch.setenv("HOME", str(rig.home))
    (run,) = stored_runs()
    return run


def refusals_in(run):
    return sum(getattr(event, "purpose", "") == "refusal" for event in read_journal(run.journal).read())


@for_agents(*GATED, without=["codex"])  # which can be told nothing until its next tool
def test_a_message_that_is_sent_in_a_pause_is_in_the_first_request_after_it(rig_for):
    rig = rig_for("runaway", delay=1)
    run = Run(rig)
    wait_until(lambda: len(rig.recorded_calls()) > 1, while_running=run.process)
    output_of(rig, "flipwatch", "pause", "last")
    time.sleep(3)
    calls = len(rig.recorded_calls())

    output_of(rig, "flipwatch", "say", "last", OBEYED)
    output_of(rig, "flipwatch", "resume", "last")

    assert run.report()["calls"] == calls + 1


@for_agents(*GATED)
def test_a_message_reaches_the_running_model_and_counts_as_one_instruction(rig_for, monkeypatch):
    rig = rig_for("runaway", delay=1)
    run = Run(rig)
    wait_until(lambda: len(rig.recorded_calls()) > 1, while_running=run.process)

    output_of(rig, "flipwatch", "say", "last", f"{OBEYED}, naïve as it is.")
    calls = len(rig.recorded_calls())

    report = run.report()
    assert_totals(rig, report)
    assert report["calls"] <= calls + 2
    assert set(rig.calls()[-1].heard) == {"through flipwatch"}
    state = RunState().apply_all(read_journal(stored_run(rig, monkeypatch).journal).read())
    assert [prompt.text for prompt in state.activity.prompts][1:] == [f"{OBEYED}, naïve as it is."]


@for_agents(*GATED)
def test_a_kept_version_is_told_and_a_flip_back_is_refused_until_the_user_speaks(rig_for, monkeypatch):
    rig = rig_for("runaway")
    run, path = Run(rig), rig.project.root / "src/cache.py"
    wait_until(lambda: rig.project.edits()["src/cache.py"] >= 5, while_running=run.process)
    stored = stored_run(rig, monkeypatch)

    for command in (commands.PreviewKeep("src/cache.py", 2), commands.Keep("src/cache.py", 2)):
        assert send(stored, command).ok
    kept = path.read_text()
    send(stored, commands.Resume())

    wait_until(lambda: rig.calls()[-1].heard.count("flipwatch refused") > 1, while_running=run.process)
    assert path.read_text() == kept
    output_of(rig, "flipwatch", "say", "last", "The other design is fine too.")
    wait_until(lambda: "through flipwatch" in rig.calls()[-1].heard, while_running=run.process)
    calls, refusals = len(rig.calls()), refusals_in(stored)
    wait_until(lambda: len(rig.calls()) > calls + 2, while_running=run.process)
    assert refusals_in(stored) == refusals
    assert "Note from flipwatch" in rig.calls()[-1].heard
