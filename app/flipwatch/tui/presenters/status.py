"""The header."""

from pathlib import Path

from flipwatch.analysis.state import RunState
from flipwatch.model.events import Outcome, Phase
from flipwatch.model.text import one_line
from flipwatch.model.units import format_stopwatch
from flipwatch.tui.reader import Snapshot
from flipwatch_widgets.drawing import Tone
from flipwatch_widgets.status_bar import Status

PHASES: dict[Phase, tuple[str, Tone]] = {
    "running": ("RUNNING", "good"),
    "waiting": ("WAITING for input", "warning"),
    "paused": ("PAUSED", "warning"),
    "rotating": ("ROTATING", "accent"),
    "stopping": ("STOPPING", "warning"),
}
OUTCOMES: dict[Outcome, tuple[str, Tone]] = {
    "finished": ("FINISHED", "info"),
    "failed": ("FAILED", "alarm"),
    "limit": ("STOPPED at a limit", "alarm"),
    "oscillation": ("STOPPED for oscillation", "alarm"),
    "killed": ("KILLED", "alarm"),
    "running": PHASES["running"],
    "unknown": ("ENDED", "info"),
}


def status_of(state: RunState, snapshot: Snapshot, now: float) -> Status:
    word, tone = PHASES[state.phase]
    doing = one_line(state.phase_reason)
    if state.phase == "running":
        doing = _tools(state)
    if not snapshot.loaded:
        word, tone, doing = f"LOADING {snapshot.loading:.0%}", "info", ""
    elif state is not snapshot.latest:
        word, tone = "LOOKING BACK" if snapshot.running else "REPLAY", "accent"
    elif state.end:
        (word, tone), doing = OUTCOMES[state.outcome], ""
    elif not snapshot.live:
        word, tone, doing = "END OF LOG", "info", ""
    return Status(
        word,
        tone,
        agent=one_line(state.agent, 24),
        session=f"session {len(state.sessions)}" if len(state.sessions) > 1 else "",
        stopwatch=format_stopwatch(now - state.started_at) if state.started_at else "",
        doing=doing,
        folder=short_folder(state.cwd),
    )


def short_folder(folder: str) -> str:
    home = str(Path.home())
    return one_line("~" + folder.removeprefix(home) if f"{folder}/".startswith(f"{home}/") else folder)


def _tools(state: RunState) -> str:
    running = state.activity.running
    if not running:
        return ""
    call = next(reversed(running.values()))
    others = f" (+{len(running) - 1})" if len(running) > 1 else ""
    return one_line(f"{call.name}{others}: {state.relative(call.target)}")
