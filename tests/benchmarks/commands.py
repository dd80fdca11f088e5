"""Every other command, from start to exit."""

import subprocess

from . import peers
from .bench import FLIPWATCH, Bench, Home, Table, milliseconds
from .processes import race

SESSIONS, SESSIONS_MEGABYTES = 500, 250


def measure(bench: Bench) -> Table:
    yield "Command", "Time", "CPU"
    history, long = bench.home("claude", SESSIONS_MEGABYTES, SESSIONS), bench.home("claude", 200)
    project = Home(bench.new_folder())
    subprocess.run(["git", "init", "--quiet", project.folder], check=True)
    races = [
        (project, {f"`{words}`": _flipwatch(words) for words in ("--help", "run -- true")}),
        (
            long,
            {
                f"`{words}`, 200 MB": [*_flipwatch(words), long.log]
                for words in ("report", "report --format csv", "report --format html", "simulate")
            },
        ),
        (
            history,
            {
                f"`ls`, {SESSIONS} sessions in {SESSIONS_MEGABYTES} MB": _flipwatch("ls"),
                **{f"{name}, the same": words for name, words in peers.totals_commands("claude").items()},
            },
        ),
    ]
    for home, commands in races:
        for name, timing in race(commands, home, bench.rounds).items():
            yield name, milliseconds(timing.wall), milliseconds(timing.cpu)


def _flipwatch(words: str) -> list[str]:
    return [FLIPWATCH, *words.split()]
