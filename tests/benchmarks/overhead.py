"""The real agents under flipwatch's gate, against the same runs alone. See tests/end_to_end/README.md."""

import subprocess
import time
from contextlib import closing
from statistics import median

from ..rig.sandbox import Rig
from .bench import FLIPWATCH, Bench, Table

GATED = ("claude", "codex", "dsh", "opencode", "pi")
MOST_ROUNDS = 3
SLOW_REPLY_SECONDS = 2
SUPERVISED = [FLIPWATCH, "run", "--headless", "--budget-tokens", "100M", "--"]


def measure(bench: Bench) -> Table:
    yield (
        "Agent",
        "Added to an instant call",
        f"{SLOW_REPLY_SECONDS} s replies: under flipwatch",
        "Alone",
        "Longer by",
    )
    for agent in GATED:
        rounds = range(min(bench.rounds, MOST_ROUNDS))
        added = median(
            _time_per_call(bench, agent, SUPERVISED) - _time_per_call(bench, agent, []) for _ in rounds
        )
        ours, alone = (
            _run(bench, agent, prefix, "healthy", SLOW_REPLY_SECONDS)[0] for prefix in (SUPERVISED, [])
        )
        yield agent, f"{added * 1000:.0f} ms", f"{ours:.1f} s", f"{alone:.1f} s", f"{ours / alone - 1:.1%}"


def _time_per_call(bench: Bench, agent: str, prefix: list[str]) -> float:
    """A long run less a short one, so that starting and ending cancel out."""
    (long, many), (short, few) = (
        _run(bench, agent, prefix, scenario, 0) for scenario in ("marathon", "healthy")
    )
    return (long - short) / (many - few)


def _run(bench: Bench, agent: str, prefix: list[str], scenario: str, delay: float) -> tuple[float, int]:
    with closing(Rig(agent, scenario, bench.new_folder(), delay)) as rig:
        command = rig.inside([*prefix, *rig.command])
        started = time.perf_counter()
        subprocess.run(command, cwd=rig.project.root, env=rig.env, input=b"", capture_output=True, check=True)
        return time.perf_counter() - started, len(rig.recorded_calls())
