import csv

import pytest

from flipwatch import reports
from flipwatch.model import events
from flipwatch.model.usage import Usage
from support.scripted_run import ScriptedRun


def rows(run):
    return list(csv.DictReader(reports.render(run.fold(), "csv").splitlines()))


def test_each_call_has_a_row_with_the_files_that_it_edited():
    run = ScriptedRun().call().edit("b.py").edit("/repo/a,1.py").edit("b.py").call().call().edit("b.py")
    assert [(row["call"], row["context"], row["equivalent"], row["files"]) for row in rows(run)] == [
        ("1", "20000", "20500.0", "a,1.py; b.py"),
        ("2", "22000", "4500.0", ""),
        ("3", "24000", "4700.0", "b.py"),
    ]


def test_spend_that_only_the_totals_show_has_a_row_too():
    run = ScriptedRun().call().add(events.Totals, "s1", 0, {"model": Usage(20_900, 0, 0, 500)})
    assert [(row["call"], row["kind"], row["input"]) for row in rows(run)] == [
        ("1", "main", "20000"),
        ("", "unlisted", "900"),
    ]


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@sum", "\t=1", "\r=1"])
def test_a_name_is_never_a_formula(name):
    [row] = rows(ScriptedRun().spend(Usage(1), model=name).edit(name).edit(f"z;{name}"))
    assert row["model"] == "'" + name.strip()
    assert [piece[0] for piece in row["files"].split(";")] == ["'", " ", "'"]
