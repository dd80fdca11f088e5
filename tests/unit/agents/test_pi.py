import json
import os
import shutil

import psutil
import pytest

from flipwatch.agents.pi.launcher import Pi
from flipwatch.model.errors import UserError
from flipwatch.model.events import Edit, ModelCall, PhaseChanged, Prompt, ToolCall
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

PI = Pi()
LOG, STDOUT = DATA / "pi/interrupted.jsonl", DATA / "pi/interrupted-stdout.jsonl"


def time(second):
    return f"2027-01-02T10:00:{second:02}.000Z"


def header(second=0, **fields):
    return {"type": "session", "version": 3, "id": "s", "timestamp": time(second), "cwd": "/p"} | fields


def entry(second, type="message", **fields):
    return {"type": type, "id": f"e{second}", "timestamp": time(second), **fields}


def reply(second, fresh, *calls, stop="stop"):
    blocks = [{"type": "toolCall", "id": "call", "name": name, "arguments": given} for name, given in calls]
    message = {"role": "assistant", "model": "m", "content": blocks, "usage": {"input": fresh}}
    return entry(second, message=message | {"stopReason": stop})


def result(second, **fields):
    return entry(second, message={"role": "toolResult", "toolCallId": "call", **fields})


EDIT = ("edit", {"path": "a.py", "oldText": "x", "newText": "y"})


@pytest.mark.parametrize("path", [LOG, STDOUT], ids=["log", "stdout"])
def test_each_call_counts_once_and_an_aborted_one_not_at_all(path):
    state = state_of(path)
    assert (state.agent, state.cwd, state.damaged_lines) == ("pi", "/home/dev/project", 0)
    assert (state.spend.call_count, state.spend.usage) == (3, Usage(20663, 39616, 0, 181))
    assert (state.context.last, edit_counts(state)) == (20641, {"limiter.py": 1})
    assert [call.kind for call in events_in(path, ToolCall)] == ["read", "edit", "shell"]


def test_the_log_and_stdout_give_the_same_ids():
    ids = [[event.id for event in events_in(path, ModelCall | Edit)] for path in (LOG, STDOUT)]
    assert ids[0] == ids[1]


@pytest.mark.parametrize("path", [LOG, STDOUT], ids=["log", "stdout"])
def test_spoilt_fields_are_damage_at_worst(path, tmp_path):
    rows = tmp_path / "rows"  # without the header, where a spoilt version is an error of its own
    rows.write_text(path.read_text().partition("\n")[2])
    assert fold_with_each_field_spoilt(PI.format.stream_decoder(), rows).spend.usage.input >= 20663


def test_work_beside_the_conversation_is_spend_but_not_context(tmp_path):
    warming = entry(4, "usage", model="other", usage={"cacheWrite": 50, "cacheWrite1h": 20})
    rows = [
        *(header(), reply(1, 10, ("subagent", {})), result(2, usage={"input": 200})),
        *(
            entry(3, "compaction", usage={"input": 3000}),
            warming,
            {"type": "entry_appended", "entry": warming},
        ),
        entry(5, "branch_summary", usage={"input": 40000}),
        {"type": "compaction_end", "result": {"tokensBefore": 7, "usage": {"input": 500000}}},
        {"type": "compaction_end", "aborted": True},
    ]
    state = state_of(write_rows(tmp_path / "log", rows))
    assert state.spend.usage == Usage(543210, 0, 50, 0, cache_write_1h=20)
    assert (state.context.peak, len(state.compactions)) == (10, 2)
    assert set(state.spend.shares(lambda call: call.model)) == {"m", "other"}


@pytest.mark.parametrize("field", ["parentSession", "branchedFrom"])
def test_a_fork_leaves_out_what_it_copied_but_shows_the_edits_of_a_lost_parent(tmp_path, field):
    rows = [header(5, **{field: "C:\\old\\parent.jsonl"}), reply(1, 10, EDIT), result(2), reply(6, 20)]
    fork = write_rows(tmp_path / "fork.jsonl", rows)
    assert (state_of(fork).spend.usage.input, edit_counts(state_of(fork))) == (20, {"a.py": 1})
    (tmp_path / "parent.jsonl").touch()
    assert (state_of(fork).spend.usage.input, edit_counts(state_of(fork))) == (20, {})


