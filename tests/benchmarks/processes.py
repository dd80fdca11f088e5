"""Time whole commands, and weigh them with all of their children."""

import re
import resource
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from . import peers
from .bench import Home


class Timing(NamedTuple):
    wall: float
    cpu: float
    output: bytes


def race(commands: Mapping[str, list[str]], home: Home, rounds: int) -> dict[str, Timing]:
    """The commands take turns, so that noise meets them alike. A first round warms the page cache."""
    turns = [{name: _time(command, home) for name, command in commands.items()} for _ in range(rounds + 1)]
    return {
        name: Timing(
            median(turn[name].wall for turn in turns[1:]),
            median(turn[name].cpu for turn in turns[1:]),
            turns[-1][name].output,
        )
        for name in commands
    }


def peak_mebibytes(command: list[str], home: Home) -> float:
    """The sum of each process's own peak, which counts the pages that they share more than once."""
    peers.forget_caches(home)
    peaks: dict[int, int] = {}
    with subprocess.Popen(command, cwd=home.folder, env=home.env, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError):
                peaks.update(_peak_kibibytes(process.pid))
    return sum(peaks.values()) / 1024


def _peak_kibibytes(pid: int) -> Iterator[tuple[int, int]]:
    if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
        yield pid, int(peak[1])
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        yield from _peak_kibibytes(int(child))


def _time(command: list[str], home: Home) -> Timing:
    peers.forget_caches(home)
    cpu_before, started = _cpu_of_children(), time.perf_counter()
    done = subprocess.run(command, cwd=home.folder, env=home.env, input=b"", capture_output=True)
    wall = time.perf_counter() - started
    assert done.returncode == 0, (command, done.stderr)
    return Timing(wall, _cpu_of_children() - cpu_before, done.stdout)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
