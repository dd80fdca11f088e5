"""What the fold concludes, with its evidence."""

from typing import Literal

from msgspec import Struct

from flipwatch.model.limits import Action

LimitKind = Literal["tokens", "dollars", "time", "edits"]
AlertKind = Literal[
    LimitKind, "budget-warning", "oscillation", "repeated-failure", "no-edits", "trouble", "unmetered"
]
LIMIT_KINDS: dict[AlertKind, str] = {
    "tokens": "budget_tokens",
    "dollars": "budget_usd",
    "time": "max_time",
    "edits": "max_edits_per_file",
}
"""Each with its field in `Limits`."""


class Alert(Struct, frozen=True):
    kind: AlertKind
    message: str
    path: str = ""
    action: Action = "warn"
    """What the limits say should happen."""
    at: float = 0.0
    position: int = 0
    spent: float = 0.0
    """Equivalent tokens when it was raised."""
    dollars: float | None = None

    @property
    def quiet(self) -> bool:
        """A hint, which rings no bell."""
        return self.kind in ("repeated-failure", "no-edits")

    @property
    def stops(self) -> bool:
        return self.action in ("pause", "kill")

    @property
    def outcome(self) -> Literal["limit", "oscillation"]:
        """The run's outcome if this alert stops it."""
        return "oscillation" if self.kind in ("oscillation", "edits") else "limit"
