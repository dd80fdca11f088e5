import pytest

from flipwatch.agents.claude_code.launcher import ClaudeCode
from flipwatch.model.errors import UserError
from flipwatch.model.events import Prompt
from flipwatch.model.usage import Usage
from support.agent_trials import (
    DATA,
    command,
    edit_counts,
    events_in,
    fold_with_each_field_spoilt,
    state_of,
    write_rows,
)

CAPTURES = DATA / "claude-code/captures"
OWN_COMMAND = "<command-name>/fix</command-name>\n<command-args>12</command-args>"
CLAUDE = ClaudeCode()


def reply(id, stop_reason="end_turn", **usage):
    message = {"id": id, "model": "claude-sonnet-4-6", "stop_reason": stop_reason, "usage": usage}
    return {"type": "assistant", "sessionId": "s", "message": message}


@pytest.mark.parametrize(
    ("name", "calls", "usage"),
    [
        ("compaction", 24, Usage(141, 1_222_181, 180_865, 10_440)),
        ("interactive", 5, Usage(936, 90_828, 27_172, 2450)),  # its title call is only in the closing sums
        ("fork", 1, Usage(9, 52_414, 1791, 340)),
        ("fork-stdout", 1, Usage(9, 52_414, 1791, 340)),
    ],
)
def test_captures_match_what_the_model_served(name, calls, usage):
    spend = state_of(CAPTURES / f"{name}.jsonl").spend

    assert (spend.call_count, spend.usage, spend.accuracy) == (calls, usage, "exact")


def test_the_log_alone_shows_every_edit_but_those_made_by_the_shell():
    assert edit_counts(state_of(CAPTURES / "pendulum.jsonl")) == {"src/cache.py": 11}


def test_an_output_count_that_never_became_final_is_a_lower_bound(tmp_path):
    log = write_rows(tmp_path / "old.jsonl", [reply("a", None, input_tokens=9, output_tokens=1)])

    assert state_of(log).spend.accuracy == "lower-bound"


def test_every_iteration_is_spend_and_the_last_message_is_the_context(tmp_path):
    iterations = [
        {"type": "message", "input_tokens": 100, "output_tokens": 1},
        {"type": "advisor_message", "model": "claude-opus-4-6", "input_tokens": 900, "output_tokens": 2},
        {"type": "message", "input_tokens": 150, "output_tokens": 4},
    ]
    row = reply("a", input_tokens=250, output_tokens=5, iterations=iterations)

    state = state_of(write_rows(tmp_path / "advised.jsonl", [row, row]))

    assert (state.spend.usage, state.context.last, state.context.peak) == (Usage(1150, output=7), 150, 150)


def test_a_subagents_call_counts_once_from_progress_rows_and_its_own_file(tmp_path):
    child = reply("child", input_tokens=500, output_tokens=20)
    progress = {
        "type": "progress",
        "data": {"agentId": "a1", "message": reply("child", None, input_tokens=500)},
    }
    write_rows(tmp_path / "s/subagents/agent-a1.jsonl", [child])

    state = state_of(write_rows(tmp_path / "s.jsonl", [reply("main", input_tokens=100), progress]))

    assert (state.spend.usage, state.context.peak, state.spend.accuracy) == (
        Usage(600, output=20),
        100,
        "exact",
    )


def test_only_what_the_user_typed_is_a_prompt(tmp_path):
    rows = [
        {"type": "user", "message": {"content": "Fix it."}},
        {"type": "user", "message": {"content": "<system-reminder>x</system-reminder>"}},
        {"type": "user", "isCompactSummary": True, "message": {"content": "Summary"}},
        {"type": "user", "message": {"content": "<command-name>/clear</command-name>"}},
        {"type": "user", "message": {"content": "<command-message>fix</command-message>" + OWN_COMMAND}},
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "And test it."}},
    ]

    prompts = events_in(write_rows(tmp_path / "s.jsonl", rows), Prompt)

    assert [prompt.text for prompt in prompts] == ["Fix it.", "/fix 12", "And test it."]


def test_spoilt_rows_are_counted_and_never_raise():
    log = CAPTURES / "interactive.jsonl"

    assert fold_with_each_field_spoilt(CLAUDE.format.log_decoder(log), log).damaged_lines
    assert fold_with_each_field_spoilt(
        CLAUDE.format.stream_decoder(), CAPTURES / "fork-stdout.jsonl"
    ).damaged_lines


@pytest.mark.parametrize(
    ("given", "successor"),
    [
        ("claude -p old --model opus", "claude -p new --model opus"),
        ("claude --resume abc -p old --fork-session", "claude -p new"),
        ("claude -c --permission-mode=plan old", "claude --permission-mode=plan new"),
        ("claude --allowedTools Bash Edit -- old", "claude --allowedTools Bash Edit -- new"),
        ("claude --verbose --allowedTools Bash Edit", "claude --verbose new --allowedTools Bash Edit"),
    ],
)
def test_a_successor_keeps_the_users_flags_but_not_the_session(given, successor):
    assert CLAUDE.fresh(command(given)).with_prompt("new").argv == successor.split()


def test_a_launch_adds_a_session_id_and_nothing_else(tmp_path):
    launch = CLAUDE.prepare(command("claude -p go"), tmp_path)

    assert launch.command.argv == ["claude", "-p", "go", "--session-id", launch.session_id]
    with pytest.raises(UserError, match="no limit could stop it"):
        CLAUDE.prepare(command("claude --bg go"), tmp_path)
