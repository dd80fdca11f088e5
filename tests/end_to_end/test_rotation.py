"""aider takes no part: one prompt gets one edit from it, so a successor could not finish the task."""

import json

import pytest

from end_to_end.harness import Run, assert_totals, for_agents, output_of
from rig import ledger
from rig.model import FLOOR
from rig.project import FILES
from rig.scenarios import HANDOFF_NOTE

THRESHOLD = 50_000
HANDOFF_ALLOWANCE = 2_000  # the task, and 1,500 tokens by tiktoken, at the rig's four characters a token


def sessions_of(rig):
    """The working calls of each session."""
    sessions = []
    for call in rig.recorded_calls():
        if call.kind == "main":
            if call.turns == 0:
                sessions.append([])
            sessions[-1].append(call)
    return sessions


@for_agents(without=["aider"])
def test_rotation_returns_to_the_floor_and_carries_the_task_over(rig_for):
    rig = rig_for("marathon")

    report = Run(rig, "--rotate-at", THRESHOLD).report()

    sessions = sessions_of(rig)
    assert report["rotations"] >= 3
    assert len(report["sessions"]) == len(sessions) == report["rotations"] + 1
    for first, *later in sessions:
        assert FLOOR <= first.usage.context <= sessions[0][0].usage.context + HANDOFF_ALLOWANCE
        assert rig.scenario.task in first.opening
        assert sum(call.usage.context >= THRESHOLD for call in later) <= 2, "the crossing call, and one more"
    summaries = sum(call.kind == "handoff" for call in rig.recorded_calls())
    assert sum(HANDOFF_NOTE in session[0].opening for session in sessions) >= summaries
    assert_totals(rig, report)
    assert rig.project.edits() == {"src/api.py": 60}
    assert rig.project.files() == set(FILES)


@for_agents(without=["aider"])
def test_simulating_an_unrotated_run_predicts_the_rotated_one(rig_for):
    unrotated, rotated = rig_for("marathon"), rig_for("marathon")
    journal = unrotated.folder / "journal.jsonl"
    Run(unrotated, "--journal", journal).report()
    Run(rotated, "--rotate-at", THRESHOLD).report()

    output = output_of(unrotated, "flipwatch", "simulate", journal, "--rotate-at", THRESHOLD, "--json")

    really_spent = sum(map(ledger.equivalent, rotated.recorded_calls()))
    assert json.loads(output)["simulated_equivalent"] == pytest.approx(really_spent, rel=0.1)
