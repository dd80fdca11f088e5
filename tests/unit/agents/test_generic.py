import pytest

from flipwatch.model.usage import Usage
from support.agent_trials import priced_state_of, state_of, write_rows


@pytest.mark.parametrize(
    "usage",
    [
        {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 50},
        {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}, "completion_tokens": 50},
        {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900}, "output_tokens": 50},
        {"prompt_tokens": 1000, "prompt_cache_hit_tokens": 900, "completion_tokens": 50},
        {"inputTokens": 100, "cacheReadInputTokens": 900, "outputTokens": 50, "totalTokens": 1050},
        {"inputTokens": 1000, "inputTokenDetails": {"cacheReadTokens": 900}, "outputTokens": 50},
        {"input_tokens": 1000, "input_token_details": {"cache_read": 900}, "output_tokens": 50},
        {"input_tokens": 100, "cache_read_input_tokens": 900, "cached_tokens": 900, "output_tokens": 50},
        {
            "prompt_tokens": "1000",
            "cached_tokens": 900.0,
            "completion_tokens": 50,
            "speed": 4.5,
            "iterations": 3,
        },
    ],
    ids=[
        "anthropic",
        "openai-chat",
        "openai-responses",
        "deepseek",
        "bedrock",
        "vercel",
        "langchain",
        "mixed",
        "odd",
    ],
)
def test_each_vendors_shape_gives_the_same_classes(tmp_path, usage):
    rows = [{"note": "starting"}, {"usage": usage}, {"response": {"usage": usage}}]

    spend = state_of(write_rows(tmp_path / "out.jsonl", rows)).spend

    assert (spend.call_count, spend.usage, spend.dollars) == (2, Usage(200, 1800, 0, 100), None)


def test_lines_that_share_an_id_are_still_a_call_each(tmp_path):
    row = {"id": "always-the-same", "usage": {"input_tokens": 10, "output_tokens": 1}}

    assert state_of(write_rows(tmp_path / "out.jsonl", [row] * 3)).spend.usage == Usage(30, output=3)


GEMINI = {
    "promptTokenCount": 1000,
    "cachedContentTokenCount": 900,
    "candidatesTokenCount": 20,
    "thoughtsTokenCount": 30,
}
OPENAI = {"prompt_tokens": 1000, "completion_tokens": 100}


def spend_of(tmp_path, *rows):
    return priced_state_of(write_rows(tmp_path / "out.jsonl", rows)).spend


def test_geminis_usage_is_read_in_both_spellings(tmp_path):
    snake = {"prompt_token_count": 1000, "cached_content_token_count": 900, "candidates_token_count": 50}
    rest, sdk = {"modelVersion": "gemini-2.5-pro"}, {"model_version": "gemini-2.5-pro"}

    spend = spend_of(tmp_path, rest | {"usageMetadata": GEMINI}, sdk | {"usage_metadata": snake})

    assert (spend.usage, spend.unpriced) == (Usage(200, 1800, 0, 100), set())


def test_geminis_usage_is_metered_live(bench):
    agent = bench.agent(f"print(json.dumps({{'usageMetadata': {GEMINI}}}))")

    assert bench.run("--", agent)["tokens"]["cache_read"] == 900


def test_one_hour_cache_writes_have_their_own_price(tmp_path):
    usage = {"cache_creation_input_tokens": 100_000, "cache_creation": {"ephemeral_1h_input_tokens": 100_000}}

    assert spend_of(tmp_path, {"model": "claude-sonnet-4-6", "usage": usage}).dollars == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("more", "output"),
    [
        ({"total_tokens": 6100}, 5100),
        ({"completion_tokens_details": {"reasoning_tokens": 5000}}, 5100),
        ({"completion_tokens_details": {"reasoning_tokens": 60}, "total_tokens": 1160}, 160),
        ({"completion_tokens_details": {"reasoning_tokens": 60}, "total_tokens": 1100}, 100),
    ],
)
def test_reasoning_counts_once_wherever_it_stands(tmp_path, more, output):
    assert spend_of(tmp_path, {"usage": OPENAI | more}).usage == Usage(1000, output=output)


def test_iterations_are_counted(tmp_path):
    answer = {"input_tokens": 100, "output_tokens": 5}
    iterations = [{"type": "compaction", "input_tokens": 9000, "output_tokens": 300}, answer]

    assert spend_of(tmp_path, {"usage": answer | {"iterations": iterations}}).usage == Usage(9100, output=305)


def test_a_line_can_name_its_tier_its_provider_and_its_cost(tmp_path):
    def dollars(**row):
        return spend_of(tmp_path, {"model": "gpt-5.5", "usage": OPENAI} | row).dollars

    assert dollars(service_tier="priority") == pytest.approx(2.5 * dollars(service_tier="default"))
    assert dollars(provider="ollama") == 0
    assert dollars(model="unlisted", usage=OPENAI | {"cost": 0.25}) == 0.25
    assert dollars(model="unlisted", usage=OPENAI | {"cost": "n/a"}) is None


def test_the_two_ends_of_anthropics_stream_are_one_call(tmp_path):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 100, "output_tokens": 1}}}
    end = {"type": "message_delta", "usage": {"input_tokens": 100, "output_tokens": 40}}

    spend = spend_of(tmp_path, start, end, start, end)

    assert (spend.call_count, spend.usage) == (2, Usage(200, output=80))
