"""Commands that build and delete models."""

import shlex
from typing import Any

import click

from graphrec.cli.options import opened, output_options
from graphrec.cli.output import note, show


@click.command()
@click.argument("methods", metavar="[METHOD]...", nargs=-1)
@click.option("--name", help="The model's name. [default: the method's]")
@click.option("--scheduler", metavar="ADDRESS", help="Compute the edges on this Dask cluster.")
@click.option(
    "--staging",
    metavar="FOLDER",
    help="A folder that its workers can read. [default: a temporary one]",
)
@click.option("--max-edges", type=int, metavar="N", help="Store only the N most useful edges.")
@output_options
def build(
    methods: tuple[str, ...],
    name: str | None,
    scheduler: str | None,
    staging: str | None,
    max_edges: int | None,
    **output: Any,
) -> None:
    """Build models' edges. With no method, those that suit the data.

    Example: graphrec build item-knn:similarity=pearson,keep=50 --name pearson
    """
    with opened() as graph:
        built = graph.build(
            *methods, name=name, scheduler=scheduler, staging=staging, max_edges=max_edges
        )
        idle = graph.idle_models()
    for model in built["model"][built["model"].isin(idle)]:
        promotion = f"graphrec slot set default --model {shlex.quote(model)}"
        note(f"{model} answers only when it is named. To make it the default: {promotion}")
    for model in built[(built["edges"] == 0) & ~built["method"].str.startswith("history")]["model"]:
        note(
            f"{model} has no edges, so it will only fall back. See its parameters: graphrec methods"
        )
    show(built[["model", "edges", "method"]], **output)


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


COMMANDS = (build, refresh, drop)
