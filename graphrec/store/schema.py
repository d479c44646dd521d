"""Fitting the query files, which are written for the default graph, to the graph at hand.

A statement must give the label of each item and cluster whose properties it reads, and the type of
each rating; any other node with an `id` is a user. After a match of a rating `r`, the line
`// one r per a, b` marks where an attached graph's repeated ratings are merged.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from graphrec.core.ids import Label
from graphrec.errors import UsageError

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
_DECLARATION = re.compile(r"[(\[](\w+):(Item|Cluster|RATED)\b")
_TOKEN = re.compile(
    r"(?P<name>`(?:[^`]|``)*`)"
    r"|\((?P<node>\w*):(?P<label>User|Item)(?: \{id: (?P<id>[$\w.]+)\})?\)"
    r"|(?P<rated>:RATED\b)"
    r"|// one (?P<edge>\w+) per (?P<pair>.*)"
    r"|\b(?P<owner>\w+)\.(?P<property>id|title|count|mean|rating|timestamp)\b"
)
VARIABLES = {"User": "u", "Item": "i", "Cluster": "c"}


def quote(name: str) -> str:
    """A label, type or property name that stays a name, whatever it holds."""
    # Cypher decodes \u escapes before it parses, even inside backticks.
    return "`" + name.replace("\\", "\\u005C").replace("`", "``") + "`"


@dataclass(frozen=True)
class Attachment:
    """The names in somebody else's graph that stand for users, items and ratings."""

    user_label: str
    user_key: str
    item_label: str
    item_key: str
    relationship: str
    rating: str | None = None
    title: str | None = None
    time: str | None = None

    def label_and_key(self, label: Label) -> tuple[str, str]:
        """Both quoted."""
        if label == "User":
            return quote(self.user_label), quote(self.user_key)
        return quote(self.item_label), quote(self.item_key)

    def __str__(self) -> str:
        rating = f" {{{self.rating}}}" if self.rating else ""
        return (
            f"(:{self.user_label} {{{self.user_key}}})-[:{self.relationship}{rating}]->"
            f"(:{self.item_label} {{{self.item_key}}})"
        )


def split_name(text: str, option: str, second_needed: bool) -> tuple[str, str | None]:
    """Read `Label.key`. A part that holds a dot is written in backticks, as in Cypher."""
    part = r"(`(?:[^`]|``)+`|[^.]+)"
    match = re.fullmatch(rf"{part}(?:\.{part})?", text)
    if not match or (second_needed and not match[2]):
        form = "Label.key" if second_needed else "TYPE or TYPE.property"
        raise UsageError(
            f"{option} takes {form}, not '{text}'. Put a name with a dot in backticks."
        )

    def unquote(name: str) -> str:
        return name[1:-1].replace("``", "`") if re.fullmatch("`.+`", name, re.DOTALL) else name

    return unquote(match[1]), match[2] and unquote(match[2])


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
    if token["rated"]:
        return f":{quote(names.relationship)}"
    if token["pair"]:
        return _one_rating(token["edge"], token["pair"], names)
    if token["label"]:
        node, value = token["node"], token["id"]
        label, key = names.label_and_key("User" if token["label"] == "User" else "Item")
        if not value:
            return f"({node}:{label} WHERE {node}.{key} IS NOT NULL)"
        # A key may be text or a whole number. This form can use their index for either.
        either = f"{node}.{key} IN [{value}, toIntegerOrNull({value})]"
        return f"({node}:{label} WHERE {either} AND toString({node}.{key}) = {value})"
    return _property(token["owner"], token["property"], declared, names) or token[0]


def _property(owner: str, name: str, declared: dict[str, str], names: Attachment) -> str | None:
    """One of our properties in their terms, or None if it stays as it is."""
    relationship = quote(names.relationship)
    match declared.get(owner), name:
        case "RATED", "rating":
            return _rating(owner, names)
        case "RATED", "timestamp":
            return "null"  # Theirs only orders repeats, and may be of any type.
        case "Item", "title":
            return f"toStringOrNull({owner}.{quote(names.title)})" if names.title else "null"
        case "Item", "count":
            return f"COUNT {{ ({owner})<-[:{relationship}]-() }}"
        case "Item", "mean":
            if names.rating is None:
                return "1.0"
            return (
                f"head(COLLECT {{ MATCH ({owner})<-[_any:{relationship}]-() "
                f"WITH {owner}, avg({_rating('_any', names)}) AS _mean RETURN _mean }})"
            )
        case "Item", "id":
            return f"toString({owner}.{quote(names.item_key)})"
        case None, "id":
            return f"toString({owner}.{quote(names.user_key)})"
    return None


def _rating(edge: str, names: Attachment) -> str:
    if names.rating is None:
        return f"CASE WHEN {edge} IS NOT NULL THEN 1.0 END"
    return f"toFloatOrNull({edge}.{quote(names.rating)})"


def _one_rating(edge: str, pair: str, names: Attachment) -> str:
    """Keep one of a pair's relationships: the latest with a rating or, with no times, the highest."""
    if names.rating is None:
        return f"WITH {pair}, max({edge}) AS {edge}"
    rating, time = _rating(edge, names), f"{edge}.{quote(names.time or '')}"
    latest = f"{time} IS NOT NULL, {time}, " if names.time else ""
    return f"WITH {pair}, max([{rating} IS NOT NULL, {latest}{rating}, {edge}])[-1] AS {edge}"
