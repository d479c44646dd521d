"""Commands that measure methods on held-out ratings."""

from collections.abc import Callable
from typing import Any

import click

from graphrec import progress
from graphrec.cli.options import is_table, opened, output_options, writable
from graphrec.cli.output import note, progress_bar, show, show_text
from graphrec.cli.read_options import read_options
from graphrec.errors import UsageError

_SPLITS = "kfold:5, holdout:0.2, given:10, last:1, time:0.2 or until:TIME."
_IN_A_TABLE = [
    "method",
    "ndcg",
    "ndcg_diff",
    "ndcg_diff_ci",
    "rmse",
    "rmse_diff",
    "rmse_diff_ci",
    "fit_seconds",
]


def _judging_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--seed", type=click.IntRange(0), default=0, show_default=True, help="Seeds the split."
        ),
        click.option(
            "--relevant",
            type=float,
            metavar="R",
            help="The least rating that is a hit. [default: the top quarter of the scale]",
        ),
        click.option(
            "--include-seen", is_flag=True, help="Count items that the user had already as hits."
        ),
        click.option("-n", default=10, show_default=True, help="The length of the lists judged."),
        click.option(
            "--data", metavar="FILE", help="The ratings to split. [default: those in the graph]"
        ),
    ):
        command = option(command)
    return read_options(command)


def _file_or_stored(data: str | None) -> Any:
    if data is not None:
        return data
    with opened() as graph:
        if (ratings := graph.ratings(described=True)) is None:
            raise UsageError(f"There are no ratings in {graph.address}. Give --data FILE.")
        return ratings


@click.command()
@click.argument("methods", metavar="METHOD...", nargs=-1)
@click.option(
    "--model",
    "models",
    metavar="NAME",
    multiple=True,
    help="Test this stored model on the events that came after its build. Repeat it for several.",
)
@click.option("--train", metavar="FILE", help="The ratings to fit on, with --test.")
@click.option("--test", metavar="FILE", help="The ratings to judge by.")
@click.option("--split", help=f"{_SPLITS} [default: kfold:5]")
@click.option(
    "--sessions", is_flag=True, help="Each prefix of a test session must predict its next event."
)
@_judging_options
@output_options
def evaluate(
    methods: tuple[str, ...],
    data: str | None,
    format: str | None,
    output: str | None,
    **options: Any,
) -> None:
    """Measure methods beside the yardsticks. With --data it needs no database.

    Example: graphrec evaluate item-ridge user-knn --data ratings.csv --split holdout:0.2
    """
    from graphrec.evaluation.evaluate import evaluate

    if options["models"] and data is None:
        with opened() as graph:
            results = evaluate(methods, graph, **options)
    else:
        source = data if options["train"] or options["test"] else _file_or_stored(data)
        with progress.shown_on(progress_bar):
            results = evaluate(methods, source, **options)
    if is_table(format, output):
        # A row per metric fits a terminal; a row per method does not.
        results = (
            results.set_index("method")
            .dropna(axis=1, how="all")
            .astype(object)
            .T.rename_axis("metric")
            .reset_index()
        )
    show(results, format, output)


@click.command()
@click.option(
    "--split", help=f"{_SPLITS} [default: the latest fifth; with no times, kfold:5 or holdout:0.2]"
)
@click.option(
    "--report", metavar="FILE.html", callback=writable, help="Also write a page with plots."
)
@_judging_options
@output_options
def compare(
    data: str | None, report: str | None, format: str | None, output: str | None, **options: Any
) -> None:
    """Measure every method and similarity that suits the data, and name any clear winner.

    Example: graphrec compare --data ratings.csv --report methods.html
    """
    from graphrec.evaluation.compare import compare

    if report:
        import graphrec.evaluation.report  # noqa: F401 - a missing extra should stop it now
    with progress.shown_on(progress_bar):
        comparison = compare(_file_or_stored(data), **options)
    results = comparison.results
    show(
        results[_IN_A_TABLE].dropna(axis=1, how="all") if is_table(format, output) else results,
        format,
        output,
    )
    note("\n".join([*comparison.notes, *comparison.advice()]))
    if report:
        comparison.report(report)


@click.command()
@click.argument("method")
@click.option(
    "--metric",
    help="rmse, mae, ndcg, recall, precision, map, mrr or hit_rate. [default: what the method is for]",
)
@click.option(
    "--seconds",
    type=click.FloatRange(0, 1e6),
    default=60,
    show_default=True,
    help="Start no trial after this.",
)
@click.option(
    "--trials", type=click.IntRange(1), default=1000, show_default=True, help="Nor after this many."
)
@click.option("--split", help=f"{_SPLITS} [default: for lists the latest tenth; else holdout:0.1]")
@_judging_options
def tune(method: str, data: str | None, **options: Any) -> None:
    """Search a method's parameters, and print the best as build takes it.

    Example: graphrec tune item-ridge:keep=100 --data ratings.csv --seconds 30
    """
    from graphrec.evaluation.tune import tune

    with progress.shown_on(progress_bar):
        tuning = tune(method, _file_or_stored(data), **options)
    scores = tuning.trials.set_index("method")[tuning.metric]
    best = scores.loc[[tuning.best]].iloc[0]
    note(
        f"Validation {tuning.metric} on {tuning.split} over {len(scores)} trials: {best:.4f}, "
        f"from {scores.iloc[0]:.4f} untuned."
    )
    show_text(tuning.best)


COMMANDS = (evaluate, compare, tune)
