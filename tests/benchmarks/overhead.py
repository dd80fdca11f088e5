"""The real Claude Code under flipwatch, against the same run alone. See tests/end_to_end/README.md."""

import subprocess
import time
from contextlib import closing
from statistics import median

from ..rig.sandbox import DELAY, Rig
from .bench import FLIPWATCH, Bench, Table

CALLS = 100
MOST_ROUNDS = 3
SUPERVISED = [FLIPWATCH, "run", "--headless", "--budget-tokens", "100M", "--"]


def measure(bench: Bench) -> Table:
    yield "Run", "Under flipwatch", "Alone", "Longer by"
    rounds = [(_run(bench, SUPERVISED), _run(bench, [])) for _ in range(min(bench.rounds, MOST_ROUNDS))]
    ours, alone = map(median, zip(*rounds, strict=True))
    yield (
        f"{CALLS} calls of {DELAY} s, each an edit",
        f"{ours:.2f} s",
        f"{alone:.2f} s",
        f"{ours / alone - 1:.1%}",
    )


def _run(bench: Bench, prefix: list[str]) -> float:
    with closing(Rig("claude", "runaway", bench.new_folder())) as rig:
        command = rig.inside([*prefix, *rig.command, "--max-turns", str(CALLS)])
        started = time.perf_counter()
        done = subprocess.run(command, cwd=rig.project.root, env=rig.env, input=b"", capture_output=True)
        seconds = time.perf_counter() - started
        assert sum(call.kind == "main" for call in rig.calls()) == CALLS, done.stderr
    return seconds
