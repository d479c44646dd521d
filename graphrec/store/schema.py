"""Fitting the query files, which are written for the default graph, to the graph at hand.

A statement must give the label of each item and cluster whose properties it reads, and the type of
each rating; any other node with an `id` is a user. After a match of a rating `r`, the line
`// one r per a, b` marks where an attached graph's repeated ratings are merged.
"""

import re
from functools import lru_cache

from graphrec.core.ids import Label
from graphrec.store.attachment import Attachment as Attachment
from graphrec.store.attachment import quote as quote

# On Neo4j our nodes carry one of these too, and are matched by it alone.
MARKERS = {
    "User": "GraphrecUser",
    "Item": "GraphrecItem",
    "Model": "GraphrecModel",
    "Cluster": "GraphrecCluster",
}

_NODE = re.compile(r"\((\w*):(User|Item|Model|Cluster)\b")
_OUR_NODE = re.compile(r"\((\w*):(Model|Cluster)\b")
_ITEM_AT_AN_ARROW = re.compile(r"(\]->\(\w+):Item\)")
_DECLARATION = re.compile(r"[(\[](\w+):(Item|Cluster|RATED|STATES_TRUST)\b")
_TOKEN = re.compile(
    r"(?P<name>`(?:[^`]|``)*`)"
    # A clause that finds one user by a variable, which may hold a guest's id.
    r"|(?<!OPTIONAL )MATCH \((?P<user>\w+):User \{id: (?P<user_id>[\w.]+)\}\)(?=\s)"
    r"|\((?P<node>\w*):(?P<label>User|Item)(?: \{id: (?P<id>[$\w.]+)\})?\)"
    r"|-\[(?P<forward>\w*):RATED\]->|<-\[(?P<backward>\w*):RATED\]-"
    r"|(?P<trust>:STATES_TRUST\b)"
    r"|// one (?P<edge>\w+) per (?P<pair>.*)"
    r"|\b(?P<owner>\w+)\.(?P<property>id|title|count(?: >=)?|mean|rating|timestamp|weight)(?!\w)"
)
VARIABLES = {"User": "u", "Item": "i", "Cluster": "c"}


def for_own_graph(text: str) -> str:
    """Our edges end only at the nodes that they should, and checking costs up to half of a query."""
    return _ITEM_AT_AN_ARROW.sub(r"\1)", text)


@lru_cache(maxsize=512)
def for_neo4j(text: str, attachment: Attachment | None) -> str:
    """Match our own nodes by their markers, or an attached graph by its names."""
    if attachment is None:
        return _NODE.sub(lambda node: f"({node[1]}:{MARKERS[node[2]]}", for_own_graph(text))
    declared = dict(_DECLARATION.findall(text))
    text = _OUR_NODE.sub(lambda node: f"({node[1]}:{MARKERS[node[2]]}", text)
    # One pass, so that nothing in their names is taken for one of ours.
    return _TOKEN.sub(lambda token: _attached(token, attachment, declared), text)


def _attached(token: re.Match[str], names: Attachment, declared: dict[str, str]) -> str:
    if token["name"]:
        return token[0]
    if token["user"]:
        return names.match_user(token["user"], token["user_id"])
    if token["forward"] is not None:
        return names.goal.pattern(token["forward"])
    if token["backward"] is not None:
        return names.goal.reversed_pattern(token["backward"])
    if token["trust"]:
        return f":{quote(names.trust or 'GraphrecNothing')}"
    if token["pair"]:
        return names.one_per_pair(token["edge"], token["pair"])
    if token["label"]:
        label: Label = "User" if token["label"] == "User" else "Item"
        node, value = token["node"], token["id"]
        return names.node_by_id(label, node, value) if value else names.any_node(label, node)
    return _property(token["owner"], token["property"], declared, names) or token[0]


def _property(owner: str, name: str, declared: dict[str, str], names: Attachment) -> str | None:
    """One of our properties in their terms, or None if it stays as it is."""
    match declared.get(owner), name:
        case "RATED", "rating":
            return names.rating_of(owner)
        case "RATED", "timestamp":
            return "null"  # Theirs may be of any type, so `AttachedSession` converts it.
        case "STATES_TRUST", "weight":
            return names.trust_in(owner)
        case "Item", "title":
            return f"toStringOrNull({owner}.{quote(names.title)})" if names.title else "null"
        case "Item", "count":
            return names.item_count(owner)
        case "Item", "count >=":  # Only narrows down the items to count.
            return f"{names.item_degree(owner)} >="
        case "Item", "mean":
            return names.item_mean(owner)
        case "Item", "id":
            return names.id_of("Item", owner)
        case None, "id":
            return names.id_of("User", owner)
    return None
