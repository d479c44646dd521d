"""Commands that change the graph."""

import shlex
from typing import Any

import click

from graphrec.cli.output import note, show
from graphrec.cli.shared import opened, output_options, scale_option


@click.command()
def demo() -> None:
    """Load a small sample, build, recommend and explain.

    It goes to graphrec-demo.db unless a database is named.
    """
    from graphrec import sample
    from graphrec.store import named_target

    target = click.get_current_context().obj or named_target() or "graphrec-demo.db"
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
        click.echo(f"\nNext: graphrec --db {shlex.quote(target)} similar --item cold-orbit")


@click.command()
@click.argument("ratings")
@click.option("--items", metavar="FILE", help="Items' titles and other properties.")
@click.option("--users", metavar="FILE", help="Users' properties.")
@click.option(
    "--trust", metavar="FILE", help="Who trusts whom: truster, trustee, perhaps a weight."
)
@click.option(
    "--columns",
    metavar="NAMES",
    help="Header names, or each column's role: user,item,-,rating,timestamp.",
)
@click.option(
    "--item-columns", metavar="NAMES", help="A name for each column of --items: id,title,genres."
)
@click.option("--user-columns", metavar="NAMES", help="A name for each column of --users: id,age.")
@scale_option
@click.option("--implicit", is_flag=True, help="Ignore the values: each row is an interaction.")
@click.option(
    "--min-rating", type=float, metavar="R", help="Implicit, with lower ratings seen but not liked."
)
@click.option(
    "--repeats",
    type=click.Choice(["latest", "sum", "count"], case_sensitive=False),
    default="latest",
    show_default=True,
    help="What to make of rows with the same user and item.",
)
@click.option(
    "--encoding", metavar="NAME", help="[default: UTF-8, Windows-1252 or UTF-16, whichever fits]"
)
@click.option(
    "--date-format", metavar="LAYOUT", help="For dates that can be read in two ways: %d/%m/%Y."
)
def load(ratings: str, **options: Any) -> None:
    """Add a ratings file to the graph. Loading twice changes nothing.

    Example: graphrec load ratings.csv --items movies.csv
    """
    with opened() as graph:
        note(str(graph.load(ratings, **options)))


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
@output_options
def build(methods: tuple[str, ...], name: str | None, **output: Any) -> None:
    """Build models' edges. With no method, those that suit the data.

    Example: graphrec build item-knn:similarity=pearson,keep=50 --name pearson
    """
    with opened() as graph:
        built = graph.build(*methods, name=name)
    for model in built[built["edges"] == 0]["model"]:
        note(
            f"{model} has no edges, so it will only fall back. See its parameters: graphrec methods"
        )
    show(built[["model", "edges", "method"]], **output)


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


COMMANDS = (demo, load, attach, build, drop)
