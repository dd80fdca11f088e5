"""What to do about an alert, a command or the agent's exit. Pure: no clock, no process and no file."""

from collections.abc import Sequence
from copy import copy
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from flipwatch.analysis.alerts import Alert
from flipwatch.analysis.cost.model import outlook
from flipwatch.analysis.state import RunState
from flipwatch.model import commands
from flipwatch.model.commands import Command, Reply
from flipwatch.model.events import (
    BrakeChosen,
    Event,
    LimitsSet,
    ModelCall,
    Outcome,
    PhaseChanged,
    RunEnded,
    Trouble,
)
from flipwatch.model.limits import BACKSTOP_TOKENS, WARNING_SHARE
from flipwatch.model.units import counted, format_size

_CANNOT_RESTART = "flipwatch did not start this agent, so it cannot restart it. Press r for a handoff."
_NEEDS_FG = "Run `fg` in the agent's terminal to resume it."
_PASSED_THE_GATE = "The agent made calls without asking its hook, so it is held by signals."
_NO_HOOK = "The agent's hook has not checked in, so nothing can be put before the model."

MAX_MESSAGE_CHARACTERS = 20_000
LONGEST_REPLY_SECONDS = 300.0
_OVERTIME_SHARE, _LEAST_OVERTIME_SECONDS = 0.1, 10.0  # a backend that hangs must not undo a time limit

RotationStage = Literal["none", "awaiting a safe point", "between sessions"]


class Situation(Struct, frozen=True):
    """What the fold does not know."""

    now: float
    is_attached: bool = False
    is_shell_job: bool = False
    rotation: RotationStage = "none"
    has_own_token_budget: bool = True
    """As opposed to none, or one from the project's file."""
    is_gated: bool = False
    ending: RunEnded | None = None
    """The run is stopping, and waits only for the replies that are in flight."""


# Causes, besides alerts and the user's commands


class Interrupted(Struct, frozen=True):
    """The supervisor itself must end, as after a signal."""

    reason: str
    outcome: Outcome = "killed"


class Exited(Struct, frozen=True):
    ending: RunEnded
    unanswered: tuple[Alert, ...] = ()
    """The alerts that its last output raised."""


Sign = Literal["context grew", "thawed by another", "passed the gate", "replies are in"]
Cause = Alert | Command | Interrupted | Exited | Sign

# Orders. An event is to be recorded, a reply to be sent, and a command to be carried out as it stands.

Brake = Literal["hold", "freeze", "thaw", "thaw after fg"]
"""To hold is to shut the gate, and to freeze only what it does not hold."""


class End(Struct, frozen=True):
    ending: RunEnded
    stop_agent: bool
    patience: float = 0
    """How many seconds a reply that is in flight is given."""


class StartRotation(Struct, frozen=True):
    reason: str
    safe_point: Literal["none", "soon", "at leisure"]
    edited_handoff: str | None = None


class Nudge(Struct, frozen=True):
    text: str


Order = Event | Reply | Command | Brake | End | StartRotation | Nudge


def admits(state: RunState, unanswered: Sequence[Alert], unconfirmed: Sequence[ModelCall]) -> bool:
    """Whether a model call may start. If not, it waits: an alert is coming or is about to be answered."""
    if state.budget.blocking or any(alert.action != "warn" for alert in unanswered):
        return False
    if state.limits.budget_usd and not all(map(state.spend.has_prices_for, unconfirmed)):
        return False  # its price is looked up when it is recorded
    return not (unconfirmed and copy(state).apply_all(unconfirmed).budget.blocking)


def decide(state: RunState, situation: Situation, cause: Cause) -> list[Order]:
    if situation.ending:
        return _while_stopping(situation.ending, cause)
    match cause:
        case Alert():
            return _on_alert(state, situation, cause)
        case Command():
            return _on_command(state, situation, cause)
        case Interrupted(reason) if situation.is_attached:
            return ["thaw", End(RunEnded(0, "unknown", f"{reason} The agent was left alone."), False)]
        case Interrupted(reason, outcome):
            return _stop(situation, outcome, reason)
        case Exited(ending, unanswered):
            # An agent that broke a limit and finished before it could be stopped has still broken it.
            broken = next((a for a in (*unanswered, *state.budget.exceeded.values()) if a.stops), None)
            return _stop(situation, broken.outcome, broken.message) if broken else [End(ending, False)]
        case "thawed by another":
            return ["hold"] if situation.is_gated else _on_thaw(state, situation)
        case "passed the gate":
            return ["freeze", BrakeChosen(situation.now, "signals", _PASSED_THE_GATE)]
        case "replies are in":
            return ["hold"]
    return _on_context(state, situation)


