"""When the agent's tools ran, by the log's own times."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from math import inf
from typing import NamedTuple

from flipwatch.model import events

_SLACK_BEFORE_SECONDS = 0.2
_SLACK_AFTER_SECONDS = 0.25
_INSTANT_SECONDS = 0.001
_CLOCK_TICK_SECONDS = 0.005
_UNTIMED_EDIT_SECONDS = 2.0
_UNSEEN_SECONDS = 0.3
_PATIENCE_SECONDS = 1.0
_LATE_LOG_PATIENCE_SECONDS = 20.0
_RECENT_RUNS = 20
_REMEMBERED_RUNS = 500


@dataclass(slots=True)
class ToolRun:
    """One tool call, from its start to its result."""

    id: str
    kind: events.ToolKind
    target: str
    start: float
    quiet_since: float
    """The time of the log's previous event, which bounds the start of a tool that is logged at its end."""
    end: float = inf

    def can_change(self, path: str) -> bool:
        if self.kind == "edit" and self.target:
            return path.rpartition("/")[2] in self.target
        return self.kind != "read"


class Period(NamedTuple):
    """When a logged edit can have been made."""

    start: float
    end: float
    earlier_runs: list[ToolRun]
    """The latest first."""

    @property
    def follows_shell(self) -> bool:
        """A tool that does not log its edits ran so shortly before that the watcher may have missed one."""
        previous = self.earlier_runs[:1]
        return any(run.kind != "edit" and self.start - run.end < _UNSEEN_SECONDS for run in previous)

    def shell_ran_at(self, at: float) -> bool:
        """Whether an earlier tool that does not log its edits was running at that moment."""
        shells = (run for run in self.earlier_runs if run.kind != "edit")
        return any(run.start - _CLOCK_TICK_SECONDS <= at <= run.end for run in shells)


class ToolRuns:
    def __init__(self) -> None:
        self._runs: deque[ToolRun] = deque(maxlen=_REMEMBERED_RUNS)
        self._open: dict[str, ToolRun] = {}
        self._latest_at = self._previous_at = self._replied_at = 0.0
        self._has_seen_a_tool_running = False

    def note(self, batch: Iterable[events.Event]) -> None:
        """Take the events of one read of the log."""
        for event in batch:
            if event.at > self._latest_at + _INSTANT_SECONDS:
                self._previous_at, self._latest_at = self._latest_at, event.at
            match event:
                case events.ToolCall() if event.id not in self._open:
                    self._open[event.id] = ToolRun(
                        event.id, event.kind, event.target, event.at, self._previous_at or event.at
                    )
                    self._runs.append(self._open[event.id])
                case events.ToolResult() if run := self._open.pop(event.id, None):
                    run.end = event.at
                    if run.end - run.start < _INSTANT_SECONDS and run.kind != "edit":  # logged at its end
                        run.start = min(run.start, run.quiet_since)
                case events.SessionStarted(lane=0, parent="") | events.Prompt():
                    for run in self._open.values():
                        run.end = event.at
                    self._open.clear()
                case events.ModelCall(kind="main"):
                    self._replied_at = event.at
        self._has_seen_a_tool_running = self._has_seen_a_tool_running or bool(self._open)

    def running_at(self, at: float, path: str) -> ToolRun | None:
        """The tool most likely to have changed that file at that moment."""
        runs = [
            run
            for run in (*self._open.values(), *self._runs)
            if run.start - _SLACK_BEFORE_SECONDS <= at <= run.end + _SLACK_AFTER_SECONDS
            and run.can_change(path)
        ]
        return min(
            runs,
            key=lambda run: (run.kind == "delegate", max(run.start - at, at - run.end, 0), -run.start),
            default=None,
        )

    def period_of(self, edit: events.Edit) -> Period:
        latest_first = (run for run in reversed(self._runs) if run.kind not in ("read", "delegate"))
        if own := next((run for run in latest_first if run.id == edit.tool), None):
            start = own.quiet_since if own.end - own.start < _INSTANT_SECONDS else own.start
            return Period(min(start, edit.at), edit.at, list(islice(latest_first, _RECENT_RUNS)))
        return Period(edit.at - _UNTIMED_EDIT_SECONDS, edit.at, [])

    def patience(self, at: float) -> float:
        """How long to wait for a tool that would explain a change made at that moment.

        Some agents log a tool only when it ends. Waiting is harmless: an outside edit triggers nothing.
        """
        logs_late = self._runs and not self._has_seen_a_tool_running
        moved_on = self._replied_at > at + _SLACK_AFTER_SECONDS
        return _LATE_LOG_PATIENCE_SECONDS if logs_late and not moved_on else _PATIENCE_SECONDS
