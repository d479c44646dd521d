"""A comparison as one self-contained HTML page."""

import io
import os
from html import escape
from typing import Any

import pandas as pd

from graphrec.errors import missing_extra
from graphrec.evaluation.compare import ACTIVITY, Comparison
from graphrec.files import replacing

try:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
except ImportError:
    raise missing_extra("A report", "plots") from None

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>graphrec: methods compared</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem;
  color: #222; background: #fff }}
svg {{ max-width: 100%; height: auto }} code {{ background: #eef2f7; padding: .15rem .4rem }}
table {{ border-collapse: collapse; font-size: 13px }} .wide {{ overflow-x: auto }}
td, th {{ padding: .15rem .5rem; text-align: right; white-space: nowrap; border-bottom: 1px solid #ddd }}
td:first-child, th:first-child {{ text-align: left }}
</style>
<h1>Methods compared</h1>
<p>{data}; split {split}.</p>
<ul>{winners}</ul>
<p>Bars are 95% confidence intervals over users. Dashed lines mark the yardsticks.</p>
{sections}
<h2>All figures</h2>
<div class="wide">{table}</div>
</html>
"""
_COLOURS = ("#9DBFE3", "#2F6DB5", "#13304F")
_SHOWN = [
    "method",
    "ndcg",
    "recall",
    "precision",
    "rmse",
    "mae",
    "coverage",
    "catalogue",
    "novelty",
    "fit_seconds",
]


def write_report(comparison: Comparison, path: str | os.PathLike[str]) -> None:
    results = comparison.results
    sections = [
        _section(f"Lists: nDCG@{comparison.n}, higher is better", comparison, "ndcg", "popular")
    ]
    if "ratings" in comparison.winners:
        sections.append(
            _section("Predicted ratings: RMSE, lower is better", comparison, "rmse", "bias")
        )
    page = _PAGE.format(
        data=escape(comparison.data),
        split=escape(comparison.split),
        winners="".join(
            f"<li>Best for {purpose}: <code>graphrec build {escape(spec)}</code></li>"
            for purpose, spec in comparison.winners.items()
        ),
        sections="\n".join(sections),
        table=results[_SHOWN]
        .dropna(axis=1, how="all")
        .to_html(index=False, border=0, float_format="{:.3f}".format),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _section(title: str, comparison: Comparison, metric: str, yardstick: str) -> str:
    """The best method on top: overall on the left, and by user activity on the right."""
    results: pd.DataFrame = comparison.results.sort_values(metric, ascending=metric == "ndcg")
    figure = Figure(figsize=(10, 1.2 + 0.24 * len(results)), layout="constrained")
    axes: Any = figure.subplots(1, 2, sharey=True)
    overall, by_activity = axes
    overall.errorbar(
        results[metric], results["method"], xerr=results[f"{metric}_ci"], fmt="o", color=_COLOURS[1]
    )
    overall.axvline(
        results.set_index("method").loc[yardstick, metric], color="grey", linestyle="--"
    )
    overall.set_title("All users")
    for label, colour in zip(ACTIVITY, _COLOURS, strict=True):
        if label in comparison.activity:
            name = f"{comparison.activity[label]} ratings"
            by_activity.plot(
                results[f"{metric}_{label}"], results["method"], "o", color=colour, label=name
            )
    by_activity.set_title("By user activity")
    figure.legend(loc="outside lower right", ncols=3, frameon=False)
    for plot in axes:
        plot.grid(color="#eee")
        plot.margins(y=0.02)
    drawing = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(
            drawing,
            format="svg",
            metadata={"Creator": None, "Date": None, "Type": None, "Format": None},
        )
    return f"<h2>{escape(title)}</h2>\n{drawing.getvalue()[drawing.getvalue().index('<svg') :]}"
