"""Tell the fold each model's prices and window just before they are needed."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from flipwatch.model.events import Event, ModelCall, ModelDescribed, Totals
from flipwatch.model.units import utc_time
from flipwatch.model.usage import Count, Rates
from flipwatch.pricing.lookup import listing_of

Price = Annotated[float, Meta(ge=0, le=1e6)]
_PRICE_PERIOD_SECONDS = 1800  # some vendors' prices follow the time of day


class ModelSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The user's own figures for a model, in dollars per million tokens."""

    input: Price | None = None
    output: Price | None = None
    cache_read: Price | None = None
    cache_write: Price | None = None
    cache_write_1h: Price | None = None
    window: Count = 0


class PriceList:
    def __init__(self, overrides: Mapping[str, ModelSettings]) -> None:
        self._overrides = overrides
        self._checked: set[tuple[str, str, str, float]] = set()
        self._announced: dict[tuple[str, str, str], tuple[object, ...]] = {}
        self._windows_from_agent: set[str] = set()

    def annotate(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if type(event) is ModelCall:
                asked = (event.model, event.provider, event.tier, event.at // _PRICE_PERIOD_SECONDS)
                if asked not in self._checked:
                    self._checked.add(asked)
                    yield from self._announce(event.model, event.at, event.provider, event.tier)
            elif type(event) is Totals:
                for model in event.by_model:
                    yield from self._announce(model, event.at)
            elif type(event) is ModelDescribed:
                if self._overrides.get(event.model, ModelSettings()).window:
                    continue
                self._windows_from_agent.add(event.model)
            yield event

    def _announce(
        self, model: str, at: float, provider: str = "", tier: str = ""
    ) -> Iterator[ModelDescribed]:
        described = self.describe(model, at, provider, tier)
        prices = (described.rates, described.search_fee, described.call_fee)
        if self._announced.get((model, provider, tier)) != prices:
            self._announced[model, provider, tier] = prices
            yield described

    def describe(self, model: str, at: float, provider: str = "", tier: str = "") -> ModelDescribed:
        own = self._overrides.get(f"{provider}/{model}") or self._overrides.get(model, ModelSettings())
        listing = listing_of(provider, model)
        listed = listing.prices(tier, utc_time(at) if at else datetime.now(UTC))
        window = 0 if model in self._windows_from_agent or not listing.info else listing.info.context_window
        return ModelDescribed(
            at,
            model,
            _rates(listed, own),
            own.window or window or 0,
            provider,
            tier,
            search_fee=_base(listed.get("web_searches_kcount") or 0) / 1000,
            call_fee=_base(listed.get("requests_kcount") or 0) / 1000,
            assumed=bool(listed) and listing.assumed and own.input is None and own.output is None,
        )

    def knows(self, model: str, at: float) -> bool:
        """Whether anyone lists a price for a model that a command names."""
        return any(self.describe(name, at).rates for name in (model, model.rpartition("/")[2]))


def load_prices() -> None:
    """This takes a tenth of a second, which a live run must not spend while its agent is calling."""
    listing_of("", "claude-sonnet-4-6")


def _base(price: Any) -> float:
    return float(getattr(price, "base", price))


def _rates(listed: Mapping[str, Any], own: ModelSettings) -> tuple[Rates, ...]:
    steps: dict[str, dict[int, float]] = {}
    for name in ("input", "cache_read", "cache_write", "cache_write_1h", "output"):
        price = getattr(own, name)
        if price is None:
            price = listed.get(f"{name}_mtok")
        if price is not None:
            tiers = {tier.start: float(tier.price) for tier in getattr(price, "tiers", ())}
            steps[name] = {-1: _base(price), **tiers}
    if "input" not in steps or "output" not in steps:
        return ()
    steps.setdefault("cache_read", steps["input"])
    steps.setdefault("cache_write_1h", steps.setdefault("cache_write", steps["input"]))
    return tuple(
        Rates(**{name: by[max(s for s in by if s <= start)] for name, by in steps.items()}, above=start)
        for start in sorted({start for by in steps.values() for start in by})
    )
