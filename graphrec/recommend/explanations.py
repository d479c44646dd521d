"""An explanation as a frame that can draw its paths."""

import html
import json
from functools import partial
from importlib.resources import files
from typing import Any

import pandas as pd

from graphrec.core.text import TEXT
from graphrec.recommend.frames import typed_frame
from graphrec.recommend.recommender import Recommender
from graphrec.rules.terms import Term

_TYPES = {
    **dict.fromkeys(["user", "item", "via"], TEXT),
    "hops": "int64",
    **dict.fromkeys(["rating", "weight", "value", "contribution"], "float64"),
    "explanation": TEXT,
}
_PAGE = (
    '<meta charset="utf-8"><body style="margin:0"><div id="paths" style="height:100vh"></div>'
    "<script>{scripts}\ndrawPaths(document.getElementById('paths'), {terms})</script>"
)


def terms_of(recommender: Recommender, user: str, item: str, of: str) -> list[dict[str, Any]]:
    recommender.known_history(user)
    recommender.require_item(item)
    terms = recommender.explain(user, item, of == "prediction")
    return [_as_dict(term, user, item, recommender.title(item)) for term in terms]


def self_drawing_frame(terms: list[dict[str, Any]]) -> pd.DataFrame:
    frame = typed_frame(terms, _TYPES)
    # On the instance: it stays a plain DataFrame, and what is derived from it is shown as one.
    object.__setattr__(frame, "_repr_html_", partial(_drawing, terms))
    return frame


def _drawing(terms: list[dict[str, Any]]) -> str:
    folder = files("graphrec") / "page"
    scripts = (folder / "vendor" / "cytoscape.min.js", folder / "draw.js")
    page = _PAGE.format(
        scripts="\n".join(script.read_text(encoding="utf-8") for script in scripts),
        terms=json.dumps(terms).replace("<", "\\u003c"),
    )
    return (
        f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(page)}" '
        'style="width:100%;height:440px;border:0;background:white"></iframe>'
        + pd.DataFrame(terms, columns=["contribution", "explanation"]).to_html(max_rows=20)
    )


def _as_dict(term: Term, user: str, item: str, title: str | None) -> dict[str, Any]:
    route = [hop._asdict() for hop in term.route]
    if route:
        route[-1] |= {"id": item, "title": title}
    values = {name: None if value != value else value for name, value in term._asdict().items()}
    return {"user": user, "item": item, **values, "route": route}
