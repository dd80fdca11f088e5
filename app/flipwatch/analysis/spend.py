"""Count every model call once, and price it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from flipwatch.analysis.checkpoint import Copyable
from flipwatch.model.events import Accuracy, Estimate, ModelCall, ModelDescribed, Totals
from flipwatch.model.usage import Usage

Key = TypeVar("Key")

BURN_WINDOW_SECONDS = 300


class Charge(Struct, frozen=True, gc=False):
    call: ModelCall
    dollars: float | None
    position: int
    """The index of the event that first reported it."""


class Share(Struct, frozen=True):
    calls: int = 0
    usage: Usage = Usage()
    dollars: float | None = 0.0


def _share_of(charges: list[Charge]) -> Share:
    classes = zip(*[astuple(charge.call.usage) for charge in charges], strict=True)
    prices = [charge.dollars for charge in charges if charge.dollars is not None]
    calls = len([charge for charge in charges if charge.call.id])
    return Share(calls, Usage(*map(sum, classes)), sum(prices) if len(prices) == len(charges) else None)


class Spend(Copyable):
    def __init__(self) -> None:
        self.calls: list[Charge] = []
        self.usage = Usage()
        self.known_dollars = 0.0
        self.has_gaps = False
        """Calls are known to have gone uncounted."""
        self.unpriced: set[str] = set()
        """Models that were used and have no known price."""
        self.models: dict[str, ModelDescribed] = {}
        self._estimate: Charge | None = None
        self._index: dict[str, int] = {}
        self._inexact: dict[str, ModelCall] = {}
        self._totals: dict[str, Totals] = {}
        self._unlisted: dict[tuple[str, float], tuple[Charge, ...]] = {}

    @property
    def measured(self) -> bool:
        return bool(self.calls or self.usage)

    @property
    def is_output_estimate(self) -> bool:
        """Only visible output has been counted."""
        return self._estimate is not None

    @property
    def call_count(self) -> int | None:
        """None where the source gives only sums or an estimate."""
        return None if self.usage and not self.calls else len(self.calls)

    @property
    def dollars(self) -> float | None:
        return None if self.unpriced or not self.measured else self.known_dollars

    @property
    def accuracy(self) -> Accuracy:
        if self._estimate or any(call.accuracy == "estimated" for call in self._inexact.values()):
            return "estimated"
        complete = all(totals.complete for totals in self._totals.values())
        return "exact" if complete and not (self._inexact or self.has_gaps) else "lower-bound"

    @property
    def cache_hit_rate(self) -> float | None:
        return self.usage.cache_read / self.usage.context if self.usage.context else None

    def charges(self) -> Iterator[Charge]:
        """The calls, and then what the agent's own totals hold beyond them."""
        yield from self.calls
        if self._estimate:
            yield self._estimate
        for unlisted in self._unlisted.values():
            yield from unlisted

    def shares(self, key: Callable[[ModelCall], Key]) -> dict[Key, Share]:
        groups: defaultdict[Key, list[Charge]] = defaultdict(list)
        for charge in self.charges():
            groups[key(charge.call)].append(charge)
        return {name: _share_of(charges) for name, charges in groups.items()}

    def burn_rate(self, now: float, start: float, cache_weight: float) -> float | None:
        """Equivalent tokens a second, over the last few minutes."""
        since = max(start, now - BURN_WINDOW_SECONDS)
        if self._estimate:
            return self.usage.output / (now - start) if now - start >= 1 else None
        recent = takewhile(lambda charge: charge.call.at >= since, reversed(self.calls))
        spent = sum(charge.call.usage.equivalent(cache_weight) for charge in recent)
        return spent / (now - since) if start and now - since >= 1 else None

    def describe(self, news: ModelDescribed) -> None:
        known = self.models.get(news.model, news)
        rates, window = news.rates or known.rates, news.window or known.window
        self.models[news.model] = replace(news, rates=rates, window=window)

    def add_call(self, call: ModelCall, position: int) -> int:
        """Returns the call's index in `calls`."""
        if self._estimate:
            self._drop_estimate()
        index = self._index.setdefault(call.id, len(self.calls))
        if index == len(self.calls):
            self.calls.append(self._charge(call, position))
        else:
            earlier = self.calls[index]
            self._refund(earlier)
            accuracy = "exact" if call.accuracy == "exact" else earlier.call.accuracy
            call = replace(earlier.call, usage=earlier.call.usage | call.usage, accuracy=accuracy)
            self.calls[index] = self._charge(call, earlier.position)
            self._inexact.pop(call.id, None)
        if call.accuracy != "exact":
            self._inexact[call.id] = call
        if (totals := self._totals.get(call.session)) and 0 < call.at <= totals.at:
            self.add_totals(totals, position)  # the totals already held this call
        return index

    def add_totals(self, totals: Totals, position: int) -> None:
        if self._estimate:
            self._drop_estimate()
        self._totals[totals.session] = totals
        listed: dict[str, Usage] = {}
        for charge in self.calls:
            call = charge.call
            if call.session == totals.session and totals.since <= call.at <= totals.at:
                listed[call.model] = listed.get(call.model, Usage()) + call.usage
                if call.accuracy == "lower-bound" and call.model in totals.by_model:
                    self._inexact.pop(call.id, None)
        for charge in self._unlisted.pop((totals.session, totals.since), ()):
            self._refund(charge)
        # A gateway can answer under another name than the one that the agent asked for and sums under.
        renamed = sum((usage for model, usage in listed.items() if model not in totals.by_model), Usage())
        unlisted = []
        for model, usage in sorted(totals.by_model.items(), key=lambda item: -item[1].context):
            rest = usage - listed.get(model, Usage())
            if model not in listed:
                rest, renamed = rest - renamed, renamed - rest
            if rest:
                # Its calls' sizes are unknown, so it is priced at the base tier.
                call = ModelCall(totals.at, "", totals.session, model, rest, "side", context=1)
                unlisted.append(self._charge(call, position))
        self._unlisted[totals.session, totals.since] = tuple(unlisted)

    def add_estimate(self, estimate: Estimate, position: int) -> None:
        if self._estimate or not self.measured:
            self._drop_estimate()
            call = ModelCall(estimate.at, "", "", "", Usage(output=estimate.tokens), "side", "", "estimated")
            self._estimate = self._charge(call, position)

    def _drop_estimate(self) -> None:
        self._estimate, self.usage, self.unpriced = None, Usage(), set()

    def _charge(self, call: ModelCall, position: int) -> Charge:
        self.usage += call.usage
        described, size = self.models.get(call.model), call.prompt_size
        for rates in reversed(described.rates if described else ()):
            if size > rates.above:
                dollars = rates.cost(call.usage)
                self.known_dollars += dollars
                return Charge(call, dollars, position)
        self.unpriced.add(call.model)
        return Charge(call, None, position)

    def _refund(self, charge: Charge) -> None:
        self.usage -= charge.call.usage
        self.known_dollars -= charge.dollars or 0.0
