import json
import shutil

import pytest

from flipwatch.agents.dsh.folders import folder_name
from flipwatch.agents.dsh.launcher import DeepSeekHarness
from flipwatch.agents.formats import recognise_file
from flipwatch.model.errors import UserError
from flipwatch.model.events import Edit, ModelCall, PhaseChanged, Prompt, SessionStarted, ToolCall, ToolResult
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

DSH = DeepSeekHarness()
PARENT, CHILD = "session-32a0fbe8-98b0-44aa-aee5-3240e34ba81e", "a0bc6130-3ed8-4d22-af4f-5397f34e77df"
START = 1_800_000_000_000


def tokens(fresh):
    return {"inputTokens": fresh, "outputTokens": 1}


def reply(fresh, step=1):
    message = {"content": [], "source": {"kind": "model", "model": "flash"}}
    return "assistant/message", {"turn": 1, "step": step, "message": message, "usage": tokens(fresh)}


def usage_chunk(fresh, step=1):
    return "assistant/chunk", {"turn": 1, "step": step, "chunk": {"type": "usage", "usage": tokens(fresh)}}


def tool(id, name, arguments, text="", meta=None, **flags):
    message = {"source": {"callId": id}, "content": [{"type": "text", "text": text}], **flags}
    return [
        ("tool/call", {"callId": id, "name": name, "arguments": json.dumps(arguments)}),
        ("tool/result", {"message": message, "meta": meta}),
    ]


def log(folder, events, version=4, **header):
    head = {"type": "session", "version": version, "id": folder.name, "createdAt": START, "cwd": "/p"}
    rows = [
        {"type": kind, "seq": seq, "time": START + seq, "data": data, **(more[0] if more else {})}
        for seq, (kind, data, *more) in enumerate(events)
    ]
    return write_rows(folder / f"session{f'.v{version}' if version else ''}.jsonl", [head | header, *rows])


def fresh_inputs(path):
    return [charge.call.usage.input for charge in state_of(path).spend.calls]


@pytest.fixture
def project(home):
    return shutil.copytree(DATA / "dsh/fork", home / ".dsh/sessions/--home-dev-project--")


def test_a_forked_subagent_counts_once_and_stays_out_of_the_context(project):
    state = state_of(project / PARENT)
    assert (state.spend.call_count, state.spend.usage) == (11, Usage(25792, 215104, 0, 683))
    assert (state.context.peak, state.window, state.spend.accuracy) == (22380, 1_000_000, "exact")
    assert edit_counts(state) == {"limiter.py": 1, "app.py": 1, "test_app.py": 1}
    assert state.spend.shares(lambda call: call.subagent)["subagent a0bc6130"].calls == 5


def test_the_session_comes_first_and_only_the_users_words_are_prompts(project):
    assert events_in(project / PARENT)[0] == SessionStarted(1798884881.05, PARENT, "dsh", "/home/dev/project")
    prompts = [prompt.text for prompt in events_in(project / PARENT, Prompt)]
    assert prompts == ["Add rate limits to the handlers.", "Hand the rest to a fork."]


def test_it_is_not_waiting_while_a_subagent_works(project):
    phases = [event.phase for event in events_in(project / PARENT, PhaseChanged)]
    assert phases == ["running", "waiting", "running", "running", "waiting"]


@pytest.mark.parametrize(
    ("name", "usage", "accuracy"),
    [
        ("format-0", Usage(20290, 19648, 0, 329), "exact"),
        ("format-3", Usage(20290, 19648, 0, 329), "exact"),
        ("sdk", Usage(20339, 19648, 0, 133), "exact"),
        ("acp", Usage(20405, 19715), "estimated"),
        ("headless-subagent", Usage(22029, 82176, 0, 289), "lower-bound"),
    ],
)
def test_older_formats_and_streams(name, usage, accuracy):
    state = state_of(DATA / f"dsh/{name}.jsonl")
    assert (state.agent, state.spend.usage, state.spend.accuracy) == ("dsh", usage, accuracy)
    assert (edit_counts(state), state.damaged_lines) == ({"limiter.py": 1}, 0)


@pytest.mark.parametrize("name", ["format-0", "format-3"])
def test_spoilt_fields_in_a_log_are_damage_at_worst(name, tmp_path):
    rows = tmp_path / "rows"  # without the header, where a spoilt version is an error of its own
    rows.write_text((DATA / f"dsh/{name}.jsonl").read_text().partition("\n")[2])
    assert fold_with_each_field_spoilt(DSH.format.log_decoder(rows), rows).spend.usage.input >= 20290


