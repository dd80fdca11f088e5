import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from flipwatch.agents.formats import recognise_file
from flipwatch.agents.opencode.database import snapshot
from flipwatch.agents.opencode.launcher import OpenCode
from flipwatch.analysis.state import RunState
from flipwatch.model.errors import UserError
from flipwatch.model.events import Edit, ModelCall, Output, Prompt, SessionStarted, ToolCall, ToolResult
from flipwatch.model.usage import Usage
from support.agent_trials import (
    DATA,
    ODD_VALUES,
    command,
    edit_counts,
    events_in,
    fold_with_each_field_spoilt,
    process_with,
    state_of,
)

OPENCODE = OpenCode()
PARENT, FORK = "ses_d2a16c0dcffev5d8Avx16wc1Q6", "ses_d2a16a5b2ffe27SSPrxeU1tOlr"
LATER = 1_800_000_000_000
SCHEMA = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, time_created, time_updated);
    CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_created, time_updated, data);
    CREATE TABLE credential (secret); CREATE TABLE account (secret);
"""


class Store:
    """Writes as OpenCode does: a captured session, its subagent and its fork, and then a test's own rows."""

    def __init__(self, path):
        path.parent.mkdir(parents=True)
        self.path, self.database = path, sqlite3.connect(path, isolation_level=None)
        self.database.executescript(SCHEMA)
        for line in (DATA / "opencode/fork-tables.jsonl").read_text().splitlines():
            self.put(**json.loads(line))

    def put(self, table, **row):
        row |= {"data": json.dumps(row["data"])} if "data" in row else {}
        update = "DO UPDATE SET data = excluded.data" if "data" in row else "DO NOTHING"
        insert = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        self.database.execute(f"{insert} ON CONFLICT {update}", list(row.values()))

    def part(self, id, data, **message):
        times = {"session_id": FORK, "time_created": LATER, "time_updated": LATER}
        self.put("message", id=f"of-{id}", data={"role": "assistant", **message}, **times)
        self.put("part", id=id, message_id=f"of-{id}", data=data, **times)


@pytest.fixture
def store(home):
    store = Store(home / ".local/share/opencode/opencode.db")
    with closing(store.database):
        yield store


@pytest.fixture
def news(store):
    log = recognise_file(store.path).open()
    list(log.read())
    return lambda kind=object: [event for event in log.read() if isinstance(event, kind)]


def tool(name, status, given, **state):
    return {"type": "tool", "tool": name, "state": {"status": status, "input": given, **state}}


def finish(**tokens):
    return {"type": "step-finish", "reason": "stop", "tokens": tokens}


def test_a_session_holds_its_subagent(store):
    path = Path(f"{store.path}#{PARENT}")
    state, events = state_of(path), events_in(path)
    assert (state.spend.call_count, state.spend.usage) == (9, Usage(43172, 141312, 0, 613))
    assert (state.context.peak, state.phase, state.damaged_lines) == (21219, "waiting", 0)
    assert edit_counts(state) == {"limiter.py": 1, "app.py": 1, "test_app.py": 1}
    assert state.spend.shares(lambda call: call.subagent)["subagent gPT279d"].calls == 5
    assert [event.text for event in events_in(path, Prompt)] == ["Add rate limits to the handlers."]
    assert events[0] == SessionStarted(1798885162.787, PARENT, "opencode", "/home/dev/project")
    assert [event.at for event in events] == sorted(event.at for event in events)


def test_a_database_stands_for_its_newest_session_and_a_fork_leaves_out_its_copies(store):
    state = state_of(store.path)
    assert (state.session, state.spend.usage, edit_counts(state)) == (FORK, Usage(474, 21184, 0, 45), {})


def test_stdout_is_a_lower_bound_once_it_delegates():
    state = state_of(DATA / "opencode/stdout.jsonl")
    assert (state.spend.usage, state.spend.accuracy) == (Usage(21352, 60224, 0, 257), "lower-bound")
    assert edit_counts(state) == {"limiter.py": 1}


