"""The session logs of one run, read together."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from flipwatch.agents.log_format import Session
from flipwatch.discovery.roster import Roster
from flipwatch.model.errors import UserError
from flipwatch.model.events import Edit, Event, ModelCall, ModelDescribed, SessionStarted, Totals, Trouble
from flipwatch.model.text import encodable
from flipwatch.supervisor.debug_log import log

_BUSY_FOR_SECONDS = 30.0
_QUIET_POLL_SECONDS = 0.5


class FollowedLogs:
    def __init__(self) -> None:
        self.roster = Roster()
        self._logs: dict[Session, _FollowedLog] = {}
        self._newest: _FollowedLog | None = None

    def __contains__(self, session: object) -> bool:
        return session in self._logs

    @property
    def progress(self) -> float:
        return self._newest.log.progress if self._newest else 1.0

    @property
    def paths(self) -> list[Path]:
        return [path for followed in self._logs.values() for path in followed.log.paths]

    def news_of(self, session: Session | None) -> float:
        """When its log last told anything."""
        return self._logs[session].last_news if session in self._logs else 0.0

    def follow(self, session: Session, since: float, may_have_past: bool = True) -> None:
        """What the log already holds from before `since` is its past, and not this run's."""
        if session not in self._logs:
            log.info("following %s", session.path)
            self._logs[session] = self._newest = _FollowedLog(session, since, may_have_past)

    def read(self, now: float, final: bool = False) -> Iterator[Event]:
        for session, followed in self._logs.items():
            busy = followed is self._newest or now - followed.last_news < _BUSY_FOR_SECONDS
            if busy or final or abs(now - followed.last_read) > _QUIET_POLL_SECONDS:
                role, label = (
                    self.roster.role_of(session.id),
                    SessionStarted(0, session.id, session.format.name).label,
                )
                yield from filter(None, (role.cast(event, label) for event in followed.read(now, final)))


class _FollowedLog:
    """A log's times only tell its past at the first read; after that they are kept within the run's."""

    def __init__(self, session: Session, since: float, may_have_past: bool) -> None:
        self.log = session.open()
        self.last_news = self.last_read = 0.0
        self._since, self._may_have_past = since, may_have_past
        self._past_ids: set[str] = set()
        self._failure = ""

    def read(self, now: float, final: bool) -> Iterator[Event]:
        self.last_read = now
        try:
            for event in self.log.read(final):
                self.last_news = now
                if not self._is_past(event):
                    yield self._within_the_run(event, now)
                elif isinstance(event, SessionStarted):
                    yield replace(event, at=self._since, resumed=True)
                elif isinstance(event, ModelDescribed):
                    yield replace(event, at=self._since)
                elif isinstance(event, ModelCall | Edit):
                    self._past_ids.add(event.id)
        except UserError as error:
            if self._failure != str(error):
                self._failure = str(error)
                yield Trouble(now, encodable(f"Spend may be going uncounted: {error}"))
        self._may_have_past = False

    def _is_past(self, event: Event) -> bool:
        if self._past_ids and isinstance(event, Totals):
            return True  # it sums the past too
        if self._may_have_past and 0 < event.at < self._since:
            return event.at != math.floor(self._since)  # some logs have whole seconds only
        return isinstance(event, ModelCall | Edit) and event.id in self._past_ids

    def _within_the_run(self, event: Event, now: float) -> Event:
        if self._since <= event.at <= now:
            return event
        latest = time.time()
        return event if self._since <= event.at <= latest else replace(event, at=latest)
