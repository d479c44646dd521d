"""The `mean` and `count` that each user and item carries."""

import numpy as np
import pandas as pd

from graphrec.core.edges import ids_of
from graphrec.core.ids import Label
from graphrec.core.ratings import Ratings
from graphrec.store.protocol import DESCRIBED, NodeChanges, Session


def statistics(ratings: Ratings, label: Label) -> pd.DataFrame:
    """Each node's mean and count, by id."""
    if label == "User":
        columns = {"mean": ratings.user_means, "count": ratings.user_counts}
    else:
        columns = {"mean": ratings.item_means, "count": ratings.item_counts}
    return pd.DataFrame(columns, ids_of(ratings, label))


def stored_statistics(session: Session, label: Label, ids: pd.Index) -> pd.DataFrame:
    """`statistics` as these nodes hold them. A node that is not stored has neither."""
    return session.node_properties(label, ids, ["mean", "count"]).astype("float64")


def moved(stored: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """The `stored` statistics, when a part of the ratings goes from `before` to `after`."""
    parts = [part.reindex(stored.index).fillna(0) for part in (stored, before, after)]
    counts, totals = [p["count"] for p in parts], [p["mean"] * p["count"] for p in parts]
    count = (counts[0] - counts[1] + counts[2]).astype(np.int64)
    total = (totals[0] - totals[1]).where(counts[0] != counts[1], 0) + totals[2]
    return pd.DataFrame({"mean": (total / count).where(count > 0), "count": count})


def corrections(session: Session, ratings: Ratings) -> list[NodeChanges]:
    """The right statistics for each node whose stored ones do not fit all these ratings."""
    changes = []
    for label in DESCRIBED:
        right = statistics(ratings, label)
        stored = stored_statistics(session, label, right.index)
        fits = np.isclose(right, stored, rtol=1e-12, atol=0, equal_nan=True).all(axis=1)
        changes.append(NodeChanges(label, right.iloc[np.flatnonzero(~fits)]))
    return changes
