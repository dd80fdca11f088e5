"""Token counts as Anthropic's API reports them, and as Claude Code sums them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from flipwatch.model.events import CallKind, ModelCall, Totals
from flipwatch.model.usage import Count, Usage, logged_dollars

LONG_WINDOW_MARK = "[1m]"
_KINDS: dict[str, CallKind] = {"message": "main", "fallback_message": "main", "compaction": "compaction"}


class CacheCreation(Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = 0


class ServerToolUse(Struct, gc=False):
    web_search_requests: Count | None = 0


class ApiUsage(Struct, gc=False):
    input_tokens: Count | None = 0
    cache_read_input_tokens: Count | None = 0
    cache_creation_input_tokens: Count | None = 0
    output_tokens: Count | None = 0
    cache_creation: CacheCreation | None = None
    server_tool_use: ServerToolUse | None = None
    speed: str | None = None
    service_tier: str | None = None
    iterations: list[ApiUsage] | None = None
    type: str = "message"
    model: str | None = None

    def classes(self) -> Usage:
        write = self.cache_creation_input_tokens or 0
        long_lived = self.cache_creation and self.cache_creation.ephemeral_1h_input_tokens
        searches = self.server_tool_use and self.server_tool_use.web_search_requests
        fresh, read = self.input_tokens or 0, self.cache_read_input_tokens or 0
        return Usage(fresh, read, write, self.output_tokens or 0, min(long_lived or 0, write), searches or 0)

    def split(self, reply: ModelCall) -> Iterator[ModelCall]:
        """The calls behind a reply. Its own counts leave out those of advisors, fallbacks and compactions."""
        if not self.iterations:
            yield reply
            return
        for number, part in enumerate(self.iterations):
            usage = replace(part.classes(), web_searches=0 if number else reply.usage.web_searches)
            if usage:
                kind = _KINDS.get(part.type, "side")
                id, model = f"{reply.id}:{number}" if number else reply.id, part.model or reply.model
                yield replace(
                    reply, id=id, model=model, usage=usage, kind=reply.kind if kind == "main" else kind
                )


class ModelTotals(Struct, rename="camel", gc=False):
    input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    output_tokens: Count = 0
    long_lived: Count = field(default=0, name="cacheCreationEphemeral1hInputTokens")
    web_search_requests: Count = 0
    context_window: Count = 0
    cost: object = field(default=None, name="costUSD")
    cost_basis: str | None = None

    def classes(self) -> Usage:
        read, write = self.cache_read_input_tokens, self.cache_creation_input_tokens
        long_lived = min(self.long_lived, write)
        return Usage(self.input_tokens, read, write, self.output_tokens, long_lived, self.web_search_requests)


def totals_of(at: float, session: str, sums: Mapping[str, ModelTotals], knows_prices: bool) -> Totals:
    """Claude Code makes up a cost for a model that it does not know, so only its known ones are kept."""
    by_model: dict[str, Usage] = {}
    dollars: dict[str, float] = {}
    for name, each in sums.items():
        model = name.removesuffix(LONG_WINDOW_MARK)
        by_model[model] = by_model.get(model, Usage()) + each.classes()
        if (cost := logged_dollars(each.cost)) and (knows_prices or each.cost_basis == "list"):
            dollars[model] = dollars.get(model, 0) + cost
    return Totals(at, session, 0, by_model, timed=False, dollars=dollars)
