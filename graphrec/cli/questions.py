"""Commands that ask a model."""

from typing import TYPE_CHECKING, Any

import click

from graphrec.cli.filters import filter_options, items_option, slot_option, take_filters
from graphrec.cli.options import (
    is_table,
    item_named,
    length_option,
    model_option,
    opened,
    output_options,
)
from graphrec.cli.output import note, show
from graphrec.errors import AmbiguousNameError, UnknownIdError, UsageError

if TYPE_CHECKING:
    from graphrec.graph import Graph


@click.command()
@click.argument("users", metavar="[USER]...", nargs=-1)
@items_option("--basket", "Recommend for these items, with no user. The latest goes last.")
@click.option("--all", "everyone", is_flag=True, help="Recommend for every user.")
@filter_options
@length_option
@model_option
@slot_option
@click.option("--explain", is_flag=True, help="Add each item's strongest reasons.")
@output_options
def recommend(
    users: tuple[str, ...],
    basket: list[str] | None,
    everyone: bool,
    explain: bool,
    format: str | None,
    output: str | None,
    **options: Any,
) -> None:
    """List the best unseen items for users or a basket. Name items by id or by title.

    Example: graphrec recommend Ann --where genres=Crime --explain
    """
    if bool(users) + (basket is not None) + everyone != 1:
        raise click.UsageError("Name some users, or give --basket or --all.")
    with opened() as graph:
        options |= take_filters(graph, options)
        if everyone and not explain:
            show(graph.recommend_batches(**options), format, output)
            return
        basket = basket and _basket_items(graph, basket)
        lists = graph.recommend(users or None, basket=basket, explain=explain, **options)
    if options.keys() & {"allow", "where"}:
        if lists.empty:
            note("No item that could be listed passes these filters.")
    else:
        for user in sorted(
            {user.strip() for user in users} - set(lists[lists["source"] != "popular"]["user"])
        ):
            note(
                f"The model has nothing for '{user}' (is the id right?), so this lists popular items."
            )
    show(lists, format, output)


def _basket_items(graph: "Graph", names: list[str]) -> list[str]:
    items = []
    for name in names:
        try:
            items.append(item_named(graph, name))
        except AmbiguousNameError:
            raise
        except UnknownIdError as error:
            note(f"Passed over in the basket: {error}")
    return items


@click.command()
@click.argument("user", required=False)
@click.argument("item", required=False)
@click.option(
    "--pairs", metavar="FILE", help="Predict every user and item in a file, in its order."
)
@model_option
@output_options
def predict(
    user: str | None, item: str | None, pairs: str | None, model: str | None, **output: Any
) -> None:
    """Predict a rating.

    Example: graphrec predict Ann the-long-noon
    """
    with opened() as graph:
        item = item and item_named(graph, item, required=False)
        show(graph.predict(user, item, pairs=pairs, model=model), **output)


@click.command()
@click.argument("user")
@click.argument("item")
@click.option(
    "--of",
    type=click.Choice(["score", "prediction"]),
    default="score",
    show_default=True,
    help="Explain the item's score in a list, or its predicted rating.",
)
@model_option
@output_options
def explain(user: str, item: str, of: Any, model: str | None, **output: Any) -> None:
    """Show the edges or paths whose contributions add up to a score.

    Example: graphrec explain Ann the-long-noon --of prediction
    """
    with opened() as graph:
        terms = graph.explain(user, item_named(graph, item), model=model, of=of)
    show(terms[["contribution", "explanation"]] if is_table(**output) else terms, **output)
    note(f"These add up to the {of}, {terms['contribution'].sum():.3f}.")


@click.command()
@click.argument("user")
@click.argument("other")
@model_option
@output_options
def path(user: str, other: str, model: str | None, **output: Any) -> None:
    """Show the shortest paths by which OTHER's ratings reach USER.

    Example: graphrec path Ann Cy
    """
    with opened() as graph:
        paths = graph.path(user, other, model=model)
    if paths.empty:
        note(
            f"No path leads from '{other}' to '{user}'. Edges have a direction: try the other way round."
        )
    show(paths, **output)


@click.command()
@click.option("--item", metavar="ITEM", help="List the items most like this one.")
@click.option("--user", metavar="USER", help="List the users most like this one.")
@click.option("--all", "every_item", is_flag=True, help="List the neighbours of every item.")
@filter_options
@length_option
@model_option
@slot_option
@output_options
def similar(
    item: str | None,
    user: str | None,
    every_item: bool,
    format: str | None,
    output: str | None,
    **options: Any,
) -> None:
    """List an item's or a user's neighbours.

    Example: graphrec similar --item cold-orbit
    """
    if (item is not None) + (user is not None) + every_item != 1:
        raise UsageError("Name one item or one user, or give --all.")
    with opened() as graph:
        options |= take_filters(graph, options)
        if every_item:
            rows = graph.similar_items(**options)
        else:
            rows = graph.similar(item=item and item_named(graph, item), user=user, **options)
    if is_table(format, output) and rows["overlap"].isna().all():
        rows = rows.drop(columns="overlap")
    show(rows, format, output)


COMMANDS = (recommend, predict, explain, path, similar)
