"""Run an agent against the scripted model, or any command that will start that agent."""

import os
from pathlib import Path

import click

from .agents import AGENTS
from .sandbox import DELAY, Rig, RigError
from .scenarios import SCENARIOS


@click.command(help=__doc__)
@click.argument("agent", type=click.Choice(AGENTS))
@click.argument("scenario", type=click.Choice(SCENARIOS))
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.argument("command", nargs=-1)
@click.option("--delay", default=DELAY, show_default=True, help="Seconds that each reply takes.")
def main(agent: str, scenario: str, folder: Path, command: tuple[str, ...], delay: float) -> None:
    try:
        rig = Rig(agent, scenario, folder, delay)
    except RigError as error:
        raise click.ClickException(str(error)) from error
    words = rig.inside(list(command) or ["sh", "-c", f"exec {rig.env['RIG_COMMAND']}"])
    os.chdir(rig.project.root)
    os.execvpe(words[0], words, rig.env)


main()
