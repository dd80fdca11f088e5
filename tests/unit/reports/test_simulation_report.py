import csv
import json

import pytest

from flipwatch.analysis.state import RunState
from flipwatch.model.errors import UserError
from flipwatch.reports.simulation import ASSUMPTION, render
from support.scripted_run import ScriptedRun


def test_a_log_without_contexts_is_refused():
    with pytest.raises(UserError, match="context of each call"):
        render(RunState(), None, "text")


def test_without_a_threshold_the_best_is_chosen():
    state = ScriptedRun().calls(100).fold()
    document = json.loads(render(state, None, "json"))
    assert document["actual_equivalent"] == round(state.spent)
    assert document["rotate_at"] == document["best_rotate_at"]
    assert document["simulated_equivalent"] == min(
        row["simulated_equivalent"] for row in document["thresholds"]
    )
    assert document["fit"] == pytest.approx({"slope": 0.1, "intercept": 2_300, "r2": 1})


def test_the_csv_adds_up_to_the_json():
    state = ScriptedRun().calls(100).fold()
    document = json.loads(render(state, 60_000, "json"))
    rows = list(csv.DictReader(render(state, 60_000, "csv").splitlines()))
    assert (document["rotate_at"], document["rotations"], len(rows)) == (60_000, 4, 100)
    assert sum(float(row["simulated_equivalent"]) for row in rows) == document["simulated_equivalent"]
    assert rows[-1]["simulated_session"] == "5"


@pytest.mark.parametrize(
    ("calls", "rotate_at", "words"),
    [
        (100, 60_000, "Rotating at 60K would have saved"),
        (100, "auto", "Rotating at auto would have saved"),
        (100, 10_000, "cannot rotate this run"),
        (100, 10**9, "never rotates"),
        (200, 22_000, "needs --max-rotations 99"),
        (1, None, "No threshold makes this run cheaper"),
    ],
)
def test_the_text_concludes_and_states_its_assumption(calls, rotate_at, words):
    text = render(ScriptedRun().calls(calls).fold(), rotate_at, "text")
    assert words in text
    assert ASSUMPTION in text
    assert max(map(len, text.splitlines())) <= 100
