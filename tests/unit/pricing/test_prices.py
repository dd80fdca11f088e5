from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from flipwatch.analysis.state import RunState
from flipwatch.model.events import ModelCall
from flipwatch.model.usage import Usage
from flipwatch.pricing.prices import ModelSettings, PriceList
from flipwatch.pricing.tokens import count_tokens

NOON = datetime(2027, 1, 2, 12, tzinfo=UTC)
MILLION = Usage(100_000, output=900_000)


def priced(model, usage, at=NOON, *, provider="", tier="", dollars=None, **overrides):
    call = ModelCall(at.timestamp(), "1", "s", model, usage, provider=provider, tier=tier, dollars=dollars)
    return RunState().apply_all(PriceList(overrides).annotate([call]))


def listed(model, provider=None, context=None, **usage):
    usage = genai_prices.Usage(**{"input_tokens": 100_000, "output_tokens": 900_000} | usage)
    price = genai_prices.calc_price(
        usage, model, provider_id=provider, genai_request_timestamp=NOON, price_context=context
    )
    return pytest.approx(float(price.total_price))


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gpt-5.5", "gemini-2.5-pro", "deepseek-flash"])
@pytest.mark.parametrize("cached", [0, 150_000, 400_000])
@pytest.mark.parametrize("hour", [2, 12])
def test_a_call_costs_what_the_price_library_says(model, cached, hour):
    at = NOON.replace(hour=hour)
    theirs = genai_prices.Usage(
        input_tokens=1500 + cached, cache_read_tokens=cached, cache_write_tokens=500, output_tokens=70
    )

    dollars = priced(f"gateway/{model}", Usage(1000, cached, 500, 70), at).spend.dollars

    assert dollars == pytest.approx(
        float(genai_prices.calc_price(theirs, model, genai_request_timestamp=at).total_price)
    )


def test_one_hour_cache_writes_cost_more():
    assert priced("claude-sonnet-4-5", Usage(0, 0, 3000, 0, 1000)).spend.dollars == pytest.approx(0.0135)


def test_an_unknown_price_is_unknown_until_the_user_sets_it():
    own = ModelSettings(input=2, output=10, window=32_000)

    assert priced("local", Usage(1000)).spend.dollars is None
    state = priced("local", Usage(1000, 1000, 0, 100), local=own)
    assert (state.spend.dollars, state.window) == (pytest.approx(0.005), 32_000)


def test_each_providers_models_have_that_providers_price():
    for provider in get_snapshot().providers:
        for model in provider.models[::12]:
            prices = model.get_prices(NOON)
            if prices.input_mtok and model.is_match(model.id):
                expected = listed(model.id, provider.id)
                assert priced(model.id, MILLION, provider=provider.id).spend.dollars == expected
                assert priced(f"{provider.id}/{model.id}", MILLION).spend.dollars == expected


@pytest.mark.parametrize(
    ("model", "context"),
    [
        ("claude-opus-4-8", {"speed": "fast"}),
        ("claude-opus-4-8", {"processing": "batch"}),
        ("gpt-5.5", {"service_tier": "priority"}),
        ("gpt-5.5", {"service_tier": "flex"}),
    ],
)
def test_a_tier_has_its_own_price_even_before_the_list_recorded_it(model, context):
    (tier,) = context.values()

    for at in (NOON, datetime(2026, 6, 1, tzinfo=UTC)):
        assert priced(model, MILLION, at, tier=tier).spend.dollars == listed(model, context=context)
    assert priced(model, MILLION).spend.dollars != listed(model, context=context)


def test_searches_and_requests_have_fees():
    searching = MILLION + Usage(web_searches=7)

    assert priced("gpt-5.5", searching).spend.dollars == listed("gpt-5.5", web_searches=7)
    assert priced("perplexity/sonar", MILLION).spend.dollars == listed("sonar", "perplexity")


@pytest.mark.parametrize(
    ("provider", "model"),
    [
        ("", "ollama/deepseek-r1"),
        ("", "ollama_chat/some-new-model:7b"),
        ("lmstudio", "openai/gpt-oss-20b"),
        ("", "openrouter/deepseek/deepseek-r1:free"),
        ("openrouter", "unlisted/model:free"),
        ("opencode", "deepseek-v4-flash-free"),
        ("litellm", "ollama/qwen3"),
    ],
)
def test_free_and_local_models_cost_nothing(provider, model):
    assert priced(model, MILLION, provider=provider).spend.dollars == 0


def test_a_logged_cost_counts_only_where_the_provider_lists_no_price():
    def cost(provider, model, dollars):
        return priced(model, MILLION, provider=provider, dollars=dollars).spend.dollars

    assert cost("anthropic", "claude-haiku-4-5", 1.5) == listed("claude-haiku-4-5")
    assert cost("a-gateway", "claude-haiku-4-5", 1.5) == cost("groq", "claude-haiku-4-5", 1.5) == 1.5
    assert cost("a-gateway", "claude-haiku-4-5", None) == listed("claude-haiku-4-5")
    assert cost("groq", "claude-haiku-4-5", None) is None


def test_the_users_price_beats_a_logged_cost_and_a_free_model():
    own = ModelSettings(input=1, output=1)

    for provider in ("a-gateway", "ollama"):
        assert priced("qwen3", MILLION, provider=provider, dollars=9, qwen3=own).spend.dollars == 1


def test_the_bundled_vocabulary_counts_any_text():
    assert count_tokens("Hello, world!") == 4
    assert count_tokens(" " * 1_000_000 + "<|endoftext|>\ud800") > 0
