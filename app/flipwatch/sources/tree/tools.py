"""When the agent's tools ran, by the log's own times."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

from flipwatch.events import Edit, Event, ModelCall, Prompt, SessionStarted, ToolCall, ToolKind, ToolResult
from flipwatch.sources.tree.history import Period

_SLACK_BEFORE_SECONDS = 0.05
_SLACK_AFTER_SECONDS = 0.25
_INSTANT_SECONDS = 0.001
_UNTIMED_EDIT_SECONDS = 2.0
_PATIENCE_SECONDS = 1.0
_LATE_LOG_PATIENCE_SECONDS = 20.0
_REMEMBERED_RUNS = 500


@dataclass(slots=True)
class Run:
    id: str
    kind: ToolKind
    start: float
    quiet_since: float
    """When the log last spoke before it."""
    end: float = inf


class Tools:
    def __init__(self) -> None:
        self._runs: deque[Run] = deque(maxlen=_REMEMBERED_RUNS)
        self._open: dict[str, Run] = {}
        self._latest = self._before_latest = self._replied_at = 0.0
        self._logs_starts = False

    def note(self, events: Iterable[Event]) -> None:
        """Take the events of one read of the log."""
        for event in events:
            if event.at > self._latest + _INSTANT_SECONDS:
                self._before_latest, self._latest = self._latest, event.at
            match event:
                case ToolCall() if event.id not in self._open:
                    self._open[event.id] = Run(
                        event.id, event.kind, event.at, self._before_latest or event.at
                    )
                    self._runs.append(self._open[event.id])
                case ToolResult() if run := self._open.pop(event.id, None):
                    run.end = event.at
                    if run.end - run.start < _INSTANT_SECONDS:  # logged only once it had ended
                        run.start = min(run.start, run.quiet_since)
                case SessionStarted() | Prompt():
                    for run in self._open.values():
                        run.end = event.at
                    self._open.clear()
                case ModelCall(kind="main"):
                    self._replied_at = event.at
        self._logs_starts = self._logs_starts or bool(self._open)

    def running_at(self, at: float) -> Run | None:
        """The tool most likely to have changed a file at that moment."""
        runs = [
            run
            for run in (*self._open.values(), *self._runs)
            if run.start - _SLACK_BEFORE_SECONDS <= at <= run.end + _SLACK_AFTER_SECONDS
            and run.kind != "read"
        ]
        return min(
            runs,
            key=lambda run: (run.kind == "delegate", max(run.start - at, at - run.end, 0), -run.start),
            default=None,
        )

    def period_of(self, edit: Edit) -> Period:
        run = next((run for run in reversed(self._runs) if run.id == edit.tool), None)
        return Period(min(run.start, edit.at) if run else edit.at - _UNTIMED_EDIT_SECONDS, edit.at)

    def patience(self, at: float) -> float:
        """How long to wait for a tool that would explain a change made at that moment.

        Some agents log a tool only when it ends. Waiting is harmless: an outside edit triggers nothing.
        """
        logs_late = self._runs and not self._logs_starts
        moved_on = self._replied_at > at + _SLACK_AFTER_SECONDS
        return _LATE_LOG_PATIENCE_SECONDS if logs_late and not moved_on else _PATIENCE_SECONDS
