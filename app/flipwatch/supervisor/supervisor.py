"""The supervisor's loop: watch the agent, apply the limits, and decide how the run ends."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from flipwatch.analysis.alerts import Alert
from flipwatch.model.errors import UserError
from flipwatch.model.events import LimitsSet, Outcome, PhaseChanged, RunEnded, Trouble
from flipwatch.model.limits import BACKSTOP_TOKENS
from flipwatch.model.units import format_size
from flipwatch.supervisor.agent.supervised import SupervisedAgent
from flipwatch.supervisor.brakes import Brakes
from flipwatch.supervisor.observer import Observer
from flipwatch.supervisor.recorder import Recorder
from flipwatch.supervisor.rotation.policy import advise, why_not_rotate
from flipwatch.supervisor.rotation.rotator import Rotator

_CANNOT_RESTART = "flipwatch did not start this agent, so it cannot restart it. Press r for a handoff."


class Supervisor:
    def __init__(
        self,
        subject: SupervisedAgent,
        recorder: Recorder,
        observer: Observer,
        brakes: Brakes,
        rotator: Rotator | None,
    ) -> None:
        self.ending: RunEnded | None = None
        self._subject, self._recorder, self._observer = subject, recorder, observer
        self._brakes, self._rotator = brakes, rotator
        self._state = recorder.state
        self._alerts_handled = len(self._state.alerts)
        self._calls_judged = len(self._state.context.points)
        self._rotation: Iterator[None] | None = None
        self._warned: set[str] = set()

    @property
    def is_between_sessions(self) -> bool:
        return self._rotator is not None and self._rotator.is_between_sessions

    def step(self) -> None:
        self._observer.poll()
        if not self.is_between_sessions and (ending := self._subject.ending(time.time())):
            self._end_by_itself(ending)
            return
        for alert in self._new_alerts():
            self._obey(alert)
        if self.ending:
            return
        if self._state.phase == "paused":
            self._keep_paused()
        elif self._rotation:
            self._step_rotation(self._rotation)
        elif len(self._state.context.points) > self._calls_judged:
            self._judge_context()

    def pause(self, reason: str) -> None:
        if self._state.phase != "paused":
            self._brakes.hold()
        self._recorder.record(PhaseChanged(time.time(), "paused", reason))

    def resume(self) -> None:
        self._brakes.release()
        self._recorder.record(
            PhaseChanged(time.time(), "rotating" if self.is_between_sessions else "running")
        )

    def stop(self, outcome: Outcome, reason: str) -> None:
        if self.ending:
            return
        self.ending = RunEnded(0, outcome, reason)
        self._recorder.record(PhaseChanged(time.time(), "stopping", reason))
        if survivors := self._brakes.stop():
            self.ending = replace(self.ending, notes=(f"Could not stop: {', '.join(survivors)}",))

    def leave(self, reason: str) -> None:
        """End the supervision of an attached agent, and leave the agent as we found it."""
        self._brakes.release()
        self.ending = RunEnded(0, "unknown", reason)

    def rotate(self, reason: str, asked: bool, edited: str | None = None) -> str | None:
        """Returns why not, if it cannot be done."""
        if not self._rotator:
            return _CANNOT_RESTART
        if self.is_between_sessions:
            return "A rotation is under way."
        if refusal := why_not_rotate(self._state):
            return refusal
        self._rotation = self._rotator.rotate(reason, asked, edited)
        if asked:
            self._step_rotation(self._rotation)
        return None

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self._recorder.record(Trouble(time.time(), message))

    def _new_alerts(self) -> Iterator[Alert]:
        while self._alerts_handled < len(self._state.alerts):
            self._alerts_handled += 1
            yield self._state.alerts[self._alerts_handled - 1]

    def _obey(self, alert: Alert) -> None:
        if alert.action == "kill":
            self.stop(alert.outcome, alert.message)
        elif alert.action == "pause" and not self.ending:
            self.pause(alert.message)
        elif alert.action == "rotate":
            self._rotate_by_policy(alert.message)
        elif alert.kind == "trouble":
            self._back_up_dollar_budget()

    def _back_up_dollar_budget(self) -> None:
        limits = self._state.limits
        if self._state.spend.unpriced and limits.budget_usd and not limits.budget_tokens:
            self._recorder.record(LimitsSet(time.time(), replace(limits, budget_tokens=BACKSTOP_TOKENS)))
            self.warn(f"A backstop of {format_size(BACKSTOP_TOKENS)} tokens stands in for the unknown price.")

    def _keep_paused(self) -> None:
        if not self._brakes.has_slipped():
            return
        exceeded = self._state.budget.blocking
        if not exceeded:
            self._subject.after_fg()
            self.resume()
        elif self._subject.is_shell_job:
            self._brakes.hold()
        else:
            self._brakes.release()
            self.stop(exceeded.outcome, f"{exceeded.message} The agent would not stay paused.")

    def _judge_context(self) -> None:
        self._calls_judged = len(self._state.context.points)
        advice = advise(self._state)
        if advice.warning:
            self.warn(advice.warning)
        if advice.reason:
            self._rotate_by_policy(advice.reason)

    def _rotate_by_policy(self, reason: str) -> None:
        if not self._rotation and (refusal := self.rotate(reason, asked=False)):
            self.warn(f"Not rotating. {refusal}")

    def _step_rotation(self, rotation: Iterator[None]) -> None:
        try:
            next(rotation)
        except StopIteration:
            self._rotation = None
        except UserError as error:
            self.stop("failed", f"The rotation failed: {error}.")

    def _end_by_itself(self, ending: RunEnded) -> None:
        """An agent that broke a limit and finished before it could be stopped has still broken it."""
        self._brakes.release()
        self._observer.poll(final=True)
        broken = [*self._new_alerts(), *self._state.budget.exceeded.values()]
        if alert := next((alert for alert in broken if alert.action in ("pause", "kill")), None):
            self.stop(alert.outcome, alert.message)
        else:
            self.ending = ending
