import json
import shutil

import pytest

from flipwatch.model.errors import UserError
from flipwatch.model.usage import Usage
from flipwatch.runs import catalog
from flipwatch.runs.feed import resolve
from support.agent_trials import DATA, priced_state_of, write_rows

REWOUND = "01a0be0b-3280-7c3c-8223-2c6b688188c7"
STORES = {
    "codex/home": ".codex",
    "gemini-cli/home": ".gemini",
    "gemini-cli/json-subagent": ".gemini/tmp/older",
    "claude-code/subagent-files": ".claude/projects/project",
    "dsh/fork": ".dsh/sessions/project",
    "pi/subagents": ".pi/agent/sessions/project",
}


@pytest.mark.parametrize("store", STORES)
def test_every_id_that_is_printed_opens(home, store):
    shutil.copytree(DATA / store, home / STORES[store])
    (entry,) = catalog.entries()

    for name in (entry.id, entry.short_id, entry.id[:13], entry.id[:4]):
        assert resolve(name) == entry.source
    shares = priced_state_of(entry.id).spend.shares(lambda call: call.subagent)
    assert len(shares) > 1
    for label in filter(None, shares):
        assert priced_state_of(label).spend.usage == shares[label].usage


def test_an_id_that_fits_two_sessions_names_both(home):
    for name in ("abc-1", "abc-2", "abc-22"):
        write_rows(home / f".claude/projects/project/{name}.jsonl", [])

    assert resolve("abc-2").id == "abc-2"
    with pytest.raises(UserError, match="could be any of abc-1, abc-2, abc-22"):
        resolve("abc")


@pytest.mark.parametrize("archived", [0, 1, 2])
def test_a_rewound_thread_is_one_session_wherever_its_files_are(home, archived):
    files = sorted(shutil.copytree(DATA / "codex/rewound", home / ".codex").rglob("*.jsonl"))
    (archive := home / ".codex/archived_sessions").mkdir()
    files[:archived] = [file.rename(archive / file.name) for file in files[:archived]]

    assert [entry.id for entry in catalog.entries()] == [REWOUND]
    for source in (REWOUND, *files):
        spend = priced_state_of(source).spend
        assert (spend.call_count, spend.usage) == (5, Usage(28_000, 92_000, 0, 2200))


def test_a_sessions_id_reaches_the_run_that_holds_it(bench):
    run = bench.start("--", bench.agent("call_for_ever()"))
    bench.await_note("calls", 2)
    (session,) = json.loads(bench.flipwatch("report", "last", "--format", "json").stdout)["sessions"]

    bench.flipwatch("kill", session["id"])

    assert bench.finish(run, 13)["run"] == resolve(session["id"]).id


def test_a_session_that_no_run_holds_cannot_be_commanded(bench):
    shutil.copytree(DATA / "codex/rewound", bench.home / ".codex")

    assert "no run supervises" in bench.flipwatch("pause", REWOUND[-8:], status=2).stderr


def test_a_store_that_is_not_read_is_named(bench):
    write_rows(bench.home / ".local/share/opencode/storage/session/project/ses_old.json", [{"id": "ses_old"}])

    for done in (bench.flipwatch("ls", "--json"), bench.flipwatch("report", "ses_old", status=2)):
        assert "JSON store from before 1.2: 1 session" in done.stderr


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_long_list_is_summarised_in_order(home, monkeypatch):
    monkeypatch.setattr(catalog, "can_read_ahead", lambda: True)
    for number in range(50):
        row = {"type": "assistant", "message": {"usage": {"input_tokens": number + 1}}}
        write_rows(home / f".claude/projects/project/{number}.jsonl", [row])
    found = catalog.entries()

    assert list(catalog.summaries(found, {})) == [catalog.summarise(entry, {}) for entry in found]
