"""What fills the context, and spend by model, subagent and session."""

from collections.abc import Callable, Iterator
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen

from flipwatch.analysis.composition import composition
from flipwatch.analysis.state import RunState
from flipwatch.model.events import ModelCall
from flipwatch.model.text import one_line
from flipwatch.model.units import format_size
from flipwatch.reports.wording import short_cost
from flipwatch_widgets.bars import Hint, KeyBar, Status, StatusBar
from flipwatch_widgets.share_table import ShareRow, Shares, ShareTable

_ROWS = 30
_THREADS = {"main": "main thread", "compaction": "compactions", "side": "side calls"}


class BreakdownScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,s,q", "dismiss", tooltip="Back to the run")]

    def __init__(self, state: RunState) -> None:
        super().__init__()
        self._state = state

    def compose(self) -> ComposeResult:
        state = self._state
        spent = f"{format_size(state.spent)} equivalent tokens" if state.spend.measured else "no usage"
        yield StatusBar(Status("SPEND", "info", one_line(state.agent, 24), doing=spent))
        yield VerticalScroll(*map(ShareTable, _tables(state)))
        yield KeyBar((Hint("esc", "Back", "dismiss"),))


def _tables(state: RunState) -> Iterator[Shares]:
    parts = composition(state)
    total = sum(part.tokens for part in parts)
    rows = (ShareRow(one_line(p.label), p.tokens / total, (format_size(p.tokens),)) for p in parts)
    remark = f"{format_size(total)}; the parts are estimates" if total else ""
    yield Shares("What fills the context", ("tokens",), tuple(rows), remark)
    numbers = {session: number for number, session in enumerate(state.sessions, 1)}
    yield _spend(state, "model", lambda call: call.model or "unknown model")
    yield _spend(state, "subagent", lambda call: call.subagent or _THREADS.get(call.kind, "subagents"))
    yield _spend(state, "session", lambda call: f"{numbers.get(call.session, '?')}  {call.session}")


def _spend(state: RunState, noun: str, key: Callable[[ModelCall], str]) -> Shares:
    weight, shares = state.limits.cache_weight, state.spend.shares(key)
    if len(shares) > _ROWS:
        named = set(sorted(shares, key=lambda name: -shares[name].usage.equivalent(weight))[:_ROWS])
        others = f"{len(shares) - _ROWS:,} others"
        shares = state.spend.shares(lambda call: key(call) if key(call) in named else others)
    rows = []
    for name, share in shares.items():
        tokens = share.usage.equivalent(weight)
        figures = (
            f"{share.calls:,}" if share.calls else "?",
            format_size(tokens),
            short_cost(share.dollars, share.known_dollars),
        )
        rows.append(ShareRow(one_line(name), tokens / (state.spent or 1), figures))
    if noun != "session":
        rows.sort(key=lambda row: -row.share)
    return Shares(f"Spend by {noun}", ("calls", "tokens", "dollars"), tuple(rows))