def next_tick(state: RunState) -> float | None:
    """When the passing of time alone will raise an alert."""
    limit, since = state.limits.max_time, state.budget.since
    # A little late, so that rounding cannot leave the time just short of the limit.
    moments = (since + share * limit + 0.001 for share in (WARNING_SHARE, 1)) if limit else ()
    return next((moment for moment in moments if moment > state.now), None)


def _while_stopping(ending: RunEnded, cause: Cause) -> list[Order]:
    match cause:
        case commands.Kill():
            return ["freeze", End(ending, True), Reply(True, "Killed.")]
        case Command():
            return [Reply(False, "The run is stopping.")]
        case Alert() | "context grew":
            return []
        case "replies are in":
            return [End(ending, True)]
    return ["freeze", End(ending, True)]


def _on_alert(state: RunState, situation: Situation, alert: Alert) -> list[Order]:
    match alert.action:
        case "kill" if situation.is_gated:
            overtime = max(_OVERTIME_SHARE * (state.limits.max_time or 0), _LEAST_OVERTIME_SECONDS)
            patience = overtime if alert.kind == "time" else LONGEST_REPLY_SECONDS
            end = End(RunEnded(0, alert.outcome, alert.message), True, patience)
            return [PhaseChanged(situation.now, "stopping", alert.message), "hold", end]
        case "kill":
            return _stop(situation, alert.outcome, alert.message)
        case "pause":
            return _pause(state, situation, alert.message)
        case "rotate":
            return _rotate_unasked(state, situation, alert.message)
    limits = state.limits
    is_covered = situation.has_own_token_budget or (limits.budget_tokens or 0) <= BACKSTOP_TOKENS
    if not (state.spend.unpriced and limits.budget_usd) or (limits.budget_tokens and is_covered):
        return []
    message = f"A backstop of {format_size(BACKSTOP_TOKENS)} tokens stands in for the unknown price."
    backed_up = replace(limits, budget_tokens=BACKSTOP_TOKENS)
    return [LimitsSet(situation.now, backed_up, is_backstop=True), *_warn(state, situation, message)]


def _on_command(state: RunState, situation: Situation, command: Command) -> list[Order]:
    if state.controls and (reason := state.controls.unavailable.get(command.control)):
        return [Reply(False, reason)]
    match command:
        case commands.Pause(caution_seen=False) if state.controls and state.controls.pause_caution:
            return [Reply(False, state.controls.pause_caution)]
        case commands.Pause():
            return [*_pause(state, situation, "Paused by the user."), Reply(True, "Paused.")]
        case commands.Resume():
            return _resume(state, situation)
        case commands.Kill():
            return [*_stop(situation, "killed", "Killed by the user."), Reply(True, "Killed.")]
        case commands.Say(text):
            return _say(state, situation, text)
        case commands.SetLimits(limits):
            is_backstop = state.budget.is_backstop and limits.budget_tokens == state.limits.budget_tokens
            change = LimitsSet(situation.now, limits, is_backstop=is_backstop)
            if state.phase == "paused" and state.budget.blocking:
                return [change, *_resume(copy(state).apply_all([change]), situation)]
            return [change, Reply(True, "The limits have changed.")]
        case commands.DraftHandoff() if not situation.is_attached and (refusal := _why_not_rotate(state)):
            return [Reply(False, refusal)]
        case commands.Rotate(edited) if not situation.is_attached:
            return _rotate_as_asked(state, situation, edited)
        case commands.PreviewKeep() if state.phase != "paused":
            if situation.is_shell_job:
                return [Reply(False, "Pause the agent first, with p.")]
            return [
                "freeze",
                PhaseChanged(situation.now, "paused", "Paused while you choose a version."),
                command,
            ]
    return [command]


