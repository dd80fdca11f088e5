"""Tell apart a run's main agent, those that work beside it, and those that a tool started."""

from collections import defaultdict
from contextlib import suppress
from itertools import count, takewhile
from typing import NamedTuple

import psutil
from msgspec.structs import replace

from flipwatch.agents.launchers import recognise_command
from flipwatch.model import events
from flipwatch.model.events import Event
from flipwatch.processes.process_tree import is_alive


class Role(NamedTuple):
    lane: int = 0
    """Agents that work at the same time have different lanes. Those of a loop share one."""
    parent: str = ""
    """The session whose tool started it."""

    def cast(self, event: Event, label: str) -> Event | None:
        """The event as the run should see it. The fold does the same for a model call, by its session."""
        if not (self.lane or self.parent):
            return event
        match event:
            case events.SessionStarted():
                return replace(event, lane=self.lane, parent=self.parent)
            case events.Prompt():
                return self.cast(events.Output(event.at, "notice", f"Its task: {event.text}"), label)
            case events.Output() | events.ToolCall():
                return replace(event, lane=self.lane, subagent=event.subagent or (self.parent and label))
            case events.Compaction() if not self.parent:
                return replace(event, lane=self.lane)
            case events.Compaction() | events.PhaseChanged():
                return None
        return event


class Roster:
    """A wrapper and the program behind it write the same session, and so count as one agent."""

    def __init__(self) -> None:
        self._roles: dict[str, Role] = {}
        self._written: defaultdict[psutil.Process, list[str]] = defaultdict(list)

    def __contains__(self, session: object) -> bool:
        return session in self._roles

    def role_of(self, session: str) -> Role:
        return self._roles.get(session, Role())

    def claim(self, process: psutil.Process, session: str) -> None:
        if session not in (own := self._written[process]):
            own.append(session)
            if session not in self._roles:
                self._roles[session] = self.role_of(own[0]) if len(own) > 1 else self._new_role(process)

    def _new_role(self, process: psutil.Process) -> Role:
        with suppress(psutil.Error):
            ancestors = process.parents()
            unhosted = list(takewhile(lambda ancestor: not _is_host(ancestor), ancestors))
            if parent := next((each[-1] for above in unhosted if (each := self._written.get(above))), ""):
                return Role(self.role_of(parent).lane, self.role_of(parent).parent or parent)
            if unhosted != ancestors:
                return Role()  # the session was handed over to a daemon
        others = (ids for other, ids in list(self._written.items()) if other != process and is_alive(other))
        taken = {self.role_of(id).lane for ids in others for id in ids[-1:]}
        return Role(next(lane for lane in count() if lane not in taken))


def _is_host(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return recognise_command(process.cmdline())[0].serves_others(process)
    return False
