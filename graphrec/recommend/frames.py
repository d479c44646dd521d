"""Answers as DataFrames."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphrec.core.text import TEXT
from graphrec.rules.cypher_form import titles
from graphrec.store.protocol import Session

LIST_COLUMNS = {
    "user": TEXT,
    "rank": "int64",
    "item": TEXT,
    "title": TEXT,
    "score": "float64",
    "source": TEXT,
}
SIMILAR_COLUMNS = {
    "rank": "int64",
    "item": TEXT,
    "title": TEXT,
    "weight": "float64",
    "overlap": "Int64",
}


def typed_frame(rows: Sequence[dict[str, Any]], types: dict[str, str]) -> pd.DataFrame:
    """The columns named in `types`, which keep their types even with no rows."""

    def column(name: str, kind: Any) -> Any:
        values = [row[name] for row in rows]
        return np.array(values, kind) if kind in ("int64", "float64") else pd.array(values, kind)

    return pd.DataFrame({name: column(name, kind) for name, kind in types.items()}, copy=False)


def add_titles(frames: Iterator[pd.DataFrame], known: pd.Series) -> Iterator[pd.DataFrame]:
    for frame in frames:
        frame.insert(3, "title", known.reindex(frame["item"]).array)
        yield frame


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
    frame.insert(1, "title", frame["item"].map(known).astype(TEXT))
    order = ["timestamp", "rating" if "rating" in frame else "count", "item"]
    return frame.sort_values(order, ascending=[False, False, True], ignore_index=True)
