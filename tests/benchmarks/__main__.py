"""Measure flipwatch beside its peers, and print Markdown tables. It needs Linux, npm, git and tmux.

LOGS are real logs of any agent, to be timed as well.
"""

import tempfile
from pathlib import Path

import click

from . import commands, overhead, readers, reports, screen, seek
from .bench import Bench

PARTS = {
    "reports": reports.measure,
    "screen": screen.measure,
    "seek": seek.measure,
    "commands": commands.measure,
    "readers": readers.measure,
    "overhead": overhead.measure,
}


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("logs", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--seed", default=1, help="Of the generated logs.")
@click.option("--rounds", type=click.IntRange(1), default=7, help="Each figure is the median of this many.")
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="A part to run; repeat it for more.")
def main(logs: tuple[Path, ...], seed: int, rounds: int, only: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory(prefix="flipwatch-benchmarks-") as folder:
        bench = Bench(Path(folder), seed, rounds, logs)
        for name in only or PARTS:
            print(f"\n## {name.capitalize()}\n")
            for number, row in enumerate(PARTS[name](bench)):
                print("|", " | ".join(row), "|", flush=True)
                if number == 0:
                    print("|---" * len(row) + "|")


main()
