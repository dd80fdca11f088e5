"""Each agent's reader with the fold, without the start of the program."""

import timeit
from functools import partial
from pathlib import Path
from statistics import median

from flipwatch.agents.formats import recognise_file
from flipwatch.analysis.state import RunState

from .bench import Bench, Table, milliseconds

DATA = Path(__file__).parents[1] / "data"
SAMPLES = (
    "claude-code/captures/pendulum.jsonl",
    "tree/codex.jsonl",
    "tree/gemini-cli.jsonl",
    "dsh/format-3.jsonl",
    "opencode/stdout.jsonl",
    "pi/interrupted.jsonl",
    "aider/aider.chat.history.md",
)


def measure(bench: Bench) -> Table:
    yield "Agent", "Log", "Size", "Events", "Time", "Each event"
    for log in (*(DATA / name for name in SAMPLES), *bench.real_logs):
        state = _fold(log)
        seconds = median(timeit.repeat(partial(_fold, log), number=1, repeat=bench.rounds))
        size, each = f"{log.stat().st_size / 1000:,.0f} kB", f"{seconds / state.position * 1e6:.0f} µs"
        yield state.agent, log.name, size, f"{state.position:,}", milliseconds(seconds), each


def _fold(log: Path) -> RunState:
    return RunState().apply_all(recognise_file(log).open().read(final=True))
