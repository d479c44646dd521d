"""networkx graphs as tables."""

from typing import Any

import pandas as pd

from graphrec.errors import DataError

_VALUES = ("rating", "weight", "count", "timestamp")


def is_network(source: object) -> bool:
    return any(kind.__module__.startswith("networkx.") for kind in type(source).__mro__)


def _edge_frame(
    network: Any, edges: list[tuple[Any, Any, dict[str, Any]]], ends: list[str]
) -> pd.DataFrame:
    """A node's id is its `id` attribute, as in `to_networkx`, or else the node itself."""
    ids = {node: attributes.get("id", node) for node, attributes in network.nodes(data=True)}
    pairs = pd.DataFrame([(ids[a], ids[b]) for a, b, _ in edges], columns=ends, dtype=object)
    values = pd.DataFrame([attributes for *_, attributes in edges])
    return pairs.join(values[[name for name in _VALUES if name in values]])


def ratings_in(network: Any) -> pd.DataFrame:
    """Edges from users to items. In an undirected graph users are the nodes with `bipartite=0`."""
    edges = [edge for edge in network.edges(data=True) if edge[2].get("type", "RATED") == "RATED"]
    if not network.is_directed():
        sides = dict(network.nodes(data="bipartite"))
        if any({sides[a], sides[b]} != {0, 1} for a, b, _ in edges):
            raise DataError(
                "Cannot tell users from items in this graph. Give users bipartite=0 and items "
                "bipartite=1, or use a directed graph."
            )
        edges = [(a, b, values) if sides[a] == 0 else (b, a, values) for a, b, values in edges]
    frame = _edge_frame(network, edges, ["user", "item"])
    # networkx calls every edge value a weight.
    return frame if "rating" in frame else frame.rename(columns={"weight": "rating"})


def trust_in(network: Any) -> pd.DataFrame:
    """Edges from truster to trustee. In an undirected graph trust is mutual."""
    edges = network.to_directed(as_view=True).edges(data=True)
    stated = [edge for edge in edges if edge[2].get("type", "STATES_TRUST") == "STATES_TRUST"]
    return _edge_frame(network, stated, ["truster", "trustee"])
