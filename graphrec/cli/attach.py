"""The command that adopts a Neo4j graph."""

from typing import Any

import click

from graphrec.cli.options import opened
from graphrec.cli.output import note
from graphrec.cli.read_options import scale_option
from graphrec.errors import UsageError


@click.command()
@click.option("--user", metavar="LABEL.KEY", help="The nodes that are users.")
@click.option("--item", metavar="LABEL.KEY", help="The nodes that are items.")
@click.option(
    "--rating",
    metavar="[TYPE/]TYPE[.PROPERTY]",
    help="The relationship from user to item, or two with an order between them, and its rating "
    "or quantity.",
)
@click.option("--title", metavar="PROPERTY", help="An item's title.")
@click.option("--time", metavar="PROPERTY", help="The time, on a relationship or on the order.")
@click.option(
    "--event",
    "events",
    metavar="[TYPE/]TYPE[.TIME]",
    multiple=True,
    help="A lesser event, such as VIEWED. Repeatable.",
)
@click.option(
    "--property",
    "properties",
    metavar="[NAME=]TYPE.PROPERTY",
    multiple=True,
    help="A property of the items that is on a neighbouring node. Repeatable.",
)
@click.option(
    "--trust", metavar="TYPE[.WEIGHT]", help="A relationship by which users trust others."
)
@scale_option
def attach(**options: Any) -> None:
    """Use a Neo4j graph that is already there, in place of load.

    With no options, it reads the database's schema and prints the command that seems to fit.

    Example: graphrec attach --user Customer.id --item Product.sku --rating PLACED/CONTAINS --title name
    """
    missing = [f"--{name}" for name in ("user", "item", "rating") if options[name] is None]
    if missing and any(options.values()):
        raise UsageError(
            f"attach needs {' and '.join(missing)} too. With no options it suggests them."
        )
    with opened() as graph:
        if missing:
            suggestion = graph.suggest_attach()
            note("Nothing was changed. This command seems to fit the graph. Check it, and run it:")
            click.echo(suggestion)
        else:
            note(str(graph.attach(**options)))


COMMANDS = (attach,)
