"""The session logs of one run, read together."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from flipwatch.agents.agent import Session
from flipwatch.errors import UserError
from flipwatch.events import Event, ModelDescribed, SessionStarted, Totals, Trouble
from flipwatch.sources.log import Log

_BUSY_FOR_SECONDS = 30.0
_QUIET_POLL_SECONDS = 0.5


@dataclass
class _Followed:
    log: Log
    since: float
    last_news: float
    last_read: float = 0.0
    failure: str = ""


class FollowedLogs:
    def __init__(self) -> None:
        self._logs: dict[Session, _Followed] = {}
        self._newest: _Followed | None = None

    def __contains__(self, session: object) -> bool:
        return session in self._logs

    @property
    def progress(self) -> float:
        return self._newest.log.progress if self._newest else 1.0

    def has(self, session_id: str) -> bool:
        return any(session.id == session_id for session in self._logs)

    def follow(self, session: Session, since: float, now: float) -> None:
        """What the session did before `since` is history, and not this run's."""
        if session not in self._logs:
            self._logs[session] = self._newest = _Followed(session.open(), since, now)

    def read(self, now: float, final: bool = False) -> Iterator[Event]:
        for followed in self._logs.values():
            busy = followed is self._newest or now - followed.last_news < _BUSY_FOR_SECONDS
            if busy or final or now - followed.last_read > _QUIET_POLL_SECONDS:
                yield from _read(followed, now, final)


def _read(followed: _Followed, now: float, final: bool) -> Iterator[Event]:
    followed.last_read = now
    try:
        for event in followed.log.read(final):
            followed.last_news = now
            if (event.since if isinstance(event, Totals) else event.at) >= followed.since:
                yield event
            elif isinstance(event, SessionStarted):
                yield replace(event, at=followed.since, resumed=True)
            elif isinstance(event, ModelDescribed):
                yield replace(event, at=followed.since)
    except UserError as error:
        if followed.failure != str(error):
            followed.failure = str(error)
            yield Trouble(now, f"Spend may be going uncounted: {error}")
