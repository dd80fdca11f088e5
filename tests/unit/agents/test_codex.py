import json
import shlex
import shutil
from datetime import UTC, datetime

import pytest

from flipwatch.agents.codex.launcher import Codex
from flipwatch.agents.formats import recognise_file
from flipwatch.logs.growing_file import zstd
from flipwatch.model.errors import UserError
from flipwatch.model.events import Edit, ModelCall, Output, PhaseChanged, Prompt, ToolCall, ToolResult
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

CODEX = Codex()
MAIN, SUBAGENT = sorted((DATA / "codex/home").rglob("rollout-*"))
MAIN_ID = "01a2d5e2-7332-75d2-bc4e-02d234901d32"
STDOUT = DATA / "codex/stdout.jsonl"
START = 1_790_000_000
PATCH = "*** Begin Patch\n*** Update File: a.py\n@@ def f():\n keep\n-old\n+new\n*** End Patch"
APPLIED = json.dumps(
    {"output": "Success. Updated the following files:\nM a.py", "metadata": {"exit_code": 0}}
)


def uuid7(second):
    digits = f"{(START + second) * 1000:012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-00000000{second:04}"


def row(kind, second=0, **payload):
    return {
        "timestamp": datetime.fromtimestamp(START + second, UTC).isoformat(),
        "type": kind,
        "payload": payload,
    }


def meta(second=0, **fields):
    return row("session_meta", second, id=uuid7(second), cwd="/p", **fields)


def turn(created, second):
    return row("event_msg", second, type="task_started", turn_id=uuid7(created))


def reply(second=0):
    return row("response_item", second, type="message", role="assistant", content=[{"text": "Done."}])


def count(total, last, second=0):
    info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": {"input_tokens": last}}
    return row("event_msg", second, type="token_count", info=info)


def call(name, given, output):
    field = {"input": given} if isinstance(given, str) else {"arguments": json.dumps(given)}
    yield row("response_item", type="function_call", name=name, call_id="c", **field)
    yield row("response_item", type="function_call_output", call_id="c", output=output)


def child_of(parent, second):
    return meta(second, source={"subagent": {"thread_spawn": {"parent_thread_id": uuid7(parent)}}})


@pytest.fixture
def log(tmp_path):
    return lambda *rows: write_rows(tmp_path / "log.jsonl", rows)


@pytest.fixture
def stored(home):
    shutil.copytree(DATA / "codex/home", home / ".codex")
    return sorted(home.rglob("rollout-*"))


def sizes(path):
    return [call.prompt_size for call in events_in(path, ModelCall)]


def test_a_subagent_adds_its_spend_and_edits_but_not_its_context_or_its_copied_history():
    state = state_of(MAIN)

    assert (state.spend.call_count, state.spend.usage) == (9, Usage(52, 199_672, 34_357, 3870))
    assert state.spend.shares(lambda call: call.subagent)["Gibbs 018f5e12"].calls == 2
    assert (state.context.last, state.window, list(state.sessions)) == (30_809, 258_400, [MAIN_ID])
    assert edit_counts(state) == {"src/api.py": 2, "src/models.py": 1, "src/extra.py": 1, "src/util.py": 1}


def test_the_transcript_has_each_text_once_and_ties_edits_to_their_calls():
    calls = {call.id: call for call in events_in(MAIN, ToolCall)}

    assert [p.text for p in events_in(MAIN, Prompt)] == ["Add two features and delegate a third."]
    assert [o.text for o in events_in(MAIN, Output)].count("Adding feature 1.") == 1
    assert [p.phase for p in events_in(MAIN, PhaseChanged)] == ["running", "waiting"]
    assert all(edit.path.endswith(calls[edit.tool].target) for edit in events_in(MAIN, Edit))
    assert [calls[r.id].target for r in events_in(MAIN, ToolResult) if r.failure] == ["src/api.py"]


def test_a_compaction_is_paid_for_once_and_stays_out_of_the_context():
    state = state_of(DATA / "codex/compaction.jsonl")

    assert [charge.call.kind for charge in state.spend.calls] == ["main", "compaction", "main"]
    assert [point.reset for point in state.context.points] == [None, "compaction"]


def test_a_count_is_a_call_only_when_its_total_moves_even_backwards(log):
    counts = count(10, 10), count(10, 10), count(20, 10), count(20, 0), count(7, 7), count(15, 8)

    assert sizes(log(meta(), *counts)) == [10, 10, 7, 8]


def test_a_thread_that_a_newer_version_resumes_counts_each_call_once(log):
    record = row("token_usage_record", response_id="r", usage={"input_tokens": 12})

    assert sizes(log(meta(), count(10, 10), reply(), record, count(22, 12))) == [10, 12]


