"""What a graph holds, as frames."""

from collections.abc import Sequence

import pandas as pd

from graphrec.core.events import GUEST_PREFIX
from graphrec.core.wording import counted
from graphrec.store.library import Query
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord


def model_frame(session: Session, records: Sequence[ModelRecord]) -> pd.DataFrame:
    """`changes` counts the ratings set or removed since a model was built."""
    rows = []
    for record in records:
        changes, kind = session.changes_since(record), record.scoring.edge_type
        built_at = pd.Timestamp(record.built_at).isoformat(timespec="seconds")
        rows.append(
            (record.name, record.edges[kind], built_at, changes > 0, record.spec, changes, kind)
        )
    return pd.DataFrame(
        rows, columns=["model", "edges", "built_at", "stale", "method", "changes", "edge_type"]
    )


def rating_scale(session: Session) -> tuple[float, float] | None:
    header = session.require_data()
    if header.kind != "ratings":
        return None
    scales = [record.scale for record in session.models()] or [session.ratings().scale]
    return header.stated_scale or (scales[0].low, scales[0].high)


def refresh_frame(refreshed: Sequence[tuple[ModelRecord, int, int]]) -> pd.DataFrame:
    rows = [
        (record.name, changes, sum(record.edges.values()), written)
        for record, changes, written in refreshed
    ]
    return pd.DataFrame(rows, columns=["model", "changes", "edges", "written"])


def info_frame(session: Session) -> pd.DataFrame:
    header = session.require_data()
    ((users, items, ratings),) = session.ask(Query("counts"))
    details = []
    if header.stated_scale:
        details.append("scale {:g} to {:g}".format(*header.stated_scale))
    if header.attachment:
        details.append(f"attached to {header.attachment}")
    if session.partly_loaded:
        details.append(
            "these counts include part of a load that is running or was cut short: "
            "graphrec refresh waits for it or undoes it"
        )
    if header.forgetting:
        details.append("a forget is running or was cut short: run it again to finish it")
    guests, events = _guests_and_events(session) if header.has_events else (0, [])
    rows = [
        ("data", "users", users - guests, ""),
        *([("data", "guests", guests, "orders with no user")] if guests else []),
        ("data", "items", items, ""),
        ("data", header.kind, ratings, "; ".join(details)),
        *events,
    ]
    for model in model_frame(session, session.models()).to_dict("records"):
        changes = model["changes"]
        state = f"stale by {counted(changes, 'change')}" if changes else "up to date"
        details = [state, f"built {model['built_at']}", model["method"]]
        rows.append(("model", model["model"], model["edges"], "; ".join(details)))
    return pd.DataFrame(rows, columns=["kind", "name", "count", "details"])


def _guests_and_events(session: Session) -> tuple[int, list[tuple[str, str, int, str]]]:
    """How many users are guests, and the row of `info` for the events."""
    ((guests,),) = session.run(
        "MATCH (u:User) WHERE u.id STARTS WITH $prefix RETURN count(u)", prefix=GUEST_PREFIX
    )
    sizes = session.event_counts()
    goal = session.require_data().goal
    types = [
        f"{name} {size:,}{' (the goal)' * (name == goal)}"
        for name, size in sorted(sizes, key=lambda row: (-row[1], row[0] or ""))
        if name is not None
    ]
    return guests, [("data", "events", sum(size for _, size in sizes), ", ".join(types))]
