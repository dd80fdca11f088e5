import pytest

from flipwatch.model.usage import Usage
from support.agent_trials import state_of, write_rows


@pytest.mark.parametrize(
    "usage",
    [
        {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 50},
        {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}, "completion_tokens": 50},
        {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900}, "output_tokens": 50},
        {"prompt_tokens": 1000, "prompt_cache_hit_tokens": 900, "completion_tokens": 50},
    ],
    ids=["anthropic", "openai-chat", "openai-responses", "deepseek"],
)
def test_each_vendors_shape_gives_the_same_classes(tmp_path, usage):
    rows = [{"note": "starting"}, {"usage": usage}, {"response": {"usage": usage}}]

    spend = state_of(write_rows(tmp_path / "out.jsonl", rows)).spend

    assert (spend.call_count, spend.usage, spend.dollars) == (2, Usage(200, 1800, 0, 100), None)


def test_lines_that_share_an_id_are_still_a_call_each(tmp_path):
    row = {"id": "always-the-same", "usage": {"input_tokens": 10, "output_tokens": 1}}

    assert state_of(write_rows(tmp_path / "out.jsonl", [row] * 3)).spend.usage == Usage(30, output=3)
