"""Find a model's list prices in genai-prices, by its provider and its tier of service."""

from __future__ import annotations

from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_LOCAL_PROVIDERS = frozenset(
    {"ollama", "ollama_chat", "lmstudio", "lm_studio", "lm-studio", "llama.cpp", "llamacpp", "llama-cpp"}
    | {"llamafile", "vllm", "hosted_vllm", "oss", "local"}
)
_SERVE_OTHERS = ("anthropic", "openai", "aws")
"""Agents give the first two names to any server with the same API, and AWS lists models under its own ids."""
_FREE = {"input_mtok": 0, "output_mtok": 0}


class Listing(NamedTuple):
    info: ModelInfo | None = None
    is_free: bool = False
    assumed: bool = False
    """The provider does not list the model, so these are the prices of another that does."""
    has_tiers: bool = False

    def prices(self, tier: str, at: datetime) -> dict[str, Any]:
        """As in genai-prices: a tier with no prices has the standard ones, and a class with none is free."""
        if self.is_free or not self.info:
            return _FREE if self.is_free else {}
        request = dict.fromkeys(("service_tier", "speed", "processing"), tier) if self.has_tiers else {}
        # The list dates a tier's prices from when it recorded them, and tiers were sold before that.
        starts = [
            getattr(variant.constraint, "start_date", date.min)
            for variant in self.info.price_variants or ()
            if variant.when.items() <= request.items()
        ]
        recorded = datetime.combine(min(starts, default=date.min), time(), UTC)
        listed = vars(self.info.get_prices(max(at, recorded), request))
        return _FREE | {name: price for name, price in listed.items() if price is not None}


@cache
def listing_of(provider: str, model: str) -> Listing:
    """Without a provider, the name may begin with one, as in `openrouter/qwen/qwen3-coder`."""
    if not model:
        return Listing()
    provider, whole = provider.lower(), model.lower().removesuffix("[1m]")
    prefix, _, name = whole.partition("/") if "/" in whole and not provider else (provider, "", whole)
    is_local = prefix in _LOCAL_PROVIDERS and not name.endswith("cloud")
    is_free = is_local or name.endswith((":free", "-free"))
    seller = _provider_called(prefix)
    if provider and not seller:  # a gateway, whose name for the model may hold the real provider
        behind = listing_of("", model)
        is_free = is_free or behind.is_free
        return behind._replace(is_free=is_free, assumed=not is_free)
    if (seller or not prefix) and (info := _find(name, seller)):
        return Listing(info, is_free, has_tiers=not seller or any(info is own for own in seller.models))
    bare = name.rpartition("/")[2]
    # OpenRouter's own names begin with the model's maker, which looks like a provider.
    candidates = [(whole, "openrouter")] if "/" in whole else []
    if not seller or seller.id in _SERVE_OTHERS:
        candidates += [(bare, ""), (bare, "aws"), (bare, "openrouter")]
    info = next(filter(None, (_find(name, _provider_called(other)) for name, other in candidates)), None)
    return Listing(info, is_free, assumed=not is_free, has_tiers=True)


def _provider_called(name: str) -> Provider | None:
    from genai_prices.data_snapshot import find_provider_by_id, get_snapshot

    providers = get_snapshot().providers
    short = name.removesuffix("ai").rstrip("-_")  # `togetherai`, `fireworks_ai`
    return find_provider_by_id(providers, name) or find_provider_by_id(providers, short)


def _find(name: str, provider: Provider | None) -> ModelInfo | None:
    """Without a provider, the list picks the one that makes the model."""
    from genai_prices.data_snapshot import get_snapshot

    with suppress(LookupError):
        return get_snapshot().find_provider_model(name, provider, None, None)[1]
    return None
