"""Write seeded logs where AGENT would keep them under HOME, and print their true totals."""

import json
from pathlib import Path

import click

from .generate import FORMATS, generate


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("agent", type=click.Choice(FORMATS))
@click.argument("home", type=click.Path(file_okay=False, path_type=Path))
@click.option("--megabytes", type=click.FloatRange(0, min_open=True), default=20, help="Of all sessions.")
@click.option("--seed", default=1, help="The same arguments give the same bytes.")
@click.option("--sessions", type=click.IntRange(1), default=1)
def main(agent: str, home: Path, megabytes: float, seed: int, sessions: int) -> None:
    print(json.dumps(vars(generate(agent, home, megabytes, seed, sessions)), indent=2))


main()
