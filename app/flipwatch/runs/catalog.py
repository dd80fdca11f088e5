"""List stored runs and agents' sessions."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from math import inf
from pathlib import Path
from typing import Literal

from flipwatch.agents.formats import FORMATS
from flipwatch.agents.log_format import Session
from flipwatch.agents.stored import modified_time
from flipwatch.analysis.state import RunState
from flipwatch.discovery.targets import live_sessions
from flipwatch.logs.read_ahead import can_read_ahead, read_ahead
from flipwatch.model.errors import UserError
from flipwatch.pricing.prices import ModelSettings, load_prices
from flipwatch.runs.feed import open_replay
from flipwatch.runs.names import SHORT_ID
from flipwatch.runs.store import StoredRun, stored_runs

_MANY_ENTRIES = 40


@dataclass(frozen=True)
class Entry:
    source: StoredRun | Session
    kind: Literal["run", "session"]
    id: str
    agent: str
    live: bool
    modified: float
    # The rest is filled in by `summarise`.
    summarised: bool = False
    folder: str = ""
    outcome: str = ""
    """Or, while it is live, its phase."""
    equivalent: int | None = None
    cost_usd: float | None = None
    known_cost_usd: float | None = None
    """Without the models that have no price."""
    context: int | None = None
    alerts: int = 0
    oscillating: bool = False
    problem: str = ""
    """Why it could not be read."""

    @property
    def path(self) -> Path:
        return self.source.journal if isinstance(self.source, StoredRun) else self.source.path

    @property
    def short_id(self) -> str:
        """The end of a session's id, because some agents' ids begin with the time."""
        return self.id[-SHORT_ID:]


def entries() -> list[Entry]:
    """Live ones first, and then the newest. No log is read."""
    live = live_sessions()
    runs = stored_runs()
    found = [Entry(run, "run", run.id, "", run.is_live(), modified_time(run.journal)) for run in runs]
    # A run stands for its sessions, unless one of them has been resumed since.
    supervised_until = {
        id: inf if entry.live else entry.modified
        for entry in sorted(found, key=lambda entry: (entry.live, entry.modified))
        for id in StoredRun(entry.path.parent).session_ids
    }
    for session in (session for format in FORMATS for session in format.sessions(os.environ)):
        if session.modified > supervised_until.get(session.id, -inf):
            agent = session.format.name
            found.append(Entry(session, "session", session.id, agent, session in live, session.modified))
    return sorted(found, key=lambda each: (not each.live, each.kind != "run" and each.live, -each.modified))


def summaries(found: Sequence[Entry], models: Mapping[str, ModelSettings]) -> Iterator[Entry]:
    """Of a long list, a child process reads the second half meanwhile."""
    if len(found) < _MANY_ENTRIES or not can_read_ahead():
        return (summarise(entry, models) for entry in found)
    load_prices()  # once for both
    middle = len(found) // 2
    first, second = (
        (summarise(entry, models) for entry in half) for half in (found[:middle], found[middle:])
    )
    return chain(first, read_ahead(second))


def summarise(entry: Entry, models: Mapping[str, ModelSettings]) -> Entry:
    try:
        state = RunState().apply_all(open_replay(entry.source, models).read(final=not entry.live))
    except UserError as error:
        return replace(entry, summarised=True, problem=str(error))
    return replace(
        entry,
        summarised=True,
        agent=state.agent or entry.agent,
        folder=state.cwd,
        outcome=state.phase if entry.live else state.outcome,
        equivalent=round(state.spent) if state.spend.measured else None,
        cost_usd=state.spend.dollars,
        known_cost_usd=state.spend.known_dollars or state.spend.dollars,
        context=state.context.last,
        alerts=len(state.alerts),
        oscillating=any(file.worst == "oscillating" for file in state.files.by_path.values()),
    )
