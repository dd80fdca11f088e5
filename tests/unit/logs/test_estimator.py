"""Backends that report zero usage."""

import json
import re
import subprocess
import sys

import pytest

from flipwatch.model.usage import Usage
from flipwatch.pricing.tokens import count_tokens
from support.agent_trials import DATA, state_of, write_rows

COUNT = re.compile(
    r'("(?:\w*[tT]okens|input|output|cached|cacheRead|cacheWrite|thoughts|total|reasoning|read)": ?)\d+'
)
WORDS = "Counting the pears in every row. " * 20
ZERO = {"input_tokens": 0, "output_tokens": 0}


def prompt(text=WORDS):
    return {"type": "user", "sessionId": "s", "message": {"content": text}}


def reply(id, usage=ZERO, stop_reason="end_turn", model="glm-4.7", second=0):
    message = {"id": id, "model": model, "stop_reason": stop_reason, "usage": usage}
    row = {"type": "assistant", "sessionId": "s", "timestamp": f"2026-09-20T09:00:{second:02}Z"}
    return row | {"message": message | {"content": [{"type": "text", "text": WORDS}]}}


def spend_of(tmp_path, *rows):
    return state_of(write_rows(tmp_path / "s.jsonl", rows)).spend


@pytest.mark.parametrize(
    "name",
    [
        "claude-code/captures/pendulum.jsonl",
        "codex/home/sessions/*/*/*/*10-11-57*",
        "gemini-cli/home/tmp/project/chats/session-*",
        "dsh/format-3.jsonl",
        "opencode/stdout.jsonl",
        "pi/interrupted.jsonl",
    ],
)
def test_every_agents_calls_are_estimated(tmp_path, name):
    text = next(DATA.glob(name)).read_text()
    (measured := tmp_path / "measured.jsonl").write_text(text)
    (zeroed := tmp_path / "zeroed.jsonl").write_text(COUNT.sub(r"\g<1>0", text))

    spend = state_of(zeroed).spend

    assert (spend.call_count, spend.accuracy) == (state_of(measured).spend.call_count, "estimated")
    assert all(charge.call.usage.output for charge in spend.calls)
    assert [charge.call.usage.input for charge in spend.calls] == sorted(
        c.call.usage.context for c in spend.calls
    )


def test_aiders_calls_are_estimated(tmp_path):
    turn = f"#### Go on.\n{WORDS}\n> Tokens: 0 sent, 0 received. Cost: $-0.00078 message\n"
    (history := tmp_path / ".aider.chat.history.md").write_text("> Aider v0.86.2\n" + turn * 2)
    properties = {"prompt_tokens": 0, "completion_tokens": 0, "cost": -7.8e-15}
    row = {"event": "message_send", "properties": properties, "user_id": "u", "time": 1}

    for log in (history, write_rows(tmp_path / "analytics.jsonl", [row, row])):
        first, second = (charge.call.usage for charge in state_of(log).spend.calls)
        assert first.output == second.output == count_tokens(WORDS.strip()) < second.input


def test_the_whole_transcript_so_far_is_uncached_input(tmp_path):
    size = count_tokens(WORDS)
    measured = reply("b", {"input_tokens": 7, "output_tokens": 3}, second=2)

    spend = spend_of(tmp_path, prompt(), reply("a", second=1), measured, reply("c", second=3))

    expected = [Usage(size, output=size), Usage(7, output=3), Usage(3 * size, output=size)]
    assert [charge.call.usage for charge in spend.calls] == expected


def test_a_long_tool_result_counts_in_full_and_a_compaction_starts_over(tmp_path):
    result = prompt([{"type": "tool_result", "tool_use_id": "t", "content": WORDS * 100}])
    boundary = {"type": "system", "subtype": "compact_boundary"}

    before, after = spend_of(tmp_path, result, reply("a"), boundary, reply("b")).calls

    assert before.call.usage.input == pytest.approx(count_tokens(WORDS * 100), rel=0.1)
    assert after.call.usage.input == 0


def test_a_reply_that_never_becomes_final_is_estimated_when_the_next_begins(tmp_path):
    assert spend_of(tmp_path, reply("a", stop_reason=None), reply("b", second=1)).call_count == 2


def test_other_rows_without_counts_are_no_calls_and_do_not_load_tiktoken(tmp_path):
    rows = [
        reply("synthetic", model="<synthetic>"),
        reply("msg_hook_1"),
        reply("failed") | {"isApiErrorMessage": True},
        *(reply("aborted", stop_reason=None), prompt("[Request interrupted by user]")),
        *(reply("killed", stop_reason=None), reply("resumed", model="<synthetic>")),
        *(reply("late", stop_reason=None), reply("late", {"input_tokens": 7, "output_tokens": 3})),
    ]
    arguments = ["-X", "importtime", "-m", "flipwatch", "report", write_rows(tmp_path / "s.jsonl", rows)]

    done = subprocess.run([sys.executable, *arguments, "--format", "json"], capture_output=True, text=True)

    report = json.loads(done.stdout)
    assert (report["calls"], report["tokens"]["equivalent"], report["tokens"]["accuracy"]) == (1, 10, "exact")
    assert "tiktoken" not in done.stderr


def test_a_budget_stops_the_run_on_the_estimate(bench):
    script = "begin('go')\nwhile True:\n    call(0, says='Counting pears. ' * 200)\n    time.sleep(0.1)"

    report = bench.run("--budget-tokens", "5k", "--", bench.agent(script, "claude"), "-p", "go", status=11)

    assert report["tokens"]["accuracy"] == "estimated"
