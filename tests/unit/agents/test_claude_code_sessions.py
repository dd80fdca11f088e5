"""Claude Code's sums, and sessions that fork, move or come through a gateway."""

import shutil
import uuid

import pytest

from flipwatch.agents.claude_code.format import ClaudeCodeFormat
from flipwatch.analysis.state import RunState
from flipwatch.model.events import Prompt
from flipwatch.model.usage import Usage
from flipwatch.runs.catalog import entries
from support.agent_trials import DATA, events_in, priced_state_of, state_of, write_rows

SESSION, PARENT = (str(uuid.UUID(int=number)) for number in (1, 2))
START = 1_790_000_000_000


def row(kind, second, message, **fields):
    time = f"2026-09-21T14:20:{second:02}Z"
    return {
        "type": kind,
        "uuid": f"u{second}",
        "sessionId": SESSION,
        "timestamp": time,
        "message": message,
    } | fields


def prompt(second, text="Go.", **fields):
    return row("user", second, {"content": text}, **fields)


def reply(second, tokens, *, id=None, model="claude-opus-4-8", usage=(), **fields):
    counts = {"input_tokens": tokens, "output_tokens": 10, **dict(usage)}
    message = {"id": id or f"m{second}", "model": model, "stop_reason": "end_turn", "usage": counts}
    return row("assistant", second, message, **fields)


def sums(tokens, output, model="claude-opus-4-8", start=START, cost=0, **fields):
    usage = {"inputTokens": tokens, "outputTokens": output, "costUSD": cost}
    return {"type": "cost-state", "startTime": start, "modelUsage": {model: usage}} | fields


def test_a_stop_while_a_subagent_works_counts_its_calls_once(tmp_path):
    write_rows(tmp_path / "s/subagents/agent-a.jsonl", [reply(second, 1000) for second in (5, 6, 7)])

    spend = state_of(write_rows(tmp_path / "s.jsonl", [reply(1, 100), sums(3100, 40)])).spend

    assert (spend.call_count, spend.usage, spend.accuracy) == (4, Usage(3100, output=40), "exact")


def test_sums_that_hold_the_whole_session_do_so_whatever_start_they_give(tmp_path):
    rows = [reply(1, 100), reply(2, 200), sums(350, 25, start=START * 2)]

    assert state_of(write_rows(tmp_path / "s.jsonl", rows)).spend.usage == Usage(350, output=25)


def test_sums_that_began_anew_after_a_kill_cover_only_the_later_calls(tmp_path):
    rows = [reply(1, 1000), reply(50, 200), sums(250, 15, start=1_790_000_430_000)]

    assert state_of(write_rows(tmp_path / "s.jsonl", rows)).spend.usage == Usage(1250, output=25)


@pytest.mark.parametrize("booked", ["claude-haiku-4-5", "claude-haiku-4-5[1m]", "an-alias"])
def test_a_stream_whose_result_names_the_model_differently_counts_once(tmp_path, booked):
    message = {
        "id": "m",
        "model": "claude-haiku-4-5-20251001",
        "usage": {"input_tokens": 1000, "output_tokens": 1},
    }
    result = {"type": "result", "subtype": "success", "usage": {"input_tokens": 1000, "output_tokens": 200}}
    result["modelUsage"] = {booked: {"inputTokens": 1000, "outputTokens": 200}}
    rows = [each | {"session_id": "s"} for each in ({"type": "assistant", "message": message}, result)]

    spend = priced_state_of(write_rows(tmp_path / "out.jsonl", rows)).spend

    assert (spend.usage, spend.dollars, spend.accuracy) == (
        Usage(1000, output=200),
        pytest.approx(0.002),
        "exact",
    )


@pytest.mark.parametrize(("is_made_up", "dollars"), [(False, pytest.approx(0.5)), (True, None)])
def test_its_own_cost_prices_an_unlisted_model_unless_it_is_made_up(tmp_path, is_made_up, dollars):
    rows = [reply(1, 100, model="next"), sums(150, 20, "next", cost=0.5, hasUnknownModelCost=is_made_up)]

    assert priced_state_of(write_rows(tmp_path / "s.jsonl", rows)).spend.dollars == dollars