@pytest.mark.parametrize(
    "opening",
    [
        [meta(9, forked_from_id=uuid7(1)), meta(1), turn(2, 9), reply(9), count(50, 50, 9), turn(9, 9)],
        [meta(9, forked_from_id=uuid7(1)), turn(2, 9), reply(12), count(50, 50, 12), turn(13, 13)],
        [meta(9, forked_from_id=uuid7(1)), reply(9), count(50, 50, 9)],
        [meta(9, forked_from_id=uuid7(1)), turn(9, 9), count(50, 30, 9)],
        [child_of(1, 9), turn(2, 9), reply(9), count(50, 50, 9), turn(9, 9), count(50, 50, 9)],
        [child_of(1, 9), turn(9, 9)],
    ],
    ids=["copied", "copied slowly", "no turn ids", "only a count", "subagent", "subagent without a copy"],
)
def test_what_a_thread_inherited_is_left_out(log, opening):
    assert sizes(log(*opening, reply(20), count(57, 7, 20))) == [7]


def test_subagents_are_found_on_later_days_at_any_depth_and_compressed(tmp_path):
    main = write_rows(tmp_path / "2026/09/21/rollout-a.jsonl", [meta(), count(1, 1)])
    write_rows(tmp_path / "2026/09/21/rollout-other.jsonl", [meta(3), count(1000, 1000)])
    write_rows(tmp_path / "2026/09/22/rollout-b.jsonl", [child_of(0, 1), count(10, 10, 1)])
    nested = write_rows(tmp_path / "2027/01/01/rollout-c.jsonl", [child_of(1, 2), count(100, 100, 2)])
    nested.with_suffix(".jsonl.zst").write_bytes(zstd.compress(nested.read_bytes()))
    nested.unlink()

    assert sizes(main) == [1, 10, 100]


def test_a_subagent_is_found_once_its_first_row_is_whole(tmp_path):
    log = recognise_file(write_rows(tmp_path / "rollout-a.jsonl", [meta()])).open()
    (tmp_path / "rollout-b.jsonl").write_text('{"type":')
    list(log.read())

    write_rows(tmp_path / "rollout-b.jsonl", [child_of(0, 1), count(10, 10, 1)])

    assert [event.session for event in log.read(final=True)] == [uuid7(0)]


@pytest.mark.parametrize(
    ("name", "given", "path"),
    [
        ("apply_patch", PATCH, "/p/a.py"),
        ("apply_patch", {"input": PATCH}, "/p/a.py"),
        ("shell", {"command": ["apply_patch", PATCH], "workdir": "/q"}, "/q/a.py"),
        ("shell", {"command": ["bash", "-lc", f"cd src && apply_patch <<'E'\n{PATCH}\nE"]}, "/p/src/a.py"),
        ("exec_command", {"cmd": f"apply_patch <<'E'\n{PATCH}\nE"}, "/p/a.py"),
    ],
)
def test_an_older_patch_counts_only_if_it_applied(log, name, given, path):
    [edit] = events_in(log(meta(), *call(name, given, APPLIED)), Edit)

    assert (edit.path, edit.changes[0].old, edit.changes[0].new) == (path, "keep\nold\n", "keep\nnew\n")
    assert events_in(log(meta(), *call(name, given, "apply_patch verification failed")), Edit) == []


def test_one_patch_can_add_move_and_delete(log):
    files = "*** Add File: n\n+1\n+2\n*** Update File: a\n*** Move to: b\n-x\n+y\n*** Delete File: d\n"

    edits = events_in(
        log(meta(), *call("apply_patch", f"*** Begin Patch\n{files}*** End Patch", APPLIED)), Edit
    )

    assert [(e.kind, e.path, e.added) for e in edits] == [
        ("create", "/p/n", 2),
        ("rename", "/p/b", 1),
        ("delete", "/p/d", 0),
    ]


def test_a_patch_that_is_also_recorded_as_applied_counts_once(log):
    asked, answered = call("apply_patch", PATCH, APPLIED)
    changes = {"/real/a.py": {"type": "update", "unified_diff": "@@ -1 +1 @@\n-old\n+new\n"}}
    ended = row("event_msg", type="patch_apply_end", call_id="c", success=True, changes=changes)

    assert edit_counts(state_of(log(meta(), asked, ended, answered))) == {"/real/a.py": 1}


@pytest.mark.parametrize(
    ("name", "given", "output"),
    [
        ("shell", {"command": ["sh", "-c", "make it"]}, '{"output":"no","metadata":{"exit_code":2}}'),
        ("exec_command", {"cmd": "make it"}, "Chunk ID: 1\nProcess exited with code 2\nOutput:\nno"),
        (
            "exec",
            'text(await tools.exec_command({cmd: "make it"}))',
            [{"text": "Script completed\nOutput:\n"}, {"text": '{"exit_code":2,"output":"no"}'}],
        ),
    ],
)
def test_a_failed_command_reads_the_same_in_every_version(log, name, given, output):
    asked, answered = events_in(log(meta(), *call(name, given, output)), ToolCall | ToolResult)

    assert (asked.kind, asked.target, answered.text) == ("shell", "make it", "no")
    assert answered.failure


