"""The fold. Live view, replay, reports and policy all read this state, so they cannot disagree."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from msgspec.structs import replace

from flipwatch.analysis.activity import Activity
from flipwatch.analysis.alerts import Alert
from flipwatch.analysis.budget import Budget
from flipwatch.analysis.checkpoint import Copyable
from flipwatch.analysis.contents import Contents, names_a_file
from flipwatch.analysis.context import Context
from flipwatch.analysis.edits.files import Files, Moment
from flipwatch.analysis.spend import Spend
from flipwatch.model import events
from flipwatch.model.events import Event, Outcome, Phase
from flipwatch.model.limits import LimitChanges, Limits


class RunState(Copyable):
    """Depends on the events alone: no clock and no I/O. `copy.copy` makes a checkpoint.

    `what_if` changes the limits that it names, and the run's other limits stay.
    """

    def __init__(self, what_if: LimitChanges | None = None) -> None:
        self.what_if = what_if or LimitChanges({})
        self.position = 0
        """How many events have been applied; during `apply`, the index of the current one."""
        self.started_at = self.now = 0.0
        self.agent = self.cwd = self.session = ""
        self.sessions: dict[str, events.SessionStarted] = {}
        self.run: events.RunStarted | None = None
        self.controls: events.ControlsSet | None = None
        self.end: events.RunEnded | None = None
        self.net_diff: events.NetDiff | None = None
        self.phase: Phase = "running"
        self.phase_reason = ""
        self.rotations: list[tuple[int, events.Rotation]] = []
        self.compactions: list[tuple[int, events.Compaction]] = []
        """Both with their positions."""
        self.kept: dict[str, int] = {}
        """The version that the user chose for each file."""
        self.alerts: list[Alert] = []
        self.damaged_lines = 0
        self.spend = Spend()
        self.context = Context()
        self.contents = Contents()
        self.files = Files()
        self.activity = Activity()
        self.budget = Budget(self.what_if.over(Limits()))

    @property
    def limits(self) -> Limits:
        return self.budget.limits

    @property
    def spent(self) -> float:
        """Equivalent tokens over the whole run."""
        return self.spend.usage.equivalent(self.budget.limits.cache_weight)

    @property
    def budget_used(self) -> float:
        """The part of `spent` that counts against the budget."""
        return self.budget.tokens_used(self.spend)

    @property
    def elapsed(self) -> float | None:
        return self.now - self.started_at if self.started_at else None

    @property
    def outcome(self) -> Outcome:
        return self.end.outcome if self.end else "running" if self.run else "unknown"

    @property
    def window(self) -> int | None:
        """The model's context window, unless the context has proved the listed one wrong."""
        model = self.spend.models.get(self.context.model)
        return model.window if model and model.window and model.window >= (self.context.peak or 0) else None

    def relative(self, path: str) -> str:
        """A path as the user knows it. Logs may come from Windows."""
        root = self.cwd
        if "\\" in root:
            root, path = root.replace("\\", "/"), path.replace("\\", "/")
        return path.removeprefix(root.rstrip("/") + "/" if root else "").removeprefix("./")

    def apply_all(self, stream: Iterable[Event]) -> "RunState":
        for event in stream:
            self.apply(event)
        return self

    def apply(self, event: Event) -> None:
        if event.at > self.now:
            self.now = event.at
            if not self.started_at:
                self.started_at = self.budget.since = event.at
            if self.budget.limits.max_time:
                self._raise(self.budget.check_time(event.at))
        if handle := self._HANDLERS.get(type(event)):
            handle(self, event)
        self.position += 1

    def _raise(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            stamp = {
                "at": self.now,
                "position": self.position,
                "spent": self.spent,
                "dollars": self.spend.dollars,
            }
            self.alerts.append(replace(alert, **stamp))

    def _run_started(self, event: events.RunStarted) -> None:
        self.run, self.agent, self.cwd = event, event.agent, event.cwd
        self.budget.set(Limits(cache_weight=self.limits.cache_weight))  # no limit applies to an attached past

    def _session_started(self, event: events.SessionStarted) -> None:
        if event.id not in self.sessions:
            self.sessions[event.id] = event
            self.context.reset("session")
            self.activity.running.clear()
        self.session, self.agent, self.cwd = event.id, event.agent, self.cwd or event.cwd

    def _prompt(self, event: events.Prompt) -> None:
        self.context.prompted(event)
        self.contents.add("prompts", received=event.size)
        if not event.from_flipwatch:
            self.activity.instruct(event)

    def _model_call(self, call: events.ModelCall) -> None:
        known = len(self.spend.calls)
        index = self.spend.add_call(call, self.position)
        if index == known and call.kind == "main" and call.prompt_size:
            self.contents.send(self.context.add(call, index))
        self._check_spend()

    def _totals(self, event: events.Totals) -> None:
        self.spend.add_totals(event, self.position)
        self._check_spend()

    def _estimate(self, event: events.Estimate) -> None:
        self.spend.add_estimate(event, self.position)
        self._check_spend()

    def _check_spend(self) -> None:
        self._raise(self.budget.check_spend(self.spend))
        self._raise(self.activity.check_spend(self.spent))

    def _output(self, event: events.Output) -> None:
        if event.kind == "reply" and not event.subagent:
            self.contents.add("replies", written=event.size)
        elif event.kind == "thinking" and not event.subagent:
            self.contents.add("thinking", written=event.size)

    def _tool_call(self, call: events.ToolCall) -> None:
        self.activity.running[call.id] = call

    def _tool_result(self, result: events.ToolResult) -> None:
        if not (call := self.activity.running.pop(result.id, None)):
            return
        if not call.subagent:
            path = self.relative(call.target) if names_a_file(call) else ""
            self.contents.add_result(call, path, result.size)
        if alert := self.activity.finish(call, result):
            self._raise([alert])

    def _edit(self, edit: events.Edit) -> None:
        if not self.files.is_new(edit):
            return
        path, spent = self.relative(edit.path), self.spent
        moment = Moment(self.position, spent, len(self.spend.calls) - 1, self.activity.instruction)
        if alert := self.files.add(edit, path, moment):
            self._raise([replace(alert, action=self.limits.on_oscillation)])
        if edit.author == "agent":
            self.activity.note_edit(spent)
            if not self.files.by_path[path].generated:
                self._raise(self.budget.count_edit(path))

    def _compaction(self, event: events.Compaction) -> None:
        self.compactions.append((self.position, event))
        self.context.reset("compaction")

    def _rotation(self, event: events.Rotation) -> None:
        self.rotations.append((self.position, event))
        self.context.reset("rotation")
        self.activity.running.clear()

    def _limits_set(self, event: events.LimitsSet) -> None:
        was_over_edits = "edits" in self.budget.exceeded
        self.budget.set(self.what_if.over(event.limits))
        if event.from_now:
            self.budget.start_counting(event.at, self.spend)
        self._raise(self.budget.check_spend(self.spend))
        self._raise(self.budget.check_time(self.now))
        if was_over_edits:
            self._raise(self.budget.check_edits())

    def _controls_set(self, event: events.ControlsSet) -> None:
        self.controls = event

    def _model_described(self, event: events.ModelDescribed) -> None:
        self.spend.describe(event)

    def _net_diff(self, event: events.NetDiff) -> None:
        self.net_diff = event

    def _phase_changed(self, event: events.PhaseChanged) -> None:
        self.phase, self.phase_reason = event.phase, event.reason

    def _trouble(self, event: events.Trouble) -> None:
        self._raise([Alert("trouble", event.message)])

    def _damage(self, event: events.Damage) -> None:
        self.damaged_lines += event.lines

    def _version_kept(self, event: events.VersionKept) -> None:
        self.kept[event.path] = event.version
        self.files.settle(event.path)

    def _run_ended(self, event: events.RunEnded) -> None:
        self.end = event
        self.activity.running.clear()

    _HANDLERS: ClassVar[dict[type[Event], Callable[["RunState", Any], None]]] = {
        events.RunStarted: _run_started,
        events.SessionStarted: _session_started,
        events.Prompt: _prompt,
        events.ModelCall: _model_call,
        events.Totals: _totals,
        events.Estimate: _estimate,
        events.Output: _output,
        events.ToolCall: _tool_call,
        events.ToolResult: _tool_result,
        events.Edit: _edit,
        events.Compaction: _compaction,
        events.Rotation: _rotation,
        events.LimitsSet: _limits_set,
        events.ControlsSet: _controls_set,
        events.ModelDescribed: _model_described,
        events.NetDiff: _net_diff,
        events.PhaseChanged: _phase_changed,
        events.Trouble: _trouble,
        events.Damage: _damage,
        events.VersionKept: _version_kept,
        events.RunEnded: _run_ended,
    }
