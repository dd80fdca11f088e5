import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flipwatch.analysis.state import RunState
from flipwatch.model.errors import UserError
from flipwatch.model.events import AnyEvent
from flipwatch.reports.json_report import report
from flipwatch.runs.feed import open_replay
from flipwatch.runs.journal import JournalWriter, encode, read_journal
from support.agent_trials import DATA

VERSION_1 = DATA / "journal/version-1.jsonl"
EVENTS = list(read_journal(VERSION_1).read(final=True))
SECRETIVE = """
    begin("SECRET prompt")
    for n in range(5):
        def work():
            flip(n)
            Path("notes.txt").write_text(f"SECRET content {n}")
            time.sleep(0.1)
        use_tool(1000 + n, work=work, command="echo SECRET", result="SECRET result")
    call(says="SECRET reply")
"""


def test_a_version_1_journal_opens_whole():
    """Never regenerate this file: it stands for what users have stored."""
    stored = [json.loads(line) for line in VERSION_1.read_bytes().splitlines()[1:]]
    figures = report(RunState().apply_all(EVENTS))

    assert [json.loads(line) for line in encode(EVENTS).splitlines()] == stored
    assert len({type(event) for event in EVENTS}) == 22 <= len(AnyEvent.__args__)
    expected = json.loads(VERSION_1.with_name("version-1.report.json").read_text())
    assert {key: figures[key] for key in expected} == expected


def test_a_stored_run_with_a_gate_and_a_gap_opens_whole():
    """Never regenerate this file either."""
    path = DATA / "journal/version-1-gate.jsonl"
    events = list(read_journal(path).read(final=True))
    state = RunState().apply_all(events)

    assert encode(events).splitlines() == path.read_bytes().splitlines()[1:]
    assert (state.brake, state.cwd, state.spend.accuracy) == ("signals", "/home/dev/other", "lower-bound")
    assert [(alert.kind, alert.action) for alert in state.alerts] == [("unmetered", "warn")] * 2


def test_a_version_1_journal_keeps_its_tiers_fees_and_logged_costs():
    """Never regenerate this file either."""
    path = VERSION_1.with_name("version-1-prices.jsonl")
    events = list(read_journal(path).read(final=True))

    spend = RunState().apply_all(events).spend

    assert encode(events) == path.read_bytes().partition(b"\n")[2]
    assert (spend.call_count, spend.usage.input, spend.dollars) == (3, 2500, pytest.approx(14))


def test_a_stored_run_of_several_agents_opens_whole():
    """Never regenerate this file either."""
    path = DATA / "journal/version-1-lanes.jsonl"
    events = list(read_journal(path).read(final=True))
    state = RunState().apply_all(events)

    assert encode(events) == path.read_bytes().partition(b"\n")[2]
    assert (list(state.sessions), state.context.peak, state.lanes[1].peak) == (["a", "b"], 10, 20)
    assert [charge.call.kind for charge in state.spend.calls] == ["main", "main", "subagent"]


def test_a_stored_run_that_was_steered_opens_whole():
    """Never regenerate this file either."""
    path = DATA / "journal/version-1-steering.jsonl"
    events = list(read_journal(path).read(final=True))

    assert encode(events) == path.read_bytes().partition(b"\n")[2]
    assert [prompt.text for prompt in RunState().apply_all(events).activity.prompts] == ["Stop."]


@given(st.integers(VERSION_1.read_bytes().index(b"\n"), VERSION_1.stat().st_size - 2))
def test_a_journal_cut_anywhere_opens_up_to_its_last_whole_event(tmp_path, size):
    cut = tmp_path / "cut.jsonl"
    cut.write_bytes(content := VERSION_1.read_bytes()[:size])

    events = list(open_replay(str(cut)).read(final=True))

    whole = max(0, content.count(b"\n") - 1)
    assert events[:whole] == EVENTS[:whole]
    assert RunState().apply_all(events).outcome == "unknown"


def test_a_newer_format_is_refused_by_name(tmp_path):
    newer = tmp_path / "newer.jsonl"
    newer.write_bytes(VERSION_1.read_bytes().replace(b'"version":1', b'"version":2', 1))

    with pytest.raises(UserError, match="journal format 2"):
        list(open_replay(str(newer)).read(final=True))


def test_past_its_size_limit_a_journal_drops_output_but_no_figure(tmp_path, monkeypatch):
    monkeypatch.setattr("flipwatch.runs.journal.MAX_BYTES_WITH_OUTPUT", 1000)
    writer = JournalWriter(tmp_path / "full.jsonl")

    for event in EVENTS:
        writer.write([event])

    kept, whole = RunState().apply_all(read_journal(writer.path).read()), RunState().apply_all(EVENTS)
    assert b"output is left out from here on" in writer.path.read_bytes()
    assert writer.path.stat().st_size < VERSION_1.stat().st_size
    assert (kept.spend.usage, report(kept)["files"]) == (whole.spend.usage, report(whole)["files"])


def test_a_shared_journal_holds_no_content_and_reports_the_same_after_a_move(bench, tmp_path, monkeypatch):
    monkeypatch.setenv("AN_API_KEY", "SECRET environment")
    shared = tmp_path / "shared.jsonl"

    live = bench.run("--journal", shared, "--", bench.agent(SECRETIVE, "claude"), "-p", "SECRET prompt")

    assert "SECRET environment" not in bench.stored.journal.read_text()
    assert "SECRET content" in bench.stored.journal.read_text()
    shutil.rmtree(bench.stored.folder)
    shutil.rmtree(bench.project / ".git")
    assert json.loads(bench.flipwatch("report", shared, "--format", "json").stdout) == live
    assert live["files"][0]["state"] == "oscillating"
    for text in (shared.read_text(), bench.report_file.read_text()):
        assert "SECRET" not in text
