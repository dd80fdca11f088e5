from datetime import UTC, datetime

import genai_prices
import pytest

from flipwatch.analysis.state import RunState
from flipwatch.model.events import ModelCall
from flipwatch.model.usage import Usage
from flipwatch.pricing.prices import ModelSettings, PriceList
from flipwatch.pricing.tokens import count_tokens

NOON = datetime(2027, 1, 2, 12, tzinfo=UTC)


def priced(model, usage, at=NOON, **overrides):
    call = ModelCall(at.timestamp(), "1", "s", model, usage)
    return RunState().apply_all(PriceList(overrides).annotate([call]))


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


def test_the_bundled_vocabulary_counts_any_text():
    assert count_tokens("Hello, world!") == 4
    assert count_tokens(" " * 1_000_000 + "<|endoftext|>\ud800") > 0
