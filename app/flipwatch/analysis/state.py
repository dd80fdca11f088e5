"""The fold. Live view, replay, reports and policy all read this state, so they cannot disagree."""

from collections.abc import Iterable

from msgspec.structs import replace

from flipwatch.analysis.activity import Activity
from flipwatch.analysis.alerts import Alert
from flipwatch.analysis.budget import Budget
from flipwatch.analysis.checkpoint import Copyable
from flipwatch.analysis.contents import Contents, names_a_file
from flipwatch.analysis.context import Context, Lanes
from flipwatch.analysis.edits.files import Files, Moment
from flipwatch.analysis.paths import Paths
from flipwatch.analysis.spend import Spend
from flipwatch.model import events
from flipwatch.model.events import Event, Outcome, Phase
from flipwatch.model.limits import LimitChanges, Limits

_WRITTEN = {"reply": "replies", "thinking": "thinking"}
"""The kinds of output that stay in the context, with their labels there."""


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
        self.brake: events.Brake | None = None
        self.rotations: list[tuple[int, events.Rotation]] = []
        self.compactions: list[tuple[int, events.Compaction]] = []
        """Both with their positions."""
        self.kept: dict[str, int] = {}
        """The version that the user chose for each file."""
        self.alerts: list[Alert] = []
        self.damaged_lines = 0
        self._paths = Paths()
        self.spend = Spend()
        self.nested: dict[str, events.SessionStarted] = {}
        """The sessions of agents that a tool started."""
        self.context = Context()
        self.lanes = Lanes()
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
        window = self.spend.windows.get(self.context.model)
        return window if window and window >= (self.context.peak or 0) else None

    def relative(self, path: str) -> str:
        """A path as the user knows it."""
        return self._paths.relative(path, self.cwd)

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
        self._hand_to_parts(event)
        self.position += 1

    def _hand_to_parts(self, event: Event) -> None:
        match event:  # the commonest come first
            case events.ModelCall():
                self._model_call(event)
            case events.ToolCall():
                self.activity.running[event.id] = event
            case events.ToolResult():
                self._tool_result(event)
            case events.Output():
                if event.kind in _WRITTEN and not (event.subagent or event.lane):
                    self.contents.add(_WRITTEN[event.kind], written=event.size)
            case events.Edit():
                self._edit(event)
            case events.Prompt():
                self.context.prompted(event)
                self.contents.add("prompts", received=event.size)
                if not event.from_flipwatch:
                    self.activity.instruct(event)
            case events.PhaseChanged():
                self.phase, self.phase_reason = event.phase, event.reason
            case events.Totals():
                self.spend.add_totals(event, self.position)
                self._check_spend()
            case events.Estimate():
                self.spend.add_estimate(event, self.position)
                self._check_spend()
            case events.ModelDescribed():
                self.spend.describe(event)
            case events.SessionStarted():
                self._session_started(event)
            case events.Compaction(lane=lane) if lane:
                self.lanes[lane].reset("compaction")
            case events.Compaction():
                self.compactions.append((self.position, event))
                self.context.reset("compaction")
            case events.Rotation():
                self.rotations.append((self.position, event))
                self.context.reset("rotation")
                self.activity.running.clear()
            case events.LimitsSet():
                self._limits_set(event)
            case events.ControlsSet():
                self.controls = event
            case events.NetDiff():
                self.net_diff = event
            case events.Trouble():
                self._raise([Alert("trouble", event.message)])
            case events.Unmetered():
                self.spend.has_gaps |= event.is_certain
                self._raise([self.budget.go_blind(event)])
            case events.BrakeChosen():
                self.brake = event.brake
            case events.Moved():
                self.cwd = event.cwd
            case events.Damage():
                self.damaged_lines += event.lines
            case events.VersionKept():
                self.kept[event.path] = event.version
                self.files.settle(event.path)
            case events.RunStarted():
                self.run, self.agent, self.cwd = event, event.agent, event.cwd
                # No limit applies to what an agent did before flipwatch attached to it.
                self.budget.set(Limits(cache_weight=self.limits.cache_weight))
            case events.RunEnded():
                self.end = event
                self.activity.running.clear()

    def _raise(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            timed = replace(alert, at=self.now, position=self.position)
            self.alerts.append(replace(timed, spent=self.spent, dollars=self.spend.dollars))

    def _session_started(self, event: events.SessionStarted) -> None:
        if event.parent:
            self.nested[event.id] = event
            return
        if event.id not in self.sessions:
            self.sessions[event.id] = event
            self._context_of(event).reset("session")
            self.activity.end_tools(event.lane)
        if not event.lane:
            self.session, self.agent, self.cwd = event.id, event.agent, self.cwd or event.cwd

    def _context_of(self, session: events.SessionStarted | None) -> Context:
        return self.lanes[session.lane] if session and session.lane else self.context

    def _model_call(self, call: events.ModelCall) -> None:
        if nested := self.nested.get(call.session):
            kind = "subagent" if call.kind == "main" else call.kind
            call = replace(call, kind=kind, subagent=call.subagent or nested.label)
        known = len(self.spend.calls)
        index = self.spend.add_call(call, self.position)
        if index == known and call.kind == "main" and call.prompt_size:
            context = self._context_of(self.sessions.get(call.session))
            point = context.add(call, index)
            if context is self.context:
                self.contents.send(point)
        self._check_spend()

    def _check_spend(self) -> None:
        if self.budget.limits.budget_tokens or self.budget.limits.budget_usd:
            self._raise(self.budget.check_spend(self.spend))
        self._raise(self.activity.check_spend(self.spent))

    def _tool_result(self, result: events.ToolResult) -> None:
        if not (call := self.activity.running.pop(result.id, None)):
            return
        if not (call.subagent or call.lane):
            path = self.relative(call.target) if names_a_file(call) else ""
            self.contents.add_result(call, path, result.size)
        if alert := self.activity.finish(call, result):
            self._raise([alert])

    def _edit(self, edit: events.Edit) -> None:
        if edit.id in self.files.edit_ids:
            return
        path, spent = self._paths.learn(edit.path, self.cwd), self.spent
        moment = Moment(self.position, spent, len(self.spend.calls) - 1, self.activity.instruction)
        if alert := self.files.add(edit, path, moment):
            self._raise([replace(alert, action=self.limits.on_oscillation)])
        if edit.author == "agent":
            self.activity.note_edit(spent)
            if not self.files.by_path[path].generated:
                self._raise(self.budget.count_edit(path))

    def _limits_set(self, event: events.LimitsSet) -> None:
        was_over_edits = "edits" in self.budget.exceeded
        is_backstop = event.is_backstop and "budget_tokens" not in self.what_if.named
        self.budget.set(self.what_if.over(event.limits), is_backstop)
        if event.from_now:
            self.budget.start_counting(event.at, self.spend)
        self._raise(self.budget.check_spend(self.spend))
        self._raise(self.budget.check_time(self.now))
        if was_over_edits:
            self._raise(self.budget.check_edits())
