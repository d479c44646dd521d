"""What a graph holds, as frames."""

from collections.abc import Sequence

import pandas as pd

from graphrec.store.library import Query
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord


def model_frame(session: Session, records: Sequence[ModelRecord]) -> pd.DataFrame:
    """A model is stale if ratings were loaded after it was built."""
    revision = session.header and session.header.revision
    rows = [
        (r.name, r.edges[r.scoring.edge_type], r.built_at, r.revision != revision, r.spec)
        for r in records
    ]
    return pd.DataFrame(rows, columns=["model", "edges", "built_at", "stale", "method"])


def info_frame(session: Session) -> pd.DataFrame:
    header = session.header
    assert header
    ((users, items, ratings),) = session.ask(Query("counts"))
    details = []
    if header.stated_scale:
        details.append("scale {:g} to {:g}".format(*header.stated_scale))
    if header.attachment:
        details.append(f"attached to {header.attachment}")
    rows = [
        ("data", "users", users, ""),
        ("data", "items", items, ""),
        ("data", header.kind, ratings, "; ".join(details)),
    ]
    for model in model_frame(session, session.models()).to_dict("records"):
        stale = "; stale: ratings were loaded since" if model["stale"] else ""
        rows.append(
            (
                "model",
                model["model"],
                model["edges"],
                f"{model['method']}; built {model['built_at']}{stale}",
            )
        )
    return pd.DataFrame(rows, columns=["kind", "name", "count", "details"])
