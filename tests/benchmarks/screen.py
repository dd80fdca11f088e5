"""The live screen against tokscale's: the first frame, an appended row, and doing nothing."""

import json
import random
import re
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import NamedTuple
from uuid import uuid4

from ..rig.sandbox import Rig
from ..rig.scenarios import SLOW_COMMAND
from . import peers
from .bench import FLIPWATCH, Bench, Home, Table, milliseconds, ratio
from .logs.claude import ClaudeSession
from .pane import Pane

QUIET_SECONDS = 2.5  # so that what is timed is a program at rest
IDLE_SECONDS = 20
APPENDED_TOKENS = 1_000_000  # enough to move a total that is rounded for the screen
RUN = [FLIPWATCH, "run", "--budget-tokens", "1M", "--"]


class Viewer(NamedTuple):
    command: Callable[[Home], list[str]]
    figure: Callable[[str], re.Match[str] | None]
    """Finds something on the screen that each model call changes."""
    loading: str


VIEWERS = (
    Viewer(lambda home: [FLIPWATCH, "watch", home.log], re.compile(r"Budget.* calls?").search, "LOADING"),
    Viewer(
        lambda _: [peers.program("tokscale"), "-r", "1", "tui"], re.compile(r"Out: \S+").search, "Scanning"
    ),
)


def measure(bench: Bench) -> Table:
    yield "Work", "flipwatch", "tokscale", "Ratio"
    project = bench.new_folder()
    subprocess.run(["git", "init", "--quiet", project], check=True)
    for megabytes in (20, 200):
        home = bench.home("claude", megabytes)
        openings = [[_opening(viewer, home, project) for viewer in VIEWERS] for _ in range(bench.rounds)]
        for index, work in enumerate(("First frame with figures", "Whole log on screen")):
            ours, theirs = (median(times[index] for times in each) for each in zip(*openings, strict=True))
            yield f"{work}, {megabytes} MB", milliseconds(ours), milliseconds(theirs), ratio(ours, theirs)
        (ours, our_idle), (theirs, their_idle) = (_following(v, home, project, bench) for v in VIEWERS)
        work = f"Appended row to the screen, {megabytes} MB"
        yield work, milliseconds(ours), milliseconds(theirs), f"{ratio(theirs, ours)} sooner"
        yield _idle_row(f"Idle CPU of `watch`, {megabytes} MB", our_idle, their_idle)
    silent = _idle_run([*RUN, "sleep", "600"], Home(bench.new_folder()).env, project, "RUNNING")
    yield _idle_row("Idle CPU of `run -- sleep`, with its screen", silent, their_idle)
    with closing(Rig("claude", "endless", bench.new_folder())) as rig:
        waiting = _idle_run(rig.inside([*RUN, *rig.command]), rig.env, rig.project.root, SLOW_COMMAND)
    yield _idle_row("Idle CPU of `run -- claude`, with its screen", waiting, their_idle)


def _idle_row(work: str, ours: float, theirs: float) -> tuple[str, ...]:
    return work, f"{ours:.2%}", f"{theirs:.2%}", ratio(ours, theirs)


def _opening(viewer: Viewer, home: Home, project: Path) -> tuple[float, float]:
    peers.forget_caches(home)
    with closing(Pane(viewer.command(home), home.env, project)) as pane:
        return pane.when(viewer.figure) - pane.started, _when_loaded(pane, viewer) - pane.started


def _when_loaded(pane: Pane, viewer: Viewer) -> float:
    return pane.when(lambda screen: viewer.figure(screen) and viewer.loading not in screen)


def _following(viewer: Viewer, home: Home, project: Path, bench: Bench) -> tuple[float, float]:
    """The median delay of an appended row, and the share of a core used while none comes."""
    phases = random.Random(bench.seed)  # so that no row is in step with anyone's polling
    with closing(Pane(viewer.command(home), home.env, project)) as pane:
        _when_loaded(pane, viewer)
        time.sleep(QUIET_SECONDS)
        idle, delays = pane.cpu_share(IDLE_SECONDS), []
        for _ in range(bench.rounds):
            time.sleep(QUIET_SECONDS + phases.random())
            delays.append(_delay(pane, viewer, Path(home.log)))
    return median(delays), idle


def _delay(pane: Pane, viewer: Viewer, log: Path) -> float:
    before = viewer.figure(pane.screen())[0]
    with log.open("a") as file:
        print(json.dumps(_reply(log.stem)), file=file)
    appended = time.perf_counter()
    return pane.when(lambda screen: (now := viewer.figure(screen)) and now[0] != before) - appended


def _reply(session: str) -> dict:
    message = {
        "id": f"msg_{uuid4().hex}",
        "role": "assistant",
        "model": ClaudeSession.model,
        "content": [{"type": "text", "text": "One more reply."}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 5, "cache_read_input_tokens": 50_000, "output_tokens": APPENDED_TOKENS},
    }
    stamp = datetime.now(UTC).isoformat()
    ids = {"uuid": str(uuid4()), "requestId": f"req_{uuid4().hex}", "sessionId": session}
    return {"type": "assistant", "timestamp": stamp, "message": message, **ids}


def _idle_run(command: list[str], env: dict[str, str], project: Path, at_rest: str) -> float:
    """The viewer, the supervisor and the keeper together."""
    with closing(Pane(command, {"TERM": "xterm-256color", **env}, project)) as pane:
        pane.when(lambda screen: at_rest in screen)
        time.sleep(QUIET_SECONDS)
        return pane.cpu_share(IDLE_SECONDS)