def test_a_tool_shows_while_it_runs_and_each_event_comes_once(store, news):
    store.part("t", tool("bash", "pending", {}))
    assert news() == []
    store.part("t", tool("bash", "running", {"command": "pytest"}))
    assert [(type(call), call.kind, call.target) for call in news()] == [(ToolCall, "shell", "pytest")]
    assert news() == []
    store.part("t", tool("bash", "completed", {"command": "pytest"}, output="1 failed", metadata={"exit": 1}))
    assert [(end.id, end.text, bool(end.failure)) for end in news()] == [("t", "1 failed", True)]
    assert news() == []


@pytest.mark.parametrize(
    ("stored", "typed"), [('"Say \\"hi\\""\npiped', 'Say "hi"\npiped'), ('"a" or "b"', '"a" or "b"')]
)
def test_a_prompt_loses_only_the_quotes_that_opencode_added(store, news, stored, typed):
    store.part("p", {"type": "text", "text": stored}, role="user")
    store.part("q", {"type": "text", "text": "injected", "synthetic": True}, role="user")
    assert [prompt.text for prompt in news(Prompt)] == [typed]


def test_a_reply_shows_once_it_is_whole(store, news):
    store.part("r", {"type": "text", "text": "Do", "time": {"start": LATER}})
    assert news() == []
    store.part("r", {"type": "text", "text": "Done.", "time": {"start": LATER, "end": LATER}})
    assert [output.text for output in news()] == ["Done."]


def test_the_next_step_closes_a_tool_that_was_killed(store, news):
    store.part("t", tool("bash", "running", {}))
    assert len(news(ToolCall)) == 1
    store.part("s", {"type": "step-start"})
    assert [end.id for end in news(ToolResult)] == ["t"]
    assert news() == []


def test_parts_written_after_an_undo_are_not_missed(store, news):
    store.database.execute("DELETE FROM part WHERE rowid > (SELECT max(rowid) - 3 FROM part)")
    store.part("f", finish(input=7))
    assert [call.id for call in news(ModelCall)] == ["f"]


def test_a_failed_turn_is_told_once(store, news):
    store.part("s", {"type": "step-start"}, error={"name": "APIError", "data": {"message": "Overloaded"}})
    state = RunState().apply_all(events := news())
    assert [event.text for event in events if isinstance(event, Output)] == ["Overloaded"]
    assert (state.phase, news()) == ("waiting", [])


def test_a_compaction_is_spend_but_not_context(store):
    store.part("c", finish(input=90000), summary=True)
    state = state_of(store.path)
    assert (state.spend.usage.input, state.context.peak, len(state.compactions)) == (90474, 21658, 1)


@pytest.mark.parametrize(("total", "output"), [(35, 25), (None, 25), (30, 20)])
def test_reasoning_is_added_unless_the_total_shows_it_is_in_the_output(store, news, total, output):
    store.part("f", finish(total=total, input=10, output=20, reasoning=5))
    assert news(ModelCall)[0].usage.output == output


def test_each_way_to_edit(store, news):
    files = [
        {"filePath": "/b", "type": "add", "patch": "@@ -0,0 +1 @@\n+b\n"},
        {"filePath": "/c", "type": "move", "movePath": "/d"},
    ]
    store.part(
        "1", tool("write", "completed", {"filePath": "/a", "content": "a"}, metadata={"exists": False})
    )
    store.part("2", tool("apply_patch", "completed", {}, metadata={"files": files}))
    store.part("3", tool("edit", "error", {"filePath": "/a"}, error="not found"))
    store.part("4", tool("edit", "completed", {"filePath": "/a", "oldString": "a", "newString": "z"}))
    edits = [(edit.path, edit.kind, edit.added) for edit in news(Edit)]
    assert edits == [("/a", "create", 1), ("/b", "create", 1), ("/d", "rename", 0), ("/a", "modify", 1)]


