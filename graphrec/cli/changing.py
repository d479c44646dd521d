"""Commands that change the graph."""

import os
import shlex
from typing import Any

import click

from graphrec.cli.output import note, show
from graphrec.cli.shared import item_named, opened, output_options, read_options, scale_option
from graphrec.errors import UnknownIdError


@click.command()
def demo() -> None:
    """Load a small sample, build, recommend and explain.

    It goes to graphrec-demo.db unless --db or GRAPHREC_DB names a database.
    """
    from graphrec import sample

    # Not NEO4J_URI: that may be set for some other program's database.
    target = click.get_current_context().obj or os.environ.get("GRAPHREC_DB") or "graphrec-demo.db"
    with opened(target) as graph:
        note(
            f"Building the sample in {target}. The first run compiles kernels, which takes a while."
        )
        sample.install(graph, for_library="://" in target)
        click.echo(f"\nFilms for {sample.USER}, a harsh rater of space films:\n")
        show(graph.recommend(sample.USER, 5, explain=True)[["rank", "title", "score", "because"]])
        click.echo(
            f"\n{sample.USER} shares no film with anyone who saw {sample.FAR_TITLE}. A path predicts it:\n"
        )
        show(
            graph.explain(sample.USER, sample.FAR_ITEM, of="prediction")[
                ["contribution", "explanation"]
            ]
        )
        if "://" in target:
            click.echo(
                "\nTo see that path, open Neo4j Browser (http://localhost:7474) and paste:\n"
            )
            click.echo(graph.cypher("why"))
            click.echo("\nFor captions with (s, t), paste the output of: graphrec cypher --style")
        click.echo(f"\nTo see the paths drawn: graphrec --db {shlex.quote(target)} serve")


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
@click.option("--user", metavar="LABEL.KEY", required=True, help="The nodes that are users.")
@click.option("--item", metavar="LABEL.KEY", required=True, help="The nodes that are items.")
@click.option(
    "--rating", metavar="TYPE[.PROPERTY]", required=True, help="The relationship from user to item."
)
@click.option("--title", metavar="PROPERTY", help="An item's title.")
@click.option("--time", metavar="PROPERTY", help="Tells the latest of repeated ratings.")
@scale_option
def attach(**options: Any) -> None:
    """Use a Neo4j graph that is already there, in place of load.

    Example: graphrec attach --user Customer.id --item Product.sku --rating BOUGHT --title name
    """
    with opened() as graph:
        note(str(graph.attach(**options)))


@click.command()
@click.argument("methods", metavar="[METHOD]...", nargs=-1)
@click.option("--name", help="The model's name. [default: the method's]")
@click.option("--scheduler", metavar="ADDRESS", help="Compute the edges on this Dask cluster.")
@click.option(
    "--staging",
    metavar="FOLDER",
    help="A folder that its workers can read. [default: a temporary one]",
)
@output_options
def build(
    methods: tuple[str, ...],
    name: str | None,
    scheduler: str | None,
    staging: str | None,
    **output: Any,
) -> None:
    """Build models' edges. With no method, those that suit the data.

    Example: graphrec build item-knn:similarity=pearson,keep=50 --name pearson
    """
    with opened() as graph:
        built = graph.build(*methods, name=name, scheduler=scheduler, staging=staging)
    for model in built[built["edges"] == 0]["model"]:
        note(
            f"{model} has no edges, so it will only fall back. See its parameters: graphrec methods"
        )
    show(built[["model", "edges", "method"]], **output)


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


@click.command()
@click.argument("models", metavar="[MODEL]...", nargs=-1)
@output_options
def refresh(models: tuple[str, ...], **output: Any) -> None:
    """Bring models' edges up to date with the ratings.

    Example: graphrec refresh user-knn
    """
    with opened() as graph:
        show(graph.refresh(*models), **output)


@click.command()
@click.argument("model", required=False)
@click.option(
    "--all", "everything", is_flag=True, help="All that graphrec stored, loaded ratings included."
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
def drop(model: str | None, everything: bool, yes: bool) -> None:
    """Delete a model, or everything.

    Example: graphrec drop user-knn
    """
    if (model is None) != everything:
        raise click.UsageError("Name one model, or give --all.")
    with opened() as graph:
        what = f"model {model!r}" if model else "all models and loaded ratings"
        if not yes:
            click.confirm(f"Delete {what} from {graph.address}?", abort=True, err=True)
        if model:
            graph.drop(model)
        else:
            graph.drop_all()
    note(f"Deleted {what}.")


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


COMMANDS = (demo, load, attach, build, rate, refresh, forget, drop)
