"""A comparison as one self-contained HTML page."""

import io
import os
from html import escape
from typing import Any

import pandas as pd

from graphrec.errors import missing_extra
from graphrec.evaluation.findings import ACTIVITY, Findings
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
dl {{ display: grid; grid-template-columns: auto 1fr; gap: .3rem 1rem }} dd {{ margin: 0 }}
</style>
<h1>Methods compared</h1>
<p>{data}. {notes}</p>
<ul>{advice}</ul>
<p>Bars are 95% confidence intervals of the difference from the best method, on the same users.
A method whose bar reaches the solid line is within the noise of the best.</p>
{sections}
<h2>Yardsticks</h2>
<p>A method is worth building if it beats these simple ones, which are orange in the plots.</p>
<dl>{yardsticks}</dl>
<h2>All figures</h2>
<div class="wide">{table}</div>
<dl>{columns}</dl>
</html>
"""
_COLOURS = ("#9DBFE3", "#2F6DB5", "#13304F")
_YARDSTICK_COLOUR = "#C55A11"
_COLUMNS = {
    "ndcg": "How near the top of a list the held-out items are: 1 is ideal, and 0 is no hit",
    "ndcg_diff": "The difference from the best nDCG, on the same users",
    "ndcg_diff_ci": "Half of that difference's 95% confidence interval",
    "recall": "The share of a user's held-out items that their list holds",
    "precision": "The share of a list that is held-out items",
    "rmse": "The root mean squared error of predicted ratings",
    "rmse_diff": "The difference from the best RMSE, on the same ratings",
    "rmse_diff_ci": "Half of that difference's 95% confidence interval",
    "mae": "The mean absolute error of predicted ratings",
    "coverage": "The share of ratings predicted without a fallback",
    "catalogue": "The share of the items that are in any list",
    "novelty": "How little known the listed items are: the mean of -log2 of their share of users",
    "fit_seconds": "The time to build the model",
}


def write_report(findings: Findings, path: str | os.PathLike[str]) -> None:
    shown = findings.results[["method", *_COLUMNS]].dropna(axis=1, how="all")
    sections = [_section(f"Lists: nDCG@{findings.n}, higher is better", findings, "ndcg")]
    if "rmse" in shown:
        sections.append(_section("Predicted ratings: RMSE, lower is better", findings, "rmse"))
    page = _PAGE.format(
        data=escape(findings.data),
        notes=escape(" ".join(findings.notes)),
        advice="".join(f"<li>{escape(line)}</li>" for line in findings.advice()),
        sections="\n".join(sections),
        yardsticks=_definitions(findings.yardsticks),
        table=shown.to_html(index=False, border=0, float_format="{:.3f}".format),
        columns=_definitions({name: _COLUMNS[name] for name in shown.columns[1:]}),
    )
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8")


def _definitions(meanings: dict[str, str]) -> str:
    return "".join(
        f"<dt><code>{escape(name)}</code></dt><dd>{escape(meaning)}.</dd>"
        for name, meaning in meanings.items()
    )


def _section(title: str, findings: Findings, metric: str) -> str:
    """The best method on top: overall on the left, and by user activity on the right."""
    results: pd.DataFrame = findings.results.sort_values(metric, ascending=metric == "ndcg")
    figure = Figure(figsize=(10, 1.2 + 0.24 * len(results)), layout="constrained")
    axes: Any = figure.subplots(1, 2, sharey=True)
    overall, by_activity = axes
    margins = results[f"{metric}_diff_ci"].fillna(0)
    for name, score, margin in zip(results["method"], results[metric], margins, strict=True):
        colour = _YARDSTICK_COLOUR if name in findings.yardsticks else _COLOURS[1]
        overall.errorbar([score], [name], xerr=margin, fmt="o", color=colour)
    overall.axvline(results[metric].iloc[-1], color="grey", linewidth=1)
    overall.set_title("All users")
    for label, colour in zip(ACTIVITY, _COLOURS, strict=True):
        if label in findings.activity:
            name = f"{findings.activity[label]} items"
            by_activity.plot(
                results[f"{metric}_{label}"], results["method"], "o", color=colour, label=name
            )
    by_activity.set_title("By the length of the user's history")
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
