import time

import pytest

from flipwatch import reports
from support.reported_runs import SHOWN_ODD_PATH, eventful
from support.scripted_run import ScriptedRun


def test_the_verdict_comes_first_and_the_evidence_follows():
    text = reports.render(eventful().fold(), "text", width=120)
    assert text.splitlines()[0] == f"{SHOWN_ODD_PATH} went in circles. The agent finished."
    for words in (
        "OSCILLATING at edit 4",
        "net diff +4 −3 in 2 files",
        "1 rotation",
        "after Bash: echo PRIVATE",
    ):
        assert words in text


def test_the_spend_is_explained_as_a_product():
    text = reports.render(ScriptedRun().calls(5).fold(), "text")
    assert "24K mean context × 5 calls × 0.310 cache discount + 2.5K output" in text


@pytest.mark.parametrize("width", [80, 100, 160])
def test_a_long_run_fits_one_screen(width):
    run = ScriptedRun()
    for number in range(30):
        run.flips(f"src/some/package/module_{number}.py", 5).calls(40).rotate()
    lines = reports.render(run.fold(), "text", width=width).splitlines()
    assert max(map(len, lines)) <= width
    assert len(lines) <= 48


def test_times_are_local(monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    time.tzset()
    text = reports.render(ScriptedRun().flips("a.py", 5).fold(), "text")
    assert "2027-01-15 17:00 JST" in text
    assert "17:00:05  a.py began to flip" in text
