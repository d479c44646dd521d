"""The command that makes one live change."""

import click

from graphrec.cli.options import item_named, opened
from graphrec.cli.output import note
from graphrec.errors import UnknownIdError


# A negative rating is not an option.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("user")
@click.argument("item")
@click.argument("rating", type=float, required=False)
@click.option("--remove", is_flag=True, help="Remove the rating.")
@click.option("--new", is_flag=True, help="ITEM is a new item's id, however like a title it is.")
def rate(user: str, item: str, rating: float | None, remove: bool, new: bool) -> None:
    """Set or remove a rating. It counts in the next answer.

    Example: graphrec rate Ann "Red Horizon" 5
    """
    if remove and rating is not None:
        raise click.UsageError("Give a rating or --remove, not both.")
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
        graph.rate(user, known or item, rating)
    what = f"item {known}" if known else f"the new item {item}"
    note(
        f"Stored: {user} has {what}."
        if rating is None
        else f"Stored: {user} gave {what} a {rating:g}."
    )


COMMANDS = (rate,)
