"""Token counts and costs as pi logs them."""

from msgspec import Struct, field

from flipwatch.model.usage import Count, Usage, logged_dollars


class Tokens(Struct, rename="camel", gc=False):
    input: Count | None = 0
    cache_read: Count | None = 0
    cache_write: Count | None = 0
    output: Count | None = 0
    long_lived: Count | None = field(default=0, name="cacheWrite1h")
    cost: object = None
    turns: Count | None = 0
    """Only in a subagent's sums."""

    @property
    def dollars(self) -> float | None:
        """pi logs 0 for a model whose price it does not know, and a negative cost for a router."""
        total = self.cost.get("total") if isinstance(self.cost, dict) else self.cost
        return logged_dollars(total) or None

    def classes(self) -> Usage:
        write = self.cache_write or 0
        long_lived = min(self.long_lived or 0, write)
        return Usage(self.input or 0, self.cache_read or 0, write, self.output or 0, long_lived)
