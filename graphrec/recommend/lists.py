"""Lists as rows and frames, with titles and perhaps reasons."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphrec.core.edges import EDGE_TYPES
from graphrec.core.ratings import Ratings
from graphrec.recommend.recommender import Recommender
from graphrec.rules.candidates import Candidates
from graphrec.rules.cypher_form import titles
from graphrec.rules.terms import summary
from graphrec.rules.votes import History
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

_SHOWN = ("weight", "overlap")  # Of an edge between similar items.
_LIST_COLUMNS = {
    "user": "str",
    "rank": "int64",
    "item": "str",
    "title": "str",
    "score": "float64",
    "source": "str",
}


def list_rows(
    recommender: Recommender, history: History, candidates: Candidates, n: int, explain: bool
) -> list[dict[str, Any]]:
    rows = []
    for rank, (item, score, source) in enumerate(recommender.recommend(history, candidates, n), 1):
        values = history.user, rank, item, recommender.titles[item], score, source
        rows.append(dict(zip(_LIST_COLUMNS, values, strict=True)))
        if explain:
            rows[-1]["because"] = summary(recommender.explain(history, item))
    return rows


def list_frame(rows: Sequence[dict[str, Any]], explain: bool) -> pd.DataFrame:
    return typed_frame(rows, _LIST_COLUMNS | {"because": "str"} if explain else _LIST_COLUMNS)


def typed_frame(rows: Sequence[dict[str, Any]], types: dict[str, str]) -> pd.DataFrame:
    """The columns named in `types`, which keep their types even with no rows."""
    columns = {
        name: pd.array(values, dtype="str") if kind == "str" else np.array(values, kind)
        for name, kind in types.items()
        for values in [[row[name] for row in rows]]
    }
    return pd.DataFrame(columns, copy=False)


def add_titles(frames: Iterator[pd.DataFrame], known: pd.Series) -> Iterator[pd.DataFrame]:
    for frame in frames:
        frame.insert(3, "title", known.reindex(frame["item"]).array)
        yield frame


def similar_to_each(session: Session, record: ModelRecord, n: int) -> pd.DataFrame:
    """What `similar` gives for one item, for all of them."""
    items, known = session.ids("Item"), session.item_values("i.title")
    edges = session.edges(record, EDGE_TYPES[record.scoring.edge_type], Ratings.of_items(items))
    edges = edges.only(edges.sources != edges.targets)
    ends = edges.sources, edges.targets
    own, other = ends if record.scoring.kept_by_source else ends[::-1]
    order = np.lexsort((other, -edges.properties["weight"], own))
    ranks = np.arange(len(order)) - np.searchsorted(own[order], own[order]) + 1
    order, names = order[ranks <= n], known.reindex(items).array
    shown = {key: values[order] for key, values in edges.properties.items() if key in _SHOWN}
    return pd.DataFrame(
        {
            "item": items.take(own[order]),
            "title": names.take(own[order]),
            "rank": ranks[ranks <= n],
            "similar": items.take(other[order]),
            "similar_title": names.take(other[order]),
        }
    ).assign(**shown)


def history_frame(session: Session, user: str, events: bool) -> pd.DataFrame:
    """A row per item or, with `events`, per event. The latest come first."""
    own = session.ratings_of([user])
    if events:
        names = {
            "type": "event",
            "order_id": "order",
            "count": "rating" if own.keeps_latest else "count",
        }
        frame = own.log.to_frame(own.users, own.items).rename(columns=names)
    else:
        frame = own.to_frame().reindex(columns=["user", "item", "rating", "timestamp"])
    frame = frame.drop(columns="user").astype({"timestamp": "Int64"})
    known = titles(session, own.items.tolist())
    frame.insert(1, "title", frame["item"].map(known).astype("str"))
    order = ["timestamp", "rating" if "rating" in frame else "count", "item"]
    return frame.sort_values(order, ascending=[False, False, True], ignore_index=True)