def test_searches_are_paid_for_before_the_sums_come(tmp_path):
    *rows, _ = next(DATA.glob("claude-code/web-search/*.jsonl")).read_text().splitlines(keepends=True)
    (log := tmp_path / "s.jsonl").write_text("".join(rows))

    spend = priced_state_of(log).spend

    assert (spend.call_count, spend.dollars) == (3, pytest.approx(0.18781 + 0.06))


def test_a_fallback_is_a_main_call_at_its_own_models_price(tmp_path):
    declined = {"type": "message", "input_tokens": 500, "output_tokens": 3}
    answered = {
        "type": "fallback_message",
        "model": "claude-haiku-4-5",
        "input_tokens": 400,
        "output_tokens": 10,
    }
    rows = [reply(1, 100), reply(2, 400, usage={"iterations": [declined, answered]})]

    state = state_of(write_rows(tmp_path / "s.jsonl", rows))

    assert (state.context.last, state.context.model, state.spend.usage.input) == (
        400,
        "claude-haiku-4-5",
        1000,
    )


@pytest.mark.parametrize(
    ("asked", "window"),
    [("claude-sonnet-4-6", 200_000), ("claude-sonnet-4-5[1m]", 1_000_000), ("claude-opus-4-8", 1_000_000)],
)
def test_the_window_follows_the_model_that_was_asked_for(tmp_path, asked, window):
    attachment = {"type": "attachment", "attachment": {"type": "model", "identity": {"modelId": asked}}}
    rows = [prompt(1), attachment, reply(2, 100, model=asked.removesuffix("[1m]"))]

    assert priced_state_of(write_rows(tmp_path / "s.jsonl", rows)).window == window


def test_replies_that_share_an_id_are_told_apart_in_every_file(tmp_path):
    write_rows(tmp_path / "s/subagents/agent-a.jsonl", [reply(9, 700, id="same")])
    rows = [reply(1, 100, id="same"), reply(2, 100, id="same"), prompt(3), reply(4, 200, id="same")]

    spend = state_of(write_rows(tmp_path / "s.jsonl", rows)).spend

    assert (spend.call_count, spend.usage.input) == (3, 1000)


@pytest.mark.parametrize("mark", [{"requestSessionId": PARENT}, {"sessionId": PARENT}])
def test_a_fork_leaves_out_its_parents_prompts_calls_and_sums(tmp_path, mark):
    write_rows(tmp_path / f"{PARENT}.jsonl", [])
    rows = [prompt(1, "Old."), reply(2, 100, **mark), prompt(3, "New."), reply(4, 200), sums(300, 20)]
    log = write_rows(tmp_path / f"{SESSION}.jsonl", rows)

    assert state_of(log).spend.usage == Usage(200, output=10)
    assert [each.text for each in events_in(log, Prompt)] == ["New."]


@pytest.mark.parametrize(
    ("before", "after"),
    [(slice(4), slice(0)), (slice(2), slice(2, 4)), (slice(2), slice(4))],
    ids=["a stub", "two halves", "a copy that went on"],
)
def test_a_session_in_two_folders_is_one(home, before, after):
    rows = [prompt(1), reply(2, 100), prompt(3, "More."), reply(4, 200)]
    write_rows(home / f".claude/projects/repo/{SESSION}.jsonl", rows[before])
    write_rows(home / f".claude/projects/a-worktree/{SESSION}.jsonl", rows[after])

    (entry,) = entries()

    for state in map(priced_state_of, (SESSION, entry.path)):
        assert (state.spend.usage.input, state.context.last, len(state.activity.prompts)) == (300, 200, 2)


def test_a_session_that_moves_is_followed(home):
    rows, environment = [prompt(1), reply(2, 100), reply(3, 200)], {"HOME": str(home)}
    first = write_rows(home / f".claude/projects/repo/{SESSION}.jsonl", rows[:2])
    session = ClaudeCodeFormat().find(SESSION, environment)
    log = session.open()
    state = RunState().apply_all(log.read())

    shutil.rmtree(first.parent)
    moved = write_rows(home / f".claude/projects/a-worktree/{SESSION}.jsonl", rows)

    assert state.apply_all(log.read()).spend.usage.input == 300
    assert state.position == len(events_in(moved))
    assert ClaudeCodeFormat().find(SESSION, environment) == session
