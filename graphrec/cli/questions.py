"""Commands that ask a model."""

import csv
from collections.abc import Callable
from typing import Any

import click

from graphrec.cli.options import (
    is_table,
    item_named,
    length_option,
    model_option,
    opened,
    output_options,
)
from graphrec.cli.output import note, show
from graphrec.errors import UsageError


def _split_items(
    _ctx: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> list[str] | None:
    """As in CSV, an id that holds a comma goes in double quotes. Repeated options add up."""
    rows = (next(csv.reader([text], skipinitialspace=True), []) for text in texts)
    return [item for row in rows for item in row if item.strip()] if texts else None


def _items_option(name: str, help_: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(name, metavar="ITEM,...", multiple=True, callback=_split_items, help=help_)


@click.command()
@click.argument("users", metavar="[USER]...", nargs=-1)
@_items_option("--basket", "Recommend for these items, with no user. The latest goes last.")
@click.option("--all", "everyone", is_flag=True, help="Recommend for every user.")
@_items_option("--allow", "List only these items.")
@_items_option("--deny", "Never list these items.")
@click.option(
    "--where",
    metavar="CONDITION",
    multiple=True,
    help="List only items with a property, such as genres=Comedy or 'year>=1990'.",
)
@click.option("--include-seen", is_flag=True, help="List what the user has seen too.")
@length_option
@model_option
@click.option("--explain", is_flag=True, help="Add each item's strongest reasons.")
@output_options
def recommend(
    users: tuple[str, ...],
    basket: list[str] | None,
    allow: list[str] | None,
    deny: list[str] | None,
    where: tuple[str, ...],
    include_seen: bool,
    everyone: bool,
    n: int,
    model: str | None,
    explain: bool,
    **output: Any,
) -> None:
    """List the best unseen items for users or a basket. Name items by id or by title.

    Example: graphrec recommend Ann --where genres=Crime --explain
    """
    if bool(users) + (basket is not None) + everyone != 1:
        raise click.UsageError("Name some users, or give --basket or --all.")
    with opened() as graph:
        options: dict[str, Any] = {
            "model": model,
            "allow": allow and [item_named(graph, name, required=False) for name in allow],
            "deny": deny and [item_named(graph, name, required=False) for name in deny],
            "where": where,
            "include_seen": include_seen,
        }
        if everyone and not explain:
            show(graph.recommend_batches(n=n, **options), **output)
            return
        basket = basket and [item_named(graph, name) for name in basket]
        lists = graph.recommend(users or None, n, basket=basket, explain=explain, **options)
    if allow is not None or where:
        if lists.empty:
            note("No item that could be listed passes these filters.")
    else:
        for user in sorted(set(users) - set(lists[lists["source"] != "popular"]["user"])):
            note(
                f"The model has nothing for '{user}' (is the id right?), so this lists popular items."
            )
    show(lists, **output)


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
@length_option
@model_option
@output_options
def similar(
    item: str | None, user: str | None, every_item: bool, n: int, model: str | None, **output: Any
) -> None:
    """List an item's or a user's neighbours.

    Example: graphrec similar --item cold-orbit
    """
    if (item is not None) + (user is not None) + every_item != 1:
        raise UsageError("Name one item or one user, or give --all.")
    with opened() as graph:
        if every_item:
            show(graph.similar_items(n, model=model), **output)
            return
        item = item and item_named(graph, item)
        show(graph.similar(item=item, user=user, n=n, model=model), **output)


COMMANDS = (recommend, predict, explain, path, similar)
