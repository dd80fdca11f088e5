import json
import shlex
import shutil

import pytest

from flipwatch.agents.formats import recognise_file
from flipwatch.agents.gemini_cli.launcher import GeminiCli
from flipwatch.model.events import ModelCall, Output, Prompt, ToolCall, ToolResult, Totals
from flipwatch.model.usage import Usage
from support.agent_trials import (
    DATA,
    command,
    edit_counts,
    events_in,
    fold_with_each_field_spoilt,
    process_with,
    state_of,
    write_rows,
)

GEMINI = GeminiCli()
[MAIN] = (DATA / "gemini-cli/home").rglob("session-*")
MAIN_ID = "be2a00e1-d43d-44ea-9b6e-5d883f80ad13"
STDOUT = DATA / "gemini-cli/stdout.jsonl"
EVERY_CALL = Usage(52_626, 138_054, 0, 3730)
HEADER = {"sessionId": "abc", "projectHash": "0", "startTime": "2026-09-20T09:00:00Z"}


def reply(id, **fields):
    return {
        "id": id,
        "type": "gemini",
        "tokens": {"input": 10, "cached": 4, "output": 1, "thoughts": 2},
    } | fields


@pytest.fixture
def stored(home):
    shutil.copytree(DATA / "gemini-cli/home", home / ".gemini")
    return next(home.rglob("session-*"))


def test_rewritten_messages_count_once_and_a_subagent_stays_out_of_the_context():
    state = state_of(MAIN)

    assert (state.spend.call_count, state.spend.usage) == (8, Usage(50_818, 138_054, 0, 3670))
    assert (len(state.context.points), state.cwd, list(state.sessions)) == (6, "/home/dev/project", [MAIN_ID])
    assert edit_counts(state) == {"src/api.py": 2, "src/models.py": 1, "src/extra.py": 1, "src/util.py": 1}


@pytest.mark.parametrize("path", [MAIN, STDOUT])
def test_the_transcript_has_each_text_and_tool_once(path):
    calls = events_in(path, ToolCall)
    failed = [result.id for result in events_in(path, ToolResult) if result.failure]

    assert [prompt.text for prompt in events_in(path, Prompt)] == ["Add two features and delegate a third."]
    assert [output.text for output in events_in(path, Output)].count("Adding feature 1.") == 1
    assert sorted(call.id for call in calls) == sorted(result.id for result in events_in(path, ToolResult))
    assert [(call.kind, call.target) for call in calls if call.id in failed] == [("edit", "src/api.py")]


def test_the_sums_on_stdout_add_the_routing_calls_that_the_log_lacks():
    assert state_of(STDOUT).spend.usage == EVERY_CALL
    assert state_of(MAIN).apply_all(events_in(STDOUT, Totals)).spend.usage == EVERY_CALL


def test_each_launch_on_stdout_has_a_sum_of_its_own(tmp_path):
    path = tmp_path / "twice.jsonl"
    path.write_text(STDOUT.read_text() + STDOUT.read_text().replace("T10:", "T11:"))

    assert state_of(path).spend.usage == EVERY_CALL + EVERY_CALL


def test_a_summary_is_no_prompt_and_its_unlogged_calls_make_the_total_a_lower_bound():
    path = DATA / "gemini-cli/compaction.jsonl"

    assert [p.text for p in events_in(path, Prompt)] == [
        "Add the fifteen features.",
        "Is anything left to do?",
    ]
    assert (len(state_of(path).compactions), state_of(path).spend.accuracy) == (1, "lower-bound")


def test_discarded_and_restated_messages_stay_spent_once(tmp_path):
    rows = [HEADER, reply("a"), {"$rewindTo": "a"}, {"$set": {"messages": [reply("a")]}}, reply("b")]

    assert state_of(write_rows(tmp_path / "log.jsonl", rows)).spend.usage == Usage(12, 8, 0, 6)


def test_a_command_that_exits_with_an_error_has_failed(tmp_path):
    output = "<untrusted_context>\nOutput: no\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>"
    result = [{"functionResponse": {"response": {"output": output}}}]
    call = {"id": "c", "name": "run_shell_command", "status": "success", "result": result}

    [found] = events_in(
        write_rows(tmp_path / "log.jsonl", [HEADER, reply("a", toolCalls=[call])]), ToolResult
    )

    assert (found.text, bool(found.failure)) == ("no\nExit Code: 2\n", True)