def test_a_database_at_rest_is_neither_opened_again_nor_littered(store, monkeypatch):
    store.database.close()
    os.utime(store.path, (1, 1))
    log = recognise_file(store.path).open()
    assert list(log.read())
    assert list(store.path.parent.iterdir()) == [store.path]
    monkeypatch.delattr(sqlite3, "connect")
    assert (list(log.read()), log.progress) == ([], 1)


@pytest.mark.parametrize("sql", ["SELECT * FROM credential", "SELECT * FROM account", "DELETE FROM part"])
def test_only_conversations_can_be_read_and_nothing_written(store, sql):
    with pytest.raises(UserError, match=r"prohibited|not authorized"), snapshot(store.path) as database:
        database.execute(sql)


def test_bad_paths_are_named(store, tmp_path):
    with pytest.raises(UserError, match="holds no session 'nope'"):
        recognise_file(Path(f"{store.path}#nope")).open()
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE things (name)")
    with pytest.raises(UserError, match="an SQLite database without the session tables"):
        recognise_file(tmp_path / "other.db").open()


def test_spoilt_rows_are_damage_at_worst(store):
    for number, value in enumerate(ODD_VALUES):
        store.part(f"a{number}", value)
        store.part(f"b{number}", finish(input=value), modelID=value, error=value)
        store.part(f"c{number}", tool("edit", "completed", value, metadata=value))
    store.part("surrogate", {"type": "text", "text": "a\ud800"})
    store.database.execute("UPDATE part SET data = NULL, time_created = 'x' WHERE id = 'a0'")
    state = state_of(store.path)
    assert state.spend.usage.input == 474
    assert "a\ufffd" in [output.text for output in events_in(store.path, Output)]
    assert state.damaged_lines > len(ODD_VALUES)
    assert fold_with_each_field_spoilt(
        OPENCODE.format.stream_decoder(), DATA / "opencode/stdout.jsonl"
    ).spend.calls


def test_main_sessions_are_listed_and_found(store, home, tmp_path):
    assert {session.id for session in OPENCODE.format.sessions({"HOME": str(home)})} == {PARENT, FORK}
    assert OPENCODE.format.find(FORK, {"XDG_DATA_HOME": str(home / ".local/share")}).path == store.path
    assert OPENCODE.format.find(FORK, {"OPENCODE_DB": str(tmp_path / "none.db")}) is None


@pytest.mark.parametrize(
    ("arguments", "tied", "is_host"),
    [
        (f"run -s {PARENT} serve", PARENT, False),
        (f"run -s {PARENT} --fork go", None, False),
        (f"-s {PARENT}", None, False),
        ("--port 1 serve", None, True),
    ],
)
def test_processes(store, arguments, tied, is_host):
    with process_with("/bin/opencode", *arguments.split()) as process:
        session = OPENCODE.session_of(process)
        assert (session and session.id, OPENCODE.serves_others(process)) == (tied, is_host)


def test_the_prompt_goes_where_each_mode_takes_it():
    def successor(text):
        return " ".join(OPENCODE.fresh(command(text)).with_prompt("NEW").argv[1:])

    assert successor("opencode run -c --fork --auto run the tests") == "run --auto NEW"
    assert successor("opencode run -f a b") == "run NEW -f a b"
    assert successor("opencode src -s old") == "src --prompt NEW"


def test_commands(tmp_path):
    given = command("opencode src --mini -m openrouter/z-ai/glm-5 --prompt go")
    resumed = " ".join(OPENCODE.unattended_resume(given, "s", "SUM").argv)
    assert resumed == "opencode run -m openrouter/z-ai/glm-5 --dir src SUM --session s"
    assert OPENCODE.model_in(given) == "z-ai/glm-5"
    assert OPENCODE.prepare(command("opencode run -s old go"), tmp_path).session_id == "old"
    with pytest.raises(UserError, match="no limit could stop it"):
        OPENCODE.prepare(command("opencode run --attach URL go"), tmp_path)
