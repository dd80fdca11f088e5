import shlex
import shutil

import pytest

from flipwatch.agents.aider.launcher import Aider
from flipwatch.analysis.state import RunState
from flipwatch.model.usage import Usage
from support.agent_trials import (
    DATA,
    command,
    edit_counts,
    fold_with_each_field_spoilt,
    process_with,
    state_of,
    write_rows,
)

AIDER = Aider()
CAPTURE = DATA / "aider"
WITH_THE_CACHE = Usage(1327, 41_000, 0, 546)


def test_the_history_adds_the_caches_rounded_share_to_the_unrounded_counts():
    state = state_of(CAPTURE / "analytics.jsonl")

    assert (state.spend.usage, state.spend.accuracy) == (WITH_THE_CACHE, "estimated")
    assert (state.context.last, state.context.model) == (21_716, "deepseek/deepseek-chat")


def test_without_the_history_the_whole_prompt_counts_as_fresh(tmp_path):
    shutil.copy(CAPTURE / "analytics.jsonl", tmp_path)

    spend = state_of(tmp_path / "analytics.jsonl").spend

    assert (spend.usage, spend.accuracy) == (Usage(42_327, 0, 0, 546), "estimated")


@pytest.mark.parametrize(("options", "accuracy"), [("--no-stream", "exact"), ("", "estimated")])
def test_a_streamed_reply_is_an_estimate_whatever_earlier_runs_did(tmp_path, options, accuracy):
    chat = (
        "# aider chat started at 0\n> aider {}\n> Model: x/own with diff\n> Tokens: 2.6k sent, 9 received.\n"
    )
    (tmp_path / ".aider.chat.history.md").write_text(chat.format("--no-stream") + chat.format(options))
    counts = {"main_model": "x/REDACTED", "prompt_tokens": 2564, "completion_tokens": 9}
    row = {"event": "message_send", "properties": counts, "user_id": "", "time": 1}

    state = state_of(write_rows(tmp_path / "log.jsonl", [row]))

    assert (state.spend.usage, state.spend.accuracy) == (Usage(2564, output=9), accuracy)
    assert state.context.model == "x/own"


@pytest.mark.parametrize("name", ["stdout.txt", "aider.chat.history.md"])
def test_saved_text_gives_rounded_counts_and_the_edited_files(name):
    state = state_of(CAPTURE / name)

    assert (state.spend.usage, state.spend.accuracy) == (Usage(2000, 41_000, 0, 546), "estimated")
    assert edit_counts(state) == {"limiter.py": 2}


def test_a_launch_is_read_with_the_history_at_the_root_of_its_repository(tmp_path):
    for folder in ("scratch", "project/.git", "project/src"):
        (tmp_path / folder).mkdir(parents=True)
    launch = AIDER.prepare(command("aider a.py"), tmp_path / "scratch")
    shutil.copy(CAPTURE / "analytics.jsonl", launch.command.value_of("--analytics-log"))
    shutil.copy(CAPTURE / "aider.chat.history.md", tmp_path / "project/.aider.chat.history.md")

    with process_with(*launch.command.argv, cwd=tmp_path / "project/src") as process:
        state = RunState().apply_all(AIDER.session_of(process).open().read())

    assert (state.session, state.spend.usage) == (launch.session_id, WITH_THE_CACHE)


def test_the_users_own_analytics_log_is_kept(tmp_path):
    given = command("aider --analytics-log mine.jsonl")

    assert AIDER.prepare(given, tmp_path).command == given
    with process_with(*given.argv, cwd=tmp_path) as process:
        assert AIDER.session_of(process).path == tmp_path / "mine.jsonl"


@pytest.mark.parametrize("prompt", ["", "-m old", "-f old.md --restore-chat-history"])
def test_a_successor_keeps_the_files_and_gets_its_prompt_as_a_message(prompt):
    successor = AIDER.fresh(command(f"aider --model a/b a.py {prompt}")).with_prompt("new")

    assert shlex.join(successor.argv[:4]) == "aider --model a/b a.py"
    assert successor.argv[4:] in (["-m", "new"], ["--message", "new"])


def test_spoilt_rows_are_counted_and_never_raise():
    path = CAPTURE / "analytics.jsonl"

    assert fold_with_each_field_spoilt(AIDER.format.log_decoder(path), path).damaged_lines


def test_only_the_calls_after_an_architects_plan_are_the_editors(tmp_path):
    call = "> Tokens: 10 sent, 5 received."
    lines = [
        "> Aider v0.86.2",
        "> Main model: big with architect edit format",
        "> Editor model: small with diff",
    ]
    lines += ["#### Fix it.", call, "> Add file to the chat? (Y)es/(N)o [Yes]: y", call, call, call]
    lines += ["#### /ask Why?", "#### And how?", call, call, "#### Again.", call, call]
    (history := tmp_path / "history.md").write_text("\n".join(lines))

    models = [charge.call.model for charge in state_of(history).spend.calls]

    assert models == ["big", "big", "small", "small", "big", "big", "big", "small"]


@pytest.mark.parametrize("between", [" ", "\n> "])
def test_its_own_cost_prices_an_unlisted_model(tmp_path, between):
    text = f"> Aider v0.86.2\n> Tokens: 10 sent, 5 received.{between}Cost: $0.25 message, $3.00 session.\n"
    (history := tmp_path / "history.md").write_text(text)

    spend = state_of(history).spend

    assert (spend.call_count, spend.dollars) == (1, 0.25)
