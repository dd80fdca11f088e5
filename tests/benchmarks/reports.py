"""A cold, full JSON report, against the peers' totals of the same log."""

import json
import shutil
from pathlib import Path

from flipwatch.agents.formats import recognise_file

from . import peers
from .bench import FLIPWATCH, Bench, Home, Table, milliseconds, ratio
from .logs.truth import Truth
from .processes import Timing, peak_mebibytes, race

SIZES = (("claude", 1), ("claude", 20), ("claude", 200), ("claude", 2000), ("codex", 200))
PEER_FOLDERS = {
    "claude-code": ("claude", ".claude/projects/project"),
    "codex": ("codex", ".codex/sessions/2026/12/01"),
}


def measure(bench: Bench) -> Table:
    yield (
        *("Log", "flipwatch", "Its CPU", "tokscale", "ccusage", "To tokscale", "To ccusage"),
        *("MiB: flipwatch", "tokscale", "ccusage"),
    )
    for agent, megabytes in SIZES:
        home = bench.home(agent, megabytes)
        commands = _commands(agent, home.log)
        timings = race(commands, home, bench.rounds if megabytes < 1000 else min(bench.rounds, 3))
        _check(timings, home.truth)
        yield _row(f"{agent}, {megabytes:,} MB, {home.truth.calls:,} calls", commands, timings, home)
        shutil.rmtree(home.folder)
    for log in bench.real_logs:
        session = recognise_file(log)
        if session.kind == "log" and session.format.name in PEER_FOLDERS:
            agent, place = PEER_FOLDERS[session.format.name]
            home = Home(bench.new_folder())
            (home.folder / place).mkdir(parents=True)
            commands = _commands(agent, shutil.copy(log, home.folder / place))
            yield _row(_label(log), commands, race(commands, home, bench.rounds), home)


def _label(log: Path) -> str:
    return f"{log.stem}, {log.stat().st_size / 1e6:.1f} MB"


def _commands(agent: str, log: str) -> dict[str, list[str]]:
    return {"flipwatch": [FLIPWATCH, "report", str(log), "--format", "json"], **peers.totals_commands(agent)}


def _check(timings: dict[str, Timing], truth: Truth) -> None:
    """A fast wrong answer would prove nothing."""
    reports = {name: json.loads(timing.output) for name, timing in timings.items()}
    ours = reports.pop("flipwatch")
    assert {name: ours["tokens"][name] for name in truth.tokens} == truth.tokens
    assert (ours["calls"], ours["compactions"]) == (truth.calls, truth.compactions)
    assert ours["context"]["peak"] == truth.context_peak
    assert sorted(file["edits"] for file in ours["files"]) == sorted(truth.edits.values())
    for name, report in reports.items():
        assert peers.total_tokens(name, report) == sum(truth.tokens.values()), name


def _row(
    label: str, commands: dict[str, list[str]], timings: dict[str, Timing], home: Home
) -> tuple[str, ...]:
    ours, *theirs = timings.values()
    return (
        label,
        *map(milliseconds, (ours.wall, ours.cpu, *(timing.wall for timing in theirs))),
        *(ratio(ours.wall, timing.wall) for timing in theirs),
        *(f"{peak_mebibytes(command, home):,.0f}" for command in commands.values()),
    )