def test_an_older_session_is_one_document_that_is_followed_through_its_rewrites(tmp_path):
    path = tmp_path / "session.json"
    path.write_text(json.dumps(HEADER | {"messages": [reply("a")]}, indent=2))
    log = recognise_file(path).open()
    assert [event.id for event in log.read() if isinstance(event, ModelCall)] == ["a"]

    longer = json.dumps(HEADER | {"messages": [reply("a"), reply("b")]}, indent=2)
    path.write_text(longer[:-20])
    assert list(log.read()) == []

    path.write_text(longer)
    assert [event.id for event in log.read()] == ["b"]


def test_spoilt_rows_are_counted_and_never_raise():
    assert fold_with_each_field_spoilt(GEMINI.format.log_decoder(MAIN), MAIN).damaged_lines
    assert fold_with_each_field_spoilt(GEMINI.format.stream_decoder(), STDOUT).damaged_lines


def test_the_stub_that_a_resume_leaves_is_not_the_session(home, stored):
    for name in (stored.name.replace("T10-12", "T10-13"), stored.name.replace("T10-12", "T10-12-1")):
        write_rows(stored.with_name(name), [HEADER | {"sessionId": MAIN_ID}])

    assert [session.path for session in GEMINI.format.sessions({"HOME": str(home)})] == [stored]
    assert GEMINI.format.find(MAIN_ID, {"GEMINI_CLI_HOME": str(home)}).path == stored
    assert GEMINI.format.find(MAIN_ID[:-1] + "0", {"HOME": str(home)}) is None


@pytest.mark.parametrize(("mode", "is_tied"), [("-p", True), ("-i", False)])
def test_only_a_headless_process_is_tied_to_the_session_that_it_names(stored, mode, is_tied):
    with process_with("--session-id", MAIN_ID, mode, "task") as process:
        assert (GEMINI.session_of(process) is not None) == is_tied


def test_a_new_session_is_pinned_and_a_resumed_one_is_left_alone(tmp_path):
    launch = GEMINI.prepare(command("gemini -p task"), tmp_path)

    assert launch.command.argv == ["gemini", "-p", "task", "--session-id", launch.session_id]
    assert GEMINI.prepare(command(f"gemini -r {MAIN_ID}"), tmp_path).session_id == MAIN_ID
    assert GEMINI.prepare(command("gemini -r latest"), tmp_path).session_id == ""


@pytest.mark.parametrize(
    ("given", "successor"),
    [("-y -r 5 -p old", "-y -p new"), ("-y --resume", "-y -i new"), ("-y fix the bug", "new -y")],
)
def test_a_successor_keeps_its_mode_and_a_follow_up_is_headless(given, successor):
    original = command(f"gemini {given}")

    assert shlex.join(GEMINI.fresh(original).with_prompt("new").argv) == f"gemini {successor}"
    assert (
        shlex.join(GEMINI.unattended_resume(original, "abc", "sum").argv) == "gemini -y --resume abc -p sum"
    )


@pytest.mark.parametrize("indent", [None, 2])
def test_older_chats_with_sorted_keys_are_one_session_with_its_subagent(home, indent):
    (chats := home / ".gemini/tmp/project/chats").mkdir(parents=True)
    for chat in (DATA / "gemini-cli/json-subagent/chats").iterdir():
        (chats / chat.name).write_text(
            json.dumps(json.loads(chat.read_text()), sort_keys=True, indent=indent)
        )

    (session,) = GEMINI.format.sessions({"HOME": str(home)})

    state = state_of(session.path)
    assert (state.spend.call_count, state.context.last, len(state.sessions)) == (6, 24_000, 1)


@pytest.mark.parametrize(
    ("started", "kind"), [("2026-01-01T09:05", "subagent"), ("2026-01-01T09:30", "main")]
)
def test_a_chat_of_no_kind_is_a_subagents_if_it_starts_while_the_first_is_at_work(tmp_path, started, kind):
    header = {"sessionId": "12345678-9", "projectHash": "p", "lastUpdated": "2026-01-01T09:10"}
    for name, start in (("a", "2026-01-01T09:00"), ("b", started)):
        chat = header | {"startTime": start, "messages": [reply(name)]}
        (tmp_path / f"session-{name}-12345678.json").write_text(json.dumps(chat, indent=2))

    calls = events_in(tmp_path / "session-a-12345678.json", ModelCall)

    assert {call.id: call.kind for call in calls} == {"a": "main", "b": kind}
