"""The command that makes one live change."""

from typing import Any

import click

from graphrec.cli.options import item_named, opened
from graphrec.cli.output import note
from graphrec.errors import UnknownIdError


# A negative rating is not an option.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("user")
@click.argument("item")
@click.argument("rating", type=float, required=False)
@click.option("--event", metavar="TYPE", help="Such as view. By default, the graph's goal.")
@click.option("--order", metavar="ID", help='Its order or session. For a guest, USER is "".')
@click.option("--count", type=float, help="How many, 1 by default. A return is negative.")
@click.option("--timestamp", metavar="TIME", help="A date or an epoch number. By default, now.")
@click.option("--remove", is_flag=True, help="Remove the rating, with its events.")
@click.option("--new", is_flag=True, help="ITEM is a new item's id, however like a title it is.")
def rate(
    user: str, item: str, rating: float | None, remove: bool, new: bool, **details: Any
) -> None:
    """Set or remove a rating, or record an event. It counts in the next answer.

    Example: graphrec rate Ann "Red Horizon" 5
    """
    if remove and rating is not None:
        raise click.UsageError("Give a rating or --remove, not both.")
    if remove and (given := [name for name, value in details.items() if value is not None]):
        raise click.UsageError(f"--remove removes all the pair's events. Leave --{given[0]} out.")
    for name in (user, item):
        if name.startswith("--"):
            raise click.NoSuchOption(name)
    with opened() as graph:
        if remove:
            item = item_named(graph, item)
            graph.unrate(user, item)
            note(f"Removed {user}'s rating of {item}.")
            return
        known = None if new else graph.find_item(item, required=False)
        if not new and not known and (hint := graph.suggest_items(item)):
            raise UnknownIdError(f"There is no item '{item}'. {hint} To add it, give --new.")
        graph.rate(user, known or item, rating, **details)
    who, what = user or "a guest", f"item {known}" if known else f"the new item {item}"
    if rating is not None:
        note(f"Stored: {who} gave {what} a {rating:g}.")
    elif (details["count"] or 0) < 0:
        note(f"Stored: {who} returned {-details['count']:g} of {what}.")
    elif details["event"]:
        note(f"Stored: a {details['event']} event by {who} for {what}.")
    else:
        note(f"Stored: {who} has {what}.")


COMMANDS = (rate,)
