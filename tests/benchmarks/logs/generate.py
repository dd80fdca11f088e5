"""Seeded Claude Code and Codex logs of any size, with known totals.

They hold no subagents, forks, shell-made edits or billed compactions: they measure speed, and
matching their totals does not prove a reader right.
"""

import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

from .claude import ClaudeSession
from .codex import CodexSession
from .filler import Filler
from .session import MB, Plan, Session
from .truth import Truth

FORMATS: dict[str, type[Session]] = {"claude": ClaudeSession, "codex": CodexSession}
END = datetime(2026, 12, 1, 12, tzinfo=UTC)
SESSION_LENGTH = timedelta(hours=3)


def generate(agent: str, home: Path, megabytes: float, seed: int = 1, sessions: int = 1) -> Truth:
    """Write sessions of varied size, back to back, where the agent would keep them under `home`."""
    fill, truth = Filler(random.Random(f"{agent}:{seed}")), Truth()
    weights = [fill.rng.lognormvariate(0, 1) for _ in range(sessions)]
    scale = megabytes * MB / sum(weights)
    for index, weight in enumerate(weights):
        plan = Plan(max(1, round(weight * scale)), END - SESSION_LENGTH * (sessions - index), SESSION_LENGTH)
        session = FORMATS[agent](fill, truth, plan)
        session.write_to(home / session.home_path())
    return truth
