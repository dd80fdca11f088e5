"""List stored runs and agents' sessions."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from flipwatch.agents import AGENTS
from flipwatch.agents.agent import Session, modified_time
from flipwatch.analysis.state import RunState
from flipwatch.config import configured
from flipwatch.errors import UserError
from flipwatch.feed import Feed
from flipwatch.journal.store import StoredRun, stored_runs
from flipwatch.opening import SHORT_ID, open_replay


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
    equivalent: int | None = None
    cost_usd: float | None = None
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
    from flipwatch.supervisor.targets import live_sessions

    live = live_sessions()
    found = [
        Entry(run, "run", run.id, "", run.is_live(), modified_time(run.journal)) for run in stored_runs()
    ]
    for agent in AGENTS:
        found += [
            Entry(s, "session", s.id, agent.name, s in live, s.modified) for s in agent.sessions(os.environ)
        ]
    return sorted(
        found, key=lambda entry: (not entry.live, entry.kind != "run" and entry.live, -entry.modified)
    )


def recording_of(entry: Entry) -> Feed:
    return open_replay(entry.source, configured({}, Path.cwd())[0]["models"])


def summarise(entry: Entry) -> Entry:
    try:
        state = RunState().apply_all(recording_of(entry).read(final=not entry.live))
    except UserError as error:
        return replace(entry, summarised=True, problem=str(error))
    return replace(
        entry,
        summarised=True,
        agent=state.agent or entry.agent,
        folder=state.cwd,
        outcome="running" if entry.live else state.outcome,
        equivalent=round(state.spent) if state.spend.measured else None,
        cost_usd=state.spend.dollars,
        context=state.context.last,
        alerts=len(state.alerts),
        oscillating=any(file.worst == "oscillating" for file in state.files.by_path.values()),
    )
