"""Compare a run with its limits."""

from collections.abc import Callable, Iterator

from flipwatch.analysis.alerts import Alert, AlertKind
from flipwatch.analysis.checkpoint import Copyable
from flipwatch.analysis.spend import Spend
from flipwatch.model.events import Unmetered
from flipwatch.model.limits import WARNING_SHARE, Limits
from flipwatch.model.units import format_dollars, format_duration, format_size
from flipwatch.model.usage import Usage

_NAMES = {"tokens": "token budget", "dollars": "dollar budget", "time": "time limit"}


class Budget(Copyable):
    def __init__(self, limits: Limits) -> None:
        self.set(limits)
        self.since = 0.0
        self._known_unpriced: set[str] = set()
        self._usage_before = Usage()
        self._dollars_before = 0.0
        self._edits: dict[str, int] = {}

    def set(self, limits: Limits, is_backstop: bool = False) -> None:
        self.limits, self.is_backstop = limits, is_backstop
        self.exceeded: dict[AlertKind, Alert] = {}
        self._warned: set[AlertKind] = set()

    @property
    def blocking(self) -> Alert | None:
        """An exceeded limit that forbids going on."""
        return next((alert for alert in self.exceeded.values() if alert.action != "warn"), None)

    @property
    def limits_spend(self) -> bool:
        """The user has set a limit on tokens or dollars."""
        return bool(self.limits.budget_usd or (self.limits.budget_tokens and not self.is_backstop))

    def start_counting(self, at: float, spend: Spend) -> None:
        self.since, self._usage_before, self._dollars_before = at, spend.usage, spend.known_dollars
        self._edits = {}

    def tokens_used(self, spend: Spend) -> float:
        return (spend.usage - self._usage_before).equivalent(self.limits.cache_weight)

    def dollars_used(self, spend: Spend) -> float:
        return spend.known_dollars - self._dollars_before

    def check_spend(self, spend: Spend) -> Iterator[Alert]:
        if tokens := self.limits.budget_tokens:
            yield from self._check("tokens", self.tokens_used(spend), tokens, format_size)
        if dollars := self.limits.budget_usd:
            yield from self._check("dollars", self.dollars_used(spend), dollars, format_dollars)
            for model in sorted(spend.unpriced - self._known_unpriced):
                self._known_unpriced.add(model)
                gap = f"No price is known for {model or 'this model'}, so the dollar budget leaves it out."
                yield Alert("trouble", f"{gap} Set its price in flipwatch.toml, or use --budget-tokens.")

    def check_time(self, now: float) -> Iterator[Alert]:
        if self.limits.max_time and self.since:
            yield from self._check("time", now - self.since, self.limits.max_time, format_duration)

    def go_blind(self, event: Unmetered) -> Alert:
        """A budget that cannot be counted counts as used up."""
        if event.is_certain and self.limits_spend:
            return self._exceed("unmetered", event.message)
        return Alert("unmetered", event.message)

    def count_edit(self, path: str) -> Iterator[Alert]:
        self._edits[path] = self._edits.get(path, 0) + 1
        return self.check_edits(path)

    def check_edits(self, path: str = "") -> Iterator[Alert]:
        """Without a path, checks the file that has been edited most."""
        if (limit := self.limits.max_edits_per_file) and "edits" not in self.exceeded:
            path = path or max(self._edits, key=self._edits.__getitem__, default="")
            if (edits := self._edits.get(path, 0)) > limit:
                message = f"{path} has been edited {edits} times; the limit is {limit}."
                yield self._exceed("edits", message, path)

    def _check(
        self, kind: AlertKind, used: float, limit: float, show: Callable[[float], str]
    ) -> Iterator[Alert]:
        if kind in self.exceeded:
            return
        if used >= limit:
            yield self._exceed(kind, f"The {_NAMES[kind]} is used up: {show(used)} of {show(limit)}.")
        elif used >= WARNING_SHARE * limit and kind not in self._warned:
            self._warned.add(kind)
            message = f"{used / limit:.0%} of the {_NAMES[kind]} is used: {show(used)} of {show(limit)}."
            yield Alert("budget-warning", message)

    def _exceed(self, kind: AlertKind, message: str, path: str = "") -> Alert:
        self.exceeded[kind] = Alert(kind, message, path, self.limits.on_budget)
        return self.exceeded[kind]