def test_only_edits_that_ran_count_even_if_their_calls_share_an_id(tmp_path):
    nested = [
        {"id": "n", "name": "write", "arguments": {"path": "b.py"}, "status": s} for s in ("ok", "error")
    ]
    rows = [
        *(header(), reply(1, 1, EDIT), result(2), reply(3, 1, EDIT), result(4)),
        *(reply(5, 1, EDIT), result(6, isError=True), reply(7, 1, EDIT, stop="aborted")),
        *(reply(8, 1, ("codemode", {})), result(9, nestedCalls={"calls": nested})),
    ]
    assert edit_counts(state_of(write_rows(tmp_path / "log", rows))) == {"a.py": 2, "b.py": 1}


def test_a_resume_after_a_kill_closes_the_tool_and_ends_waiting(tmp_path):
    typed = entry(2, message={"role": "user", "content": '<file name="a">text</file>\nGo on.'})
    path = write_rows(tmp_path / "log", [header(), reply(1, 1, ("bash", {})), typed, reply(3, 2)])
    assert not state_of(path).activity.running
    assert [event.text for event in events_in(path, Prompt)] == ["Go on."]
    assert [event.phase for event in events_in(path, PhaseChanged)] == ["running", "waiting"]


def test_an_unknown_format_is_named(tmp_path):
    with pytest.raises(UserError, match="session format 4; flipwatch reads formats 1 to 3"):
        events_in(write_rows(tmp_path / "log", [header(version=4)]))


def test_sessions_are_found_wherever_pi_was_told_to_keep_them(home, tmp_path):
    pi, environment = Pi(), {"HOME": str(home)}
    usual = write_rows(home / ".pi/agent/sessions/--p--/2027_my_run.jsonl", [])
    write_rows(home / "set/2027_b.jsonl", [])
    write_rows(tmp_path / "2027_c.jsonl", [])
    (home / ".pi/agent/settings.json").write_text(json.dumps({"sessionDir": "~/set"}))
    moved = pi.prepare(command(f"pi --session-dir {tmp_path} -p go"), tmp_path).log_places
    assert {session.id for session in pi.format.sessions(environment)} == {"my_run", "b"}
    assert {session.id for session in pi.format.sessions(environment | moved)} == {"my_run", "c"}
    assert (pi.format.find("my_run", environment).path, pi.format.find("run", environment)) == (usual, None)


def test_a_process_is_tied_only_by_what_it_tells_its_tools():
    with process_with(env=os.environ | {"PI_SESSION_FILE": "/logs/2027_s.jsonl"}) as tool:
        assert PI.session_of(psutil.Process()).id == "s"
        assert PI.session_of(tool) is None


def test_a_new_session_gets_a_known_id(tmp_path):
    for text in ("pi -p go", "pi --fork old -p -- -go"):
        launch = PI.prepare(command(text), tmp_path)
        assert launch.session_id == command(" ".join(launch.command.argv)).value_of("--session-id")
    for text in ("pi -c -p go", "pi --session ab12", "pi list", "pi --no-session --mode json go"):
        assert PI.prepare(command(text), tmp_path).command == command(text)
    assert PI.why_no_log(command("pi --no-session -p go"), {}) == "--no-session"


def test_commands():
    given = command("pi --model anthropic/claude-opus-4-5:high -c @spec.md first second")
    start = ["pi", "--model", "anthropic/claude-opus-4-5:high"]
    assert PI.fresh(given).with_prompt("go on").argv == [*start, "@spec.md", "go on"]
    assert PI.unattended_resume(given, "s", "sum up").argv == [*start, "--session", "s", "-p", "sum up"]
    assert (PI.model_in(given), PI.model_in(command("pi --model sonnet"))) == ("claude-opus-4-5", None)


@pytest.mark.parametrize("lost", ["", "run-0", "*"])
def test_each_subagent_counts_once_from_its_log_or_else_from_its_sums(tmp_path, lost):
    (log,) = shutil.copytree(DATA / "pi/subagents", tmp_path / "moved").glob("*.jsonl")
    for child in log.parent.glob(f"*/*/{lost}/session.jsonl") if lost else ():
        child.unlink()

    state = state_of(log)

    assert (state.spend.usage, state.context.peak) == (Usage(37, 164_000, 77_000, 2800), 9504)
    assert len(state.activity.prompts) == len(state.sessions) == 1


def test_its_own_cost_prices_an_unlisted_model(tmp_path):
    usage = {"input": 100, "cost": {"total": 0.25}}
    message = {"role": "assistant", "provider": "mine", "model": "unlisted", "usage": usage}
    log = write_rows(
        tmp_path / "log.jsonl", [{"type": "message", "timestamp": "2026-01-01", "message": message}]
    )

    assert state_of(log).spend.dollars == 0.25
