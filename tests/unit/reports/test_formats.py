"""What holds for every format."""

import subprocess
import sys

import pytest

from flipwatch import reports
from flipwatch.analysis.state import RunState
from support.reported_runs import eventful, sparse
from support.scripted_run import changed

FORMATS = ("text", "json", "csv", "html")


@pytest.mark.parametrize("format", ["json", "csv", "html"])
def test_shared_formats_hold_no_content(format):
    run = eventful()
    assert "PRIVATE" not in reports.render(run.fold(), format, events=run.events)


@pytest.mark.parametrize("format", FORMATS)
def test_no_escape_reaches_the_terminal(format):
    run = eventful()
    assert "\x1b" not in reports.render(run.fold(), format, with_content=True, events=run.events)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", sparse())
@pytest.mark.parametrize("what_if", [None, changed(budget_tokens=1, rotate_at="auto")])
def test_a_sparse_log_gets_a_report_without_made_up_figures(format, name, what_if):
    report = reports.render(RunState(what_if).apply_all(sparse()[name]), format)
    assert report.endswith("\n")
    assert not [word for word in ("$0.00", "None", "1970") if word in report]


def test_the_json_report_imports_nothing_heavy():
    script = "import sys, flipwatch.reports.json_report; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"plotext", "textual", "tiktoken", "genai_prices", "git"} & set(loaded.split())