@pytest.mark.parametrize("name", ["sdk", "acp", "headless-subagent"])
def test_spoilt_fields_in_a_stream_are_damage_at_worst(name):
    state = fold_with_each_field_spoilt(DSH.format.stream_decoder(), DATA / f"dsh/{name}.jsonl")
    assert state.spend.usage.input >= 20339


def test_failed_attempts_and_compactions_are_spend(tmp_path):
    stream = [{"type": "chunk", "chunk": {"type": "usage", "usage": tokens(10)}}]
    events = [
        ("assistant/attempt", {"turn": 1, "step": 1, "stream": stream}),
        ("llm/retry", {"turn": 1, "step": 1}),
        reply(20),
        ("compaction/summary", {"compactionId": "c", "model": "flash", "usage": tokens(300)}),
        reply(5, step=2),
    ]
    state = state_of(path := log(tmp_path / "s", events))
    assert fresh_inputs(path) == [10, 20, 300, 5]
    assert (state.context.peak, len(state.compactions)) == (20, 1)


@pytest.mark.parametrize("route", [[], [("request/context", {"model": "flash"})]])
def test_a_usage_chunk_counts_only_where_no_message_repeats_it(tmp_path, route):
    retry, end = ("llm/retry", {"turn": 1, "step": 1}), ("step/end", {"turn": 1, "step": 2})
    events = [*route, usage_chunk(10), retry, usage_chunk(20), reply(20), usage_chunk(30, step=2), end]
    path = log(tmp_path / "s", events, version=0)
    assert fresh_inputs(path) == [10, 20, 30]
    assert state_of(path).spend.calls[1].call.model == "flash"


def test_a_resume_keeps_what_came_before_and_a_fork_does_not(tmp_path):
    events = [reply(10), ("session/end-seed", {}), reply(20, step=2)]
    assert fresh_inputs(log(tmp_path / "resumed", events, version=0)) == [10, 20]
    assert fresh_inputs(log(tmp_path / "fork", events, version=0, seedLength=1)) == [20]


def test_a_fork_of_a_fork_starts_at_its_last_marker(tmp_path):
    marker = ("session/end-seed", {"inherited": True})
    events = [reply(10), marker, reply(20, step=2), marker, reply(30, step=3)]
    assert fresh_inputs(log(tmp_path / "s", events, isSeeded=True, createdAt=START + 3)) == [30]


def test_descendants_are_found_as_they_appear_and_other_sessions_are_not(tmp_path):
    followed = recognise_file(log(tmp_path / "main", [reply(1)])).open()
    assert len(list(followed.read())) == 2
    log(tmp_path / "child", [reply(2)], parentSession="main", origin="subagent")
    log(tmp_path / "grandchild", [reply(3)], parentSession="child", origin="subagent")
    log(tmp_path / "users-fork", [reply(4)], parentSession="main")
    log(tmp_path / "stranger", [reply(5)], parentSession="other", origin="subagent")
    calls = [(call.usage.input, call.session, call.kind) for call in followed.read(final=True)]
    assert calls == [(2, "main", "subagent"), (3, "main", "subagent")]


def test_the_highest_format_wins_even_if_it_appears_later(tmp_path):
    old = log(tmp_path / "s", [reply(10)], version=3)
    followed = recognise_file(old).open()
    list(followed.read())
    log(tmp_path / "s", [reply(10), reply(20, step=2)])
    assert [event.usage.input for event in followed.read(True) if isinstance(event, ModelCall)] == [20]
    assert fresh_inputs(old) == fresh_inputs(old.parent) == [10, 20]


def test_an_unknown_format_is_named(tmp_path):
    with pytest.raises(UserError, match="session format 5; flipwatch reads formats 0 to 4"):
        events_in(log(tmp_path / "s", [], version=5))


