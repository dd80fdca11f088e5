import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from flipwatch.agents.formats import recognise_file
from flipwatch.agents.opencode.launcher import OpenCode
from flipwatch.model.errors import UserError
from flipwatch.model.events import ModelCall, Output, Prompt, ToolCall, ToolResult
from flipwatch.model.usage import Usage
from flipwatch.runs.catalog import entries
from support.agent_trials import DATA, ODD_VALUES, command, edit_counts, events_in, priced_state_of, state_of

PARENT, FORK = "ses_d288a0a6effepZxREx8Db4vTIe", "ses_d2889fe8affeFdeRfAXvsc2OX2"
LATER = 1_800_000_000_000
SCHEMA = """
    PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
    CREATE TABLE session_v2 (id PRIMARY KEY, parent_id, directory, time_created, time_updated);
    CREATE TABLE session_message (id PRIMARY KEY, session_id, type, seq, time_created, time_updated, data);
"""
VERSION_1 = """
    CREATE TABLE session AS SELECT * FROM session_v2;
    CREATE TABLE message AS SELECT id, session_id, time_created, time_updated, '{}' AS data
        FROM session_message WHERE seq = 7;
    CREATE TABLE part AS SELECT id, id AS message_id, session_id, time_created,
        json_set(data, '$.type', 'step-finish') AS data FROM session_message WHERE seq = 7;
"""


class Store:
    """A captured session with its subagent and its fork, and then a test's own messages in the fork."""

    def __init__(self, path):
        path.parent.mkdir(parents=True)
        self.path, self.database = path, sqlite3.connect(path, isolation_level=None)
        self.database.executescript(SCHEMA)
        for line in (DATA / "opencode/version-2-tables.jsonl").read_text().splitlines():
            self.put(**json.loads(line))

    def put(self, table, **row):
        row |= {"data": json.dumps(row["data"])} if "data" in row else {}
        insert = f"REPLACE INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        self.database.execute(insert, list(row.values()))

    def message(self, number, type="assistant", **data):
        times = {"time_created": LATER + number, "time_updated": LATER + number}
        self.put(
            "session_message", id=number, session_id=FORK, type=type, seq=100 + number, data=data, **times
        )


@pytest.fixture
def store(home):
    store = Store(home / ".local/share/opencode/opencode.db")
    with closing(store.database):
        yield store


@pytest.mark.parametrize("was_upgraded", [False, True])
def test_a_session_holds_its_subagent_and_a_fork_leaves_out_its_copies(store, was_upgraded):
    store.database.executescript(VERSION_1 if was_upgraded else "")
    parent = Path(f"{store.path}#{PARENT}")

    state = state_of(parent)

    assert (state.spend.call_count, state.spend.usage) == (5, Usage(40_844, 60_160, 0, 303))
    assert (state.context.peak, state.phase, edit_counts(state)) == (21_187, "waiting", {"limiter.py": 1})
    assert [prompt.text for prompt in events_in(parent, Prompt)] == ["Add limits."]
    assert state_of(store.path).spend.usage == Usage(444, 21_184, 0, 60)
    assert [entry.id for entry in entries()] == [FORK, PARENT]


def test_stdout_gives_the_main_threads_calls_and_edits():
    state = state_of(DATA / "opencode/version-2-stdout.jsonl")

    assert (state.spend.call_count, state.spend.accuracy, edit_counts(state)) == (
        4,
        "lower-bound",
        {"limiter.py": 1},
    )


def test_a_message_that_is_updated_in_place_gives_each_event_once(store):
    log = recognise_file(store.path).open()
    list(log.read())

    def news(content, **fields):
        store.message(1, content=content, **fields)
        return [
            type(event)
            for event in log.read()
            if isinstance(event, Output | ToolCall | ToolResult | ModelCall)
        ]

    text = {"type": "text", "text": "Testing."}
    running, done = (
        {"type": "tool", "name": "shell", "state": {"status": s}} for s in ("running", "completed")
    )
    assert news([text]) == []
    assert news([text, running]) == [Output, ToolCall]
    assert news([text, running]) == []
    assert news([text, done], tokens={"input": 5}, time={"completed": LATER + 9}) == [ToolResult, ModelCall]


@pytest.mark.parametrize(("status", "compactions"), [("completed", 1), ("failed", 0)])
def test_a_compaction_is_paid_for_even_if_it_fails(store, status, compactions):
    error = {"error": {"message": "No summary."}} if status == "failed" else {}
    store.message(1, "compaction", status=status, tokens={"input": 90_000}, **error)

    state = state_of(store.path)

    assert (state.spend.usage.input, state.context.peak, len(state.compactions)) == (
        90_444,
        21_628,
        compactions,
    )


@pytest.mark.parametrize(
    ("provider", "model", "logged", "dollars"),
    [
        ("zai", "unlisted", 0.02, 0.02),
        ("opencode", "deepseek-v4-flash-free", 0, 0),
        ("opencode", "big-pickle", 0, 0),
        ("mine", "unlisted", 0, None),
        ("mine", "unlisted", -1, None),
        ("anthropic", "claude-haiku-4-5", 0, pytest.approx(0.001)),
    ],
)
def test_a_logged_cost_of_zero_is_believed_only_of_its_own_provider(store, provider, model, logged, dollars):
    store.message(1, model={"id": model, "providerID": provider}, tokens={"input": 1000}, cost=logged)

    assert priced_state_of(store.path).spend.calls[-1].dollars == dollars


def test_zero_usage_is_estimated_unless_the_reply_failed(store):
    said = {
        "content": [{"type": "text", "text": "Hello, world!"}],
        "tokens": {},
        "time": {"completed": LATER + 9},
    }
    store.message(1, **said)
    store.message(2, **said, error={"message": "Aborted"})

    spend = state_of(store.path).spend

    assert (spend.call_count, spend.calls[-1].call.usage.output, spend.accuracy) == (2, 4, "estimated")


def test_spoilt_rows_are_counted_and_never_raise(store):
    for number, value in enumerate(ODD_VALUES):
        tool = {
            "type": "tool",
            "name": "edit",
            "state": {"status": "completed", "input": value, "metadata": value},
        }
        store.message(2 * number, tokens=value, model=value, time=value)
        store.message(2 * number + 1, content=[tool], cost=value, tokens={"input": 1})

    assert state_of(store.path).damaged_lines


def test_it_is_kept_out_of_the_shared_service(tmp_path):
    (program := tmp_path / "@opencode/cli/bin/opencode.exe").parent.mkdir(parents=True)
    program.touch(0o755)
    (tmp_path / "opencode").symlink_to(program)

    assert OpenCode().prepare(command(f"{tmp_path}/opencode run task"), tmp_path).command.has("--standalone")
    assert not OpenCode().prepare(command("/none/opencode run task"), tmp_path).command.has("--standalone")
    with pytest.raises(UserError, match="no limit could stop it"):
        OpenCode().prepare(command("opencode run --server http://localhost:1 task"), tmp_path)
