"""Find the run or the session that an id stands for, in any form in which flipwatch prints it."""

import os
from collections.abc import Iterable, Iterator
from typing import TypeVar

from flipwatch.agents.formats import FORMATS
from flipwatch.agents.log_format import Session
from flipwatch.agents.stored import modified_time
from flipwatch.model.errors import UserError
from flipwatch.runs.store import StoredRun, find_run, stored_runs

SHORT_ID = 8
_SHORTEST_END = 7
_MOST_CHOICES = 5

Found = TypeVar("Found", bound=Session | StoredRun)


def named(name: str) -> Session | StoredRun:
    """A main session; or the run that held it, if its log is gone; or a subagent, by its label."""
    mains: list[tuple[str, Session | StoredRun]] = [*_in_runs(), *_sessions()]
    label = name.rpartition(" ")[2]
    found = _pick(name, mains) or (len(label) >= _SHORTEST_END and _pick(label, _subagents()))
    if not found:
        hint = "; ".join(["`flipwatch ls` lists the runs and sessions", *unread_stores()])
        raise UserError(f"{name} is neither a file nor a run or session; {hint}")
    return found


def run_named(name: str) -> StoredRun:
    """By its own id, or by that of one of its sessions."""
    if run := find_run(name) or _pick(name, _in_runs()):
        return run
    if _pick(name, _sessions()):
        raise UserError(f"{name} is a session that no run supervises; open it with `flipwatch watch {name}`")
    raise UserError(f"there is no run {name}; `flipwatch ls` lists them")


def unread_stores() -> Iterator[str]:
    return (sentence for format in FORMATS for sentence in format.unread_stores(os.environ))


def _pick(name: str, candidates: Iterable[tuple[str, Found]]) -> Found | None:
    """By a whole id, its start or its end. Of several candidates with one id, the last is meant."""
    by_id = dict(candidates)
    if name and name in by_id:
        return by_id[name]
    is_end = len(name) >= _SHORTEST_END
    ids = sorted(id for id in by_id if name and (id.startswith(name) or (is_end and id.endswith(name))))
    if len({by_id[id] for id in ids}) > 1:
        raise UserError(f"{name} could be any of {', '.join(ids[:_MOST_CHOICES])}")
    return by_id[ids[0]] if ids else None


def _sessions() -> list[tuple[str, Session]]:
    sessions = (session for format in FORMATS for session in format.sessions(os.environ))
    return [(session.id, session) for session in sorted(sessions, key=lambda session: session.modified)]


def _subagents() -> Iterator[tuple[str, Session]]:
    return ((each.id, each) for format in FORMATS for each in format.subagents(os.environ))


def _in_runs() -> list[tuple[str, StoredRun]]:
    runs = sorted(stored_runs(), key=lambda run: (run.is_live(), modified_time(run.journal)))
    return [(id, run) for run in runs for id in run.session_ids]
