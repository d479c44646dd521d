"""The graph outside the database: as tables, as networkx, and in files."""

import os
import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from graphrec.core.edges import EDGE_TYPES, RATED, STATES_TRUST
from graphrec.core.ids import Id, as_id
from graphrec.core.ratings import Ratings
from graphrec.core.text import TEXT
from graphrec.errors import UsageError, choices_hint, unknown_user
from graphrec.files import replacing, spreadsheet_safe
from graphrec.operations.backup import SUFFIX
from graphrec.recommend.choice import choose_model
from graphrec.store.protocol import DESCRIBED, DESCRIPTIONS, Session
from graphrec.store.records import ModelRecord

FORMATS = (".graphml", ".gexf", ".csv", ".parquet")
_EVENT = "EVENT"
_ENDS = {
    **{name: (kind.source, kind.target) for name, kind in EDGE_TYPES.items()},
    **{link.name: ("User", link.target) for link in (RATED, STATES_TRUST)},
    _EVENT: ("User", "Item"),
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def part(
    session: Session, model: str | None, user: Id | None, hops: int
) -> tuple[pd.DataFrame, Ratings]:
    """The edges of one model or of all, around a user or everywhere, and the ratings."""
    records = session.models() if model is None else [choose_model(session, model)]
    ratings = session.ratings(DESCRIPTIONS)
    if user is not None and as_id(user) not in ratings.users:
        raise unknown_user(user)
    table = _edge_table(session, ratings, records, model is None or user is not None)
    return table if user is None else _surroundings(table, as_id(user), hops), ratings


def _edge_table(
    session: Session, ratings: Ratings, records: Sequence[ModelRecord], loaded: bool
) -> pd.DataFrame:
    """type, model, source, target and properties, of the models' edges and perhaps the loaded ones."""
    parts = []
    for link, rows in ((RATED, ratings), (STATES_TRUST, ratings.trust)):
        if loaded and rows is not None:
            names = {"user": "source", "item": "target", "rating": link.value}
            parts.append(rows.to_frame().rename(columns=names).assign(type=link.name))
    if loaded and ratings.events:
        events = ratings.events.to_frame(ratings.users, ratings.items)
        names = {"user": "source", "item": "target", "type": "event"}
        parts.append(events.rename(columns=names).assign(type=_EVENT))
    for record in records:
        for name in record.edges:
            frame = session.edges(record, EDGE_TYPES[name], ratings).to_frame(ratings)
            parts.append(_nullable(frame).assign(type=name, model=record.name))
    table = pd.concat(parts, ignore_index=True)
    first = ["type", "model", "source", "target"]
    return table.reindex(columns=[*first, *table.columns.difference(first, sort=False)]).astype(
        {"model": TEXT}
    )


def _nullable(frame: pd.DataFrame) -> pd.DataFrame:
    """Whole numbers stay whole beside the blanks of other edge types."""
    return frame.astype(dict.fromkeys(frame.select_dtypes("int64"), "Int64"))


def _node_keys(table: pd.DataFrame, end: str) -> pd.Series:
    """`user:42`, `item:318` or `cluster:MODEL:3`: users and items may share ids."""
    labels = table["type"].map(
        {name: ends[end == "target"].lower() for name, ends in _ENDS.items()}
    )
    ids = table[end].mask(labels == "cluster", table["model"] + ":" + table[end])
    return labels.astype(TEXT) + ":" + ids


def _surroundings(table: pd.DataFrame, user: str, hops: int) -> pd.DataFrame:
    """A user's ratings and events, the edges from their neighbours, and the edges from the items they rated.

    Each further hop adds the same kind of edges for the nodes just reached.
    """
    sources, targets = _node_keys(table, "source"), _node_keys(table, "target")
    inward = table["type"].isin(["PREDICTS", "SIMILAR_USER"])
    near, far = targets.where(inward, sources), sources.where(inward, targets)
    rated = table["type"].isin([RATED.name, _EVENT])
    chosen = rated & (near == f"user:{user}")
    for _ in range(hops):
        added = ~chosen & ~rated & near.isin([f"user:{user}", *far[chosen].unique()])
        if not added.any():
            break
        chosen |= added
    return table[chosen]


def to_networkx(table: pd.DataFrame, ratings: Ratings) -> Any:
    import networkx

    network = networkx.MultiDiGraph()
    attributes = table.drop(columns=["source", "target"]).astype(object)
    ends = _node_keys(table, "source"), _node_keys(table, "target")
    # An edge's key becomes its id in a file, and Gephi drops edges whose id it has seen.
    network.add_edges_from(zip(*ends, range(len(table)), _present(attributes), strict=True))
    described = {label.lower(): ratings.catalogues[label] for label in DESCRIBED}
    properties = {
        f"{kind}:{id_}": row
        for kind, catalogue in described.items()
        for id_, row in zip(catalogue.index, _present(catalogue), strict=True)
    }
    for node, values in network.nodes(data=True):
        kind, _, id_ = node.partition(":")
        values.update(properties.get(node, {}), kind=kind, id=id_)
        values["label"] = values.get("title", id_)
    return network


def _present(frame: pd.DataFrame) -> list[dict[str, Any]]:
    rows = zip(frame.to_numpy(object).tolist(), frame.notna().to_numpy().tolist(), strict=True)
    names = list(map(str, frame.columns))
    return [
        {name: value for name, value, known in zip(names, *row, strict=True) if known}
        for row in rows
    ]


def check_format(path: str | os.PathLike[str]) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise UsageError(
            f"The name of {path} must end in its format. {choices_hint(suffix, [*FORMATS, SUFFIX])}"
        )
    return suffix


def write(table: pd.DataFrame, ratings: Ratings, path: str | os.PathLike[str]) -> None:
    suffix = check_format(path)
    with replacing(path) as temporary:
        if suffix == ".csv":
            spreadsheet_safe(table).to_csv(temporary, index=False, lineterminator="\n")
        elif suffix == ".parquet":
            table.to_parquet(temporary, index=False)
        else:
            _write_xml(to_networkx(table, ratings), suffix, temporary)


def _write_xml(network: Any, suffix: str, path: Path) -> None:
    import networkx

    edges = ((source, values) for source, _, values in network.edges(data=True))
    for node, values in chain(network.nodes(data=True), edges):
        if any(isinstance(text, str) and _NOT_XML.search(text) for text in values.values()):
            raise UsageError(
                f"{node!r} holds control characters, which XML cannot. Export to .parquet."
            )
    if suffix == ".gexf":
        for _, values in network.nodes(data=True):
            values["key"] = values.pop("id")  # GEXF would take it for the node's own name.
        for *_, values in network.edges(data=True):
            values["label"] = values.pop("type")  # There an edge's type is its directedness.
    (networkx.write_gexf if suffix == ".gexf" else networkx.write_graphml)(network, path)
