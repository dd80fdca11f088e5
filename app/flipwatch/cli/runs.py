"""The commands that list and delete stored runs."""

import click

from flipwatch.model.units import parse_duration


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a JSON array.")
def ls(as_json: bool) -> None:
    """List runs and agents' sessions, live ones first."""
    from flipwatch.cli import listing

    listing.print_json() if as_json else listing.print_table()


@click.command()
@click.option(
    "--older-than",
    type=parse_duration,
    metavar="TIME",
    help="Only runs that ended this long ago, such as 30d.",
)
@click.option("--yes", is_flag=True, help="Do not ask.")
def prune(older_than: float | None, yes: bool) -> None:
    """Delete ended runs, after showing them and asking.

    Live runs and the agents' own logs are never touched.
    """
    from flipwatch.cli import listing

    listing.prune(older_than, yes)
