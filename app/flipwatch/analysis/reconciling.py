"""Compare an agent's own sums with the listed calls that they cover."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from flipwatch.model.events import ModelCall, Totals
from flipwatch.model.usage import Usage

_DECORATION = re.compile(r"^.*(?:/|anthropic\.)|[-@]20\d\d-?\d\d-?\d\d.*|-latest$")


class Difference(NamedTuple):
    unlisted: list[ModelCall]
    """What the sums hold beyond the calls, as one call for each model."""
    holds_all: bool
    """The calls hold nothing beyond the sums."""


def compare(totals: Totals, calls: Sequence[ModelCall]) -> Difference:
    """In each class of tokens, the calls and the unlisted rest add up to the larger of the two sides.

    Names only decide which model the rest is booked under, as the two sides often name a model differently.
    """
    listed: dict[str, Usage] = {}
    latest: dict[str, ModelCall] = {}
    for call in calls:
        listed[call.model], latest[call.model] = listed.get(call.model, Usage()) + call.usage, call
    rests = dict(sorted(totals.by_model.items(), key=lambda item: -item[1].context))
    pairs = [(model, name) for model in rests for name in listed]
    for model, name in sorted(
        pairs, key=lambda pair: (pair[0] != pair[1], not _alike(*pair), pair[0] in listed)
    ):
        rests[model], listed[name] = rests[model] - listed[name], listed[name] - rests[model]
    unlisted = []
    for model, rest in rests.items():
        if rest:
            rest = replace(rest, cache_write_1h=min(rest.cache_write_1h, rest.cache_write))
            # The sizes of its calls are unknown, so it is priced as a short prompt.
            call = ModelCall(totals.at, "", totals.session, model, rest, "side", context=1)
            like = latest.get(model, call)
            unlisted.append(replace(call, provider=like.provider, tier=like.tier))
    return Difference(unlisted, not any(listed.values()))


def _alike(one: str, other: str) -> bool:
    return _DECORATION.sub("", one) == _DECORATION.sub("", other)


def with_share_of_cost(call: ModelCall, totals: Totals) -> ModelCall:
    """Where the agent logs one cost for all calls of a model, each gets its part of it."""
    cost, whole = totals.dollars.get(call.model), totals.by_model.get(call.model, Usage()).equivalent(0.1)
    return replace(call, dollars=cost * call.usage.equivalent(0.1) / whole) if cost and whole else call