def test_stdout_gives_the_threads_sum_and_says_that_subagents_are_missing(tmp_path):
    resumed = tmp_path / "twice.jsonl"
    resumed.write_text(STDOUT.read_text() * 2)

    state = state_of(resumed)

    assert (state.spend.call_count, state.spend.usage) == (None, Usage(45, 147_054, 30_764, 3200))
    assert edit_counts(state)["/home/dev/project/src/api.py"] == 4
    assert state.spend.accuracy == "lower-bound"


def test_spoilt_rows_are_counted_and_never_raise():
    assert fold_with_each_field_spoilt(CODEX.format.log_decoder(MAIN), MAIN).damaged_lines
    assert fold_with_each_field_spoilt(CODEX.format.log_decoder(SUBAGENT), SUBAGENT).damaged_lines
    assert fold_with_each_field_spoilt(CODEX.format.stream_decoder(), STDOUT).damaged_lines


def test_only_main_threads_are_sessions(home, stored):
    assert [session.id for session in CODEX.format.sessions({"HOME": str(home)})] == [MAIN_ID]
    assert CODEX.format.find(MAIN_ID, {"CODEX_HOME": str(home / ".codex")}).path == stored[0]
    assert CODEX.format.find(MAIN_ID[:-1], {"HOME": str(home)}) is None


def test_a_process_is_tied_to_the_one_main_thread_that_it_holds(stored, tmp_path):
    other = write_rows(tmp_path / "rollout-other.jsonl", [meta()])

    with process_with(holding=stored) as one, process_with("app-server", holding=[*stored, other]) as daemon:
        assert (CODEX.session_of(one).id, CODEX.serves_others(one)) == (MAIN_ID, False)
        assert (CODEX.session_of(daemon), CODEX.serves_others(daemon)) == (None, True)


@pytest.mark.parametrize(
    ("given", "launched", "session", "prompt"),
    [
        ("codex -m o3 task", "codex --no-daemon -m o3 task", "", "task"),
        ("codex exec --json task", "codex exec --json task", "", "task"),
        (f"codex resume {MAIN_ID}", f"codex --no-daemon resume {MAIN_ID}", MAIN_ID, None),
        (f"codex exec fork {MAIN_ID} go", f"codex exec fork {MAIN_ID} go", "", "go"),
        ("codex exec resume --last go", "codex exec resume --last go", "", "go"),
    ],
)
def test_a_launch_stays_out_of_the_daemon(tmp_path, given, launched, session, prompt):
    launch = CODEX.prepare(command(given), tmp_path)

    assert (shlex.join(launch.command.argv), launch.session_id) == (launched, session)
    assert launch.command.prompt == prompt


def test_a_run_elsewhere_is_refused(tmp_path):
    with pytest.raises(UserError, match="no limit could stop it"):
        CODEX.prepare(command("codex exec --cloud task"), tmp_path)


@pytest.mark.parametrize(
    "resuming", ["resume abc old", "resume --last old", "resume abc", "fork abc -", "old"]
)
def test_a_successor_keeps_the_flags_and_drops_the_session(resuming):
    successor = CODEX.fresh(command(f"codex exec -s read-only {resuming}")).with_prompt("new")

    assert shlex.join(successor.argv) == "codex exec -s read-only new"


def test_an_interactive_session_is_resumed_with_the_options_that_exec_accepts():
    resumed = CODEX.unattended_resume(command("codex --no-daemon -a never -s read-only old"), "abc", "sum")

    assert shlex.join(resumed.argv) == "codex exec -s read-only --skip-git-repo-check resume abc sum"


def test_each_call_has_the_tier_in_force_and_the_searches_that_it_made(tmp_path):
    def row(type, /, **payload):
        return {"type": type, "payload": payload}

    def tier(name):
        return row("event_msg", type="thread_settings_applied", thread_settings={"service_tier": name})

    first, second = (row("token_usage_record", response_id=id, usage={"input_tokens": 5}) for id in "ab")
    actions = [
        row("response_item", type="web_search_call", action={"type": a}) for a in ("search", "open_page")
    ]
    rows = [
        row("session_meta", id="t", model_provider="azure"),
        tier("priority"),
        *actions,
        first,
        tier(None),
        second,
    ]

    calls = [charge.call for charge in state_of(write_rows(tmp_path / "log.jsonl", rows)).spend.calls]

    assert [(c.provider, c.tier, c.usage.web_searches) for c in calls] == [
        ("azure", "priority", 1),
        ("azure", "", 0),
    ]
