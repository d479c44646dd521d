"""Commands that look at the graph, and at graphrec itself."""

from typing import Any

import click

from graphrec.cli.output import show
from graphrec.cli.shared import json_or_text, opened, output_options, parameters_option


@click.command()
@output_options
def info(**output: Any) -> None:
    """Count the users, items, ratings and each model's edges.

    Example: graphrec info
    """
    with opened() as graph:
        show(graph.info(), **output)


@click.command()
@click.argument("method", required=False)
@output_options
def methods(method: str | None, **output: Any) -> None:
    """List the methods, or one method's parameters.

    Example: graphrec methods predictability
    """
    from graphrec.methods import describe_methods

    show(describe_methods(method), **output)


@click.command()
@click.argument("cypher")
@parameters_option(
    "A parameter, as JSON or else text. Quote a number to make it text: user='\"42\"'."
)
@click.option("--write", is_flag=True, help="Let the query change the graph.")
@output_options
def query(cypher: str, parameters: dict[str, str], write: bool, **output: Any) -> None:
    """Run Cypher, read-only unless --write is given.

    Example: graphrec query "MATCH (u:User) RETURN count(u) AS users"
    """
    values = {name: json_or_text(value) for name, value in parameters.items()}
    with opened() as graph:
        show(graph.query(cypher, values, write=write), **output)


COMMANDS = (info, methods, query)