def _say(state: RunState, situation: Situation, text: str) -> list[Order]:
    if state.brake == "signals" and not situation.is_gated:
        return [Reply(False, _NO_HOOK)]
    if not 0 < len(text.strip()) <= MAX_MESSAGE_CHARACTERS:
        return [Reply(False, f"A message must have from 1 to {MAX_MESSAGE_CHARACTERS:,} characters.")]
    when = "once the run is resumed" if state.phase == "paused" else "at its next call"
    return [commands.Say(text.strip()), Reply(True, f"The model will read it {when}.")]


def _on_thaw(state: RunState, situation: Situation) -> list[Order]:
    """Something else has let a paused agent run, as `fg` does."""
    if not (limit := state.budget.blocking):
        return ["thaw after fg", _going_on(situation)]
    if situation.is_shell_job:
        return ["freeze"]
    return ["thaw", *_stop(situation, limit.outcome, f"{limit.message} The agent would not stay paused.")]


def _on_context(state: RunState, situation: Situation) -> list[Order]:
    context = state.context
    threshold = outlook(state).threshold if state.limits.rotate_at and not context.pending_reset else None
    if not threshold or not context.last:
        return []
    resumed = any(session.resumed for session in state.sessions.values())
    floor = 0 if resumed and not state.rotations else context.floor or 0  # an old session's size is no floor
    if context.last >= threshold and state.rotations:  # a successor also holds the handoff
        floor = next(point.size for point in reversed(context.points) if point.reset == "rotation")
    shown, orders = format_size(threshold), []
    if threshold <= floor:
        warning = f"Not rotating: the threshold of {shown} is under the floor, a fresh context's size."
        return _warn(state, situation, warning)
    if threshold < 2 * floor and state.limits.rotate_at != "auto":
        warning = f"The threshold of {shown} is under twice the floor, so rotating will save little."
        orders += _warn(state, situation, warning)
    if context.last >= threshold:
        orders += _rotate_unasked(state, situation, f"The context reached {format_size(context.last)}.")
    return orders


def _stop(situation: Situation, outcome: Outcome, reason: str) -> list[Order]:
    return [PhaseChanged(situation.now, "stopping", reason), End(RunEnded(0, outcome, reason), True)]


def _pause(state: RunState, situation: Situation, reason: str) -> list[Order]:
    paused = PhaseChanged(situation.now, "paused", reason)
    return [paused] if state.phase == "paused" else ["hold", paused]


def _resume(state: RunState, situation: Situation) -> list[Order]:
    if state.phase != "paused":
        return [Reply(True, "It is not paused.")]
    if limit := state.budget.blocking:
        return [Reply(False, f"{limit.message} To go on, raise it: press b in `flipwatch watch`.")]
    if situation.is_shell_job:
        return [*_pause(state, situation, _NEEDS_FG), Reply(True, _NEEDS_FG)]
    return ["thaw", _going_on(situation), Reply(True, "Resumed.")]


def _going_on(situation: Situation) -> PhaseChanged:
    return PhaseChanged(situation.now, "rotating" if situation.rotation == "between sessions" else "running")


def _rotate_as_asked(state: RunState, situation: Situation, edited: str | None) -> list[Order]:
    is_under_way = situation.rotation == "between sessions"
    if refusal := "A rotation is under way." if is_under_way else _why_not_rotate(state):
        return [Reply(False, refusal)]
    return [
        PhaseChanged(situation.now, "rotating", "waiting for a safe point"),
        StartRotation("Rotated by the user.", "soon" if state.phase == "running" else "none", edited),
        Reply(True, "Rotating at the next safe point."),
    ]


def _rotate_unasked(state: RunState, situation: Situation, reason: str) -> list[Order]:
    if situation.rotation != "none":
        return []
    if refusal := _CANNOT_RESTART if situation.is_attached else _why_not_rotate(state):
        return _warn(state, situation, f"Not rotating. {refusal}")
    return [StartRotation(reason, "at leisure")]


def _why_not_rotate(state: RunState) -> str | None:
    if state.controls and (reason := state.controls.unavailable.get("rotate")):
        return reason
    if state.budget.exceeded:
        return "A limit is used up."
    if len(state.rotations) >= state.limits.max_rotations:
        return f"The run has had its {counted(len(state.rotations), 'rotation')}, and goes on without more."
    return None


def _warn(state: RunState, situation: Situation, message: str) -> list[Order]:
    is_new = all(alert.message != message for alert in state.alerts)
    return [Trouble(situation.now, message)] if is_new else []
