"""Count every model call once, and price it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from math import inf
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import astuple, replace

from flipwatch.analysis.checkpoint import Copyable
from flipwatch.analysis.reconciling import compare, with_share_of_cost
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
    known_dollars: float = 0.0


def _share_of(charges: list[Charge]) -> Share:
    classes = zip(*[astuple(charge.call.usage) for charge in charges], strict=True)
    prices = [charge.dollars for charge in charges if charge.dollars is not None]
    calls, known = len([charge for charge in charges if charge.call.id]), sum(prices)
    return Share(calls, Usage(*map(sum, classes)), known if len(prices) == len(charges) else None, known)


class Spend(Copyable):
    def __init__(self) -> None:
        self.calls: list[Charge] = []
        self.usage = Usage()
        self.known_dollars = 0.0
        self.has_gaps = False
        """Calls are known to have gone uncounted."""
        self.windows: dict[str, int] = {}
        self._prices: dict[tuple[str, str, str], ModelDescribed] = {}
        self._unpriced: Counter[str] = Counter()
        self._estimate: Charge | None = None
        self._index: dict[str, int] = {}
        self._inexact: dict[str, ModelCall] = {}
        self._totals: dict[str, Totals] = {}
        self._first_uncovered: dict[str, int] = {}
        """For each session, the index of its first main call since its latest totals."""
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
    def unpriced(self) -> set[str]:
        """Models that were used and have no known price."""
        return {model for model, charges in self._unpriced.items() if charges}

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

    def has_prices_for(self, call: ModelCall) -> bool:
        return (call.model, call.provider, call.tier) in self._prices

    def describe(self, news: ModelDescribed) -> None:
        if news.rates:
            self._prices[news.model, news.provider, news.tier] = news
        if news.window:
            self.windows[news.model] = news.window

    def add_call(self, call: ModelCall, position: int) -> int:
        """Returns the call's index in `calls`."""
        if self._estimate:
            self._drop_estimate()
        index = self._index.setdefault(call.id, len(self.calls))
        if index < len(self.calls):
            self._revise(index, _merged(self.calls[index].call, call))
        else:
            self.calls.append(self._charge(call, position))
            if call.accuracy != "exact":
                self._inexact[call.id] = call
        if totals := self._totals.get(call.session):
            if call.kind == "main" and call.at > totals.at:
                self._first_uncovered.setdefault(call.session, index)
            if self._covers(totals, index) and (call.at or not totals.timed):
                self._reconcile(totals, position)
        return index

    def add_totals(self, totals: Totals, position: int) -> None:
        if self._estimate:
            self._drop_estimate()
        self._totals[totals.session] = totals
        self._first_uncovered.pop(totals.session, None)
        self._reconcile(totals, position)

    def _covers(self, totals: Totals, index: int) -> bool:
        call = self.calls[index].call
        if call.session != totals.session or call.at < totals.since:
            return False
        return call.at <= totals.at or (
            not totals.timed and index < self._first_uncovered.get(call.session, inf)
        )

    def _reconcile(self, totals: Totals, position: int) -> None:
        """Charge what the totals hold beyond the calls that they cover, and nothing twice."""
        covered = {
            index: charge.call for index, charge in enumerate(self.calls) if self._covers(totals, index)
        }
        guessed = {index: call for index, call in covered.items() if call.accuracy == "estimated"}
        unlisted, holds_all = compare(totals, [call for i, call in covered.items() if i not in guessed])
        # Sums that are far below the estimates lack those calls too, and hold only some side call.
        are_measured = 2 * _size(unlisted) > _size(guessed.values())
        for index, call in covered.items():
            if index in guessed and are_measured:
                call = replace(call, usage=Usage(), context=call.prompt_size, accuracy="exact")
            if totals.dollars and self.calls[index].dollars is None:
                call = with_share_of_cost(call, totals)
            if call is not covered[index]:
                self._revise(index, call)
            if call.accuracy == "lower-bound" and (holds_all or call.model in totals.by_model):
                self._inexact.pop(call.id, None)
        for charge in self._unlisted.pop((totals.session, totals.since), ()):
            self._refund(charge)
        charges = (self._charge(with_share_of_cost(call, totals), position) for call in unlisted)
        self._unlisted[totals.session, totals.since] = tuple(charges)

    def add_estimate(self, estimate: Estimate, position: int) -> None:
        if self._estimate or not self.measured:
            self._drop_estimate()
            call = ModelCall(estimate.at, "", "", "", Usage(output=estimate.tokens), "side", "", "estimated")
            self._estimate = self._charge(call, position)

    def _drop_estimate(self) -> None:
        self._estimate, self.usage, self._unpriced = None, Usage(), Counter()

    def _revise(self, index: int, call: ModelCall) -> None:
        earlier = self.calls[index]
        self._refund(earlier)
        self.calls[index] = self._charge(call, earlier.position)
        if call.accuracy == "exact":
            self._inexact.pop(call.id, None)
        else:
            self._inexact[call.id] = call

    def _charge(self, call: ModelCall, position: int) -> Charge:
        self.usage += call.usage
        dollars = _cost(call, self._prices.get((call.model, call.provider, call.tier)))
        if dollars is None:
            self._unpriced[call.model] += 1
        else:
            self.known_dollars += dollars
        return Charge(call, dollars, position)

    def _refund(self, charge: Charge) -> None:
        self.usage -= charge.call.usage
        if charge.dollars is None:
            self._unpriced[charge.call.model] -= 1
        else:
            self.known_dollars -= charge.dollars


def _size(calls: Iterable[ModelCall]) -> int:
    return sum(call.usage.context + call.usage.output for call in calls)


def _merged(earlier: ModelCall, later: ModelCall) -> ModelCall:
    """Two reports of one call. A measurement beats an estimate, whichever came first."""
    if (earlier.accuracy == "estimated") != (later.accuracy == "estimated"):
        measured = later if earlier.accuracy == "estimated" else earlier
        earlier = replace(earlier, usage=measured.usage, accuracy=measured.accuracy)
    else:
        accuracy = "exact" if later.accuracy == "exact" else earlier.accuracy
        earlier = replace(earlier, usage=earlier.usage | later.usage, accuracy=accuracy)
    dollars = earlier.dollars if later.dollars is None else later.dollars
    return replace(
        earlier, provider=later.provider or earlier.provider, tier=later.tier or earlier.tier, dollars=dollars
    )


def _cost(call: ModelCall, prices: ModelDescribed | None) -> float | None:
    if prices and (call.dollars is None or not prices.assumed):
        for rates in reversed(prices.rates):
            if rates.above < 0 or call.prompt_size > rates.above:
                return rates.cost(call.usage) + prices.search_fee * call.usage.web_searches + prices.call_fee
    return call.dollars
