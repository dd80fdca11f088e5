"""Decide whether a run should rotate, and whether it may."""

from dataclasses import dataclass

from flipwatch.analysis.cost.model import outlook
from flipwatch.analysis.state import RunState
from flipwatch.model.units import counted, format_size


@dataclass(frozen=True)
class Advice:
    reason: str = ""
    """Why to rotate now."""
    warning: str = ""


def why_not_rotate(state: RunState) -> str | None:
    if state.controls and (reason := state.controls.unavailable.get("rotate")):
        return reason
    if state.budget.exceeded:
        return "A limit is used up."
    if len(state.rotations) >= state.limits.max_rotations:
        return f"The run has had its {counted(len(state.rotations), 'rotation')}, and goes on without more."
    return None


def advise(state: RunState) -> Advice:
    context = state.context
    threshold = outlook(state).threshold if state.limits.rotate_at and not context.pending_reset else None
    if not threshold or not context.last:
        return Advice()
    resumed = any(session.resumed for session in state.sessions.values())
    floor = 0 if resumed and not state.rotations else context.floor or 0  # an old session's size is no floor
    if context.last >= threshold and state.rotations:  # a successor also holds the handoff
        floor = next(point.size for point in reversed(context.points) if point.reset == "rotation")
    shown = format_size(threshold)
    if threshold <= floor:
        return Advice(
            warning=f"Not rotating: the threshold of {shown} is under the floor, a fresh context's size."
        )
    warning = ""
    if threshold < 2 * floor and state.limits.rotate_at != "auto":
        warning = f"The threshold of {shown} is under twice the floor, so rotating will save little."
    return Advice(
        f"The context reached {format_size(context.last)}." if context.last >= threshold else "", warning
    )
