"""Commands that add and delete data."""

from typing import Any

import click

from graphrec.cli.options import opened
from graphrec.cli.output import note
from graphrec.cli.read_options import read_options


@click.command()
@click.argument("ratings", required=False)
@read_options
def load(ratings: str | None, **options: Any) -> None:
    """Add ratings or a log of events to the graph. Loading twice changes nothing.

    With no RATINGS, --items, --users or --trust updates just what that file holds.

    Example: graphrec load ratings.csv --items movies.csv
    """
    with opened() as graph:
        note(str(graph.load(ratings, **options)))
        if "://" in graph.address:
            note(f"The graph is at {graph.address}.")


@click.command()
@click.option("--user", "users", multiple=True, metavar="ID", help="A user to delete. Repeatable.")
@click.option("--item", "items", multiple=True, metavar="ID", help="An item to delete. Repeatable.")
@click.option("--no-rebuild", is_flag=True, help="Leave the models stale, for a later refresh.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def forget(users: tuple[str, ...], items: tuple[str, ...], no_rebuild: bool, yes: bool) -> None:
    """Delete users or items with their ratings and events, and rebuild every model.

    Example: graphrec forget --user Dee
    """
    from graphrec.operations.forget import named

    with opened() as graph:
        if (users or items) and not yes:
            question = f"Delete {named(users, items)} from {graph.address}?"
            click.confirm(question, abort=True, err=True)
        note(str(graph.forget(users, item=items, rebuild=not no_rebuild)))


COMMANDS = (load, forget)