def test_only_edits_that_succeed_count_and_each_once(tmp_path):
    change = {"file_path": "a.py", "old_string": "x", "new_string": "y"}
    call, result = tool("1", "edit", change)
    inner = {"subCallId": "6", "name": "edit", "arguments": change | {"file_path": "d.py"}}
    events = [
        *(call, result, (*result, {"surfaceOp": {"op": "replace"}})),
        *tool("2", "edit", change, isError=True),
        *tool("3", "write", {"file_path": "b.py", "content": "b"}, meta={"operation": "create", "diffs": []}),
        *tool("4", "str_replace_editor", {"command": "view", "path": "c.py"}),
        *tool("5", "str_replace_editor", {"command": "str_replace", "path": "c.py", "new_str": "z"}),
        *(("tool/ptc-dispatch-start", inner), ("tool/ptc-dispatch", inner | {"isError": False})),
    ]
    edits = [(edit.path, edit.kind, edit.added) for edit in events_in(log(tmp_path / "s", events), Edit)]
    assert edits == [
        ("a.py", "modify", 1),
        ("b.py", "create", 1),
        ("c.py", "modify", 1),
        ("d.py", "modify", 1),
    ]


def test_a_command_fails_by_its_exit_code(tmp_path):
    test = {"command": "pytest", "description": "Test"}
    path = log(tmp_path / "s", tool("1", "bash", test, "ok") + tool("2", "pwsh", test, "no\n[exit code: 1]"))
    assert {(call.kind, call.target) for call in events_in(path, ToolCall)} == {("shell", "pytest")}
    assert [bool(result.failure) for result in events_in(path, ToolResult)] == [False, True]


def step(number, fresh=0):
    status = {"type": "status", "turn": 1, "step": number}
    end = status | {"phase": "step_end"} | ({"usage": tokens(fresh)} if fresh else {})
    return [status | {"phase": "step_start"}, {"type": "text", "text": "Hm."}, end]


@pytest.mark.parametrize(
    ("sizes", "accuracy"),
    [((10, 20), "exact"), ((0, 20), "lower-bound"), ((10, 0), "lower-bound"), ((20, 10), "lower-bound")],
    ids=["whole", "retried", "retried-last", "compacted"],
)
def test_headless_output_admits_the_calls_that_it_missed(tmp_path, sizes, accuracy):
    rows = [{"type": "session", "sessionId": "s"}, *step(1, sizes[0]), *step(2, sizes[1]), {"type": "final"}]
    spend = state_of(write_rows(tmp_path / "out", rows)).spend
    assert (spend.usage.input, spend.accuracy) == (sum(sizes), accuracy)


def test_the_sdks_stream_tells_subagents_apart(tmp_path):
    def event(session, kind, data):
        return {
            "method": "session.event",
            "params": {"sessionId": session, "event": {"type": kind, "data": data}},
        }

    started = {"method": "subagent.started", "params": {"parentSessionId": "a", "childSessionId": "b"}}
    state = state_of(write_rows(tmp_path / "out", [event("a", *reply(10)), started, event("b", *reply(99))]))
    assert (list(state.sessions), state.spend.usage.input, state.context.peak) == (["a"], 109, 10)


def test_main_sessions_are_listed_and_found(project, home):
    odd = "run 1/é~"
    assert folder_name(odd) == "run~00201~002F~00E9~007E"
    path = log(project / folder_name(odd), [], id=odd)
    assert {session.id for session in DSH.format.sessions({"HOME": str(home)})} == {PARENT, odd}
    assert DSH.format.find(odd, {"DSH_HOME": str(home / ".dsh")}).path == path
    assert DSH.format.find(CHILD, {"HOME": str(home)}) is None


def test_a_process_is_tied_to_the_one_main_session_that_it_locks(project):
    locks = [project / name / "session.lock" for name in (PARENT, CHILD, "other")]
    log(project / "other", [])
    with process_with("100", "/bin/dsh", "headless", holding=locks[:2]) as process:
        assert (DSH.session_of(process).id, DSH.serves_others(process)) == (PARENT, False)
    with process_with("--profile", "headless", holding=locks) as process:
        assert (DSH.session_of(process), DSH.serves_others(process)) == (None, True)


@pytest.mark.parametrize("profile", ["web", "desktop", "acp", "sdk", "my-own"])
def test_hosts_serve_others(profile):
    with process_with("--profile", profile) as process:
        assert DSH.serves_others(process)


def test_commands(tmp_path):
    given = command("dsh headless --json --session-id old fix the web tests")
    launch = DSH.prepare(given, tmp_path)
    assert (launch.session_id, launch.command.prompt) == ("old", "fix the web tests")
    assert DSH.fresh(given).with_prompt("go on").argv == ["dsh", "headless", "--json", "go on"]
    resumed = DSH.unattended_resume(command("dsh --profile headless -"), "s", "sum up")
    assert resumed.argv == ["dsh", "--profile", "headless", "sum up", "--session-id", "s"]
    assert DSH.unattended_resume(command("dsh web"), "s", "sum up") is None
