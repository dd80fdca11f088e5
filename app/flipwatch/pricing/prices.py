"""Tell the fold each model's prices and window just before they are needed."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from flipwatch.model.events import Event, ModelCall, ModelDescribed, Totals
from flipwatch.model.units import utc_time
from flipwatch.model.usage import Count, Rates

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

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
        self._checked: set[tuple[str, float]] = set()
        self._rates: dict[str, tuple[Rates, ...]] = {}
        self._windows_from_agent: set[str] = set()

    def annotate(self, events: Iterable[Event]) -> Iterator[Event]:
        for event in events:
            if type(event) is ModelCall:
                if (event.model, event.at // _PRICE_PERIOD_SECONDS) not in self._checked:
                    yield from self._announce(event.model, event.at)
            elif type(event) is Totals:
                for model in event.by_model:
                    yield from self._announce(model, event.at)
            elif type(event) is ModelDescribed:
                if self._overrides.get(event.model, ModelSettings()).window:
                    continue
                self._windows_from_agent.add(event.model)
            yield event

    def _announce(self, model: str, at: float) -> Iterator[ModelDescribed]:
        self._checked.add((model, at // _PRICE_PERIOD_SECONDS))
        described = self.describe(model, at)
        if self._rates.get(model) != described.rates:
            self._rates[model] = described.rates
            yield described

    def describe(self, model: str, at: float) -> ModelDescribed:
        own = self._overrides.get(model, ModelSettings())
        info = _published(model) if model else None
        listed_window = 0 if model in self._windows_from_agent or not info else info.context_window
        return ModelDescribed(at, model, _rates(info, own, at), own.window or listed_window or 0)


def load_prices() -> None:
    """This takes a tenth of a second, which a live run must not spend while its agent is calling."""
    _published("claude-sonnet-4-6")


@cache
def _published(model: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import get_snapshot

    name = model.rpartition("/")[2].removesuffix("[1m]")
    for provider in (None, "aws", "openrouter"):
        try:
            return get_snapshot().find_provider_model(name, None, provider, None)[1]
        except LookupError:
            continue
    return None


def _rates(info: "ModelInfo | None", own: ModelSettings, at: float) -> tuple[Rates, ...]:
    published = info.get_prices(utc_time(at) if at else datetime.now(UTC)) if info else None
    steps: dict[str, dict[int, float]] = {}
    for name in ("input", "cache_read", "cache_write", "cache_write_1h", "output"):
        price = getattr(own, name)
        if price is None:
            price = getattr(published, f"{name}_mtok", None)
        if price is not None:
            tiers = {tier.start: float(tier.price) for tier in getattr(price, "tiers", ())}
            steps[name] = {-1: float(getattr(price, "base", price)), **tiers}
    if "input" not in steps or "output" not in steps:
        return ()
    steps.setdefault("cache_read", steps["input"])
    steps.setdefault("cache_write_1h", steps.setdefault("cache_write", steps["input"]))
    return tuple(
        Rates(**{name: by[max(s for s in by if s <= start)] for name, by in steps.items()}, above=start)
        for start in sorted({start for by in steps.values() for start in by})
    )
