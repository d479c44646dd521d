"""Commands that add and delete data."""

from typing import Any

import click

from graphrec.cli.options import opened
from graphrec.cli.output import note
from graphrec.cli.read_options import read_options


@click.command()
@click.argument("ratings")
@read_options
def load(ratings: str, **options: Any) -> None:
    """Add a ratings file to the graph. Loading twice changes nothing.

    Example: graphrec load ratings.csv --items movies.csv
    """
    with opened() as graph:
        note(str(graph.load(ratings, **options)))
        if "://" in graph.address:
            note(f"The graph is at {graph.address}.")


@click.command()
@click.option("--user", required=True, help="The user to delete.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def forget(user: str, yes: bool) -> None:
    """Delete a user and their ratings, and rebuild every model without them.

    Example: graphrec forget --user Dee
    """
    with opened() as graph:
        if not yes:
            click.confirm(f"Delete user {user!r} from {graph.address}?", abort=True, err=True)
        graph.forget(user)
    note(f"Forgot user {user!r}.")


COMMANDS = (load, forget)
