"""Keep what an agent's stdout says in reserve, in case its log never turns up."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from flipwatch.agents.launcher import Launcher
from flipwatch.model.events import Event, ModelCall, SessionStarted, Totals

_STDOUT_LAG_SECONDS = 0.25
_LOG_DUE_AFTER_SPEND_SECONDS = 0.25


@dataclass
class _Held:
    agent: Launcher
    events: list[Event] = field(default_factory=list)
    due: float | None = None


class StreamStandby:
    """A session's transcript comes from its log or from stdout, and never from both."""

    def __init__(self) -> None:
        self.in_use: set[str] = set()
        """The sessions that are read from stdout."""
        self._held: dict[str, _Held] = {}
        self._logged: set[str] = set()
        self._session, self._since = "", 0.0

    @property
    def awaited(self) -> dict[str, Launcher]:
        """The sessions whose logs have yet to be found."""
        return {id: held.agent for id, held in self._held.items()}

    def has_spent(self, session_id: str) -> bool:
        return bool(self._held[session_id].due)

    def expect(self, agent: Launcher, session_id: str) -> None:
        self._held[session_id] = _Held(agent)

    def found_log(self, session_id: str) -> None:
        self._logged.add(session_id)
        self._held.pop(session_id, None)

    def offer(self, agent: Launcher, event: Event, is_logged: bool, age: float) -> Iterator[Event]:
        """Pass an event on, hold it or drop it. `is_logged` says that a log has this stream's transcript."""
        if isinstance(event, SessionStarted):
            self._session, self._since = event.id, event.at - _STDOUT_LAG_SECONDS
        if self._session in self.in_use:
            yield event
        elif isinstance(event, Totals) and agent.format.stream_totals_are_per_launch:
            yield replace(event, since=self._since)
        elif not (is_logged or self._session in self._logged):
            held = self._held.setdefault(self._session, _Held(agent))
            held.events.append(event)
            if isinstance(event, ModelCall | Totals):
                held.due = held.due or age + _LOG_DUE_AFTER_SPEND_SECONDS
        elif isinstance(event, ModelCall):
            yield event  # the log may stop

    def take_overdue(self, age: float, final: bool) -> Iterator[tuple[str, Launcher, list[Event]]]:
        for id, held in list(self._held.items()):
            if held.due and (final or age > held.due):
                self.in_use.add(id)
                yield id, held.agent, self._held.pop(id).events
