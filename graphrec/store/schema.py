"""Fitting the query files, which are written for the default graph, to the graph at hand."""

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
_RATED_ITEM = re.compile(r"(:RATED\]->\(\w+):Item\)")
_TOKEN = re.compile(
    r"(?P<name>`(?:[^`]|``)*`)"
    r"|\((?P<node>\w*):(?P<label>User|Item)(?: \{id: (?P<id>[$\w.]+)\})?\)"
    r"|(?P<rated>:RATED\b)"
    r"|// one r per (?P<pair>.*)"
    r"|\b(?P<owner>\w+)\.(?P<property>id|title|count|rating|timestamp)\b"
)
# The query files call items i and j, and clusters c. Any other variable with an id is a user.
_ITEM_VARIABLES = ("i", "j")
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
    """Our users rate only items, and checking that on every row costs up to half of a query."""
    return _RATED_ITEM.sub(r"\1)", text)


@lru_cache(maxsize=512)
def for_neo4j(text: str, attachment: Attachment | None) -> str:
    """Match our own nodes by their markers, or an attached graph by its names."""
    if attachment is None:
        return _NODE.sub(lambda node: f"({node[1]}:{MARKERS[node[2]]}", for_own_graph(text))
    text = _OUR_NODE.sub(lambda node: f"({node[1]}:{MARKERS[node[2]]}", text)
    # One pass, so that nothing in their names is taken for one of ours.
    return _TOKEN.sub(lambda token: _attached(token, attachment), text)


def _attached(token: re.Match[str], names: Attachment) -> str:
    relationship = quote(names.relationship)
    if token["name"]:
        return token[0]
    if token["rated"]:
        return f":{relationship}"
    if token["pair"]:
        return _one_rating(token["pair"], names)
    if token["label"]:
        node, value = token["node"], token["id"]
        label, key = names.label_and_key("User" if token["label"] == "User" else "Item")
        if not value:
            return f"({node}:{label} WHERE {node}.{key} IS NOT NULL)"
        # A key may be text or a whole number. This form can use their index for either.
        either = f"{node}.{key} IN [{value}, toIntegerOrNull({value})]"
        return f"({node}:{label} WHERE {either} AND toString({node}.{key}) = {value})"
    node, wanted = token["owner"], token["property"]
    if node == VARIABLES["Cluster"]:
        return token[0]
    if wanted == "rating":
        return _rating(node, names)
    if wanted == "timestamp":
        return "null"  # Theirs only orders repeats, and may be of any type.
    if wanted == "title":
        return f"toStringOrNull({node}.{quote(names.title)})" if names.title else "null"
    if wanted == "count":
        return f"COUNT {{ ({node})<-[:{relationship}]-() }}"
    return (
        f"toString({node}.{names.label_and_key('Item' if node in _ITEM_VARIABLES else 'User')[1]})"
    )


def _rating(edge: str, names: Attachment) -> str:
    if names.rating is None:
        return f"CASE WHEN {edge} IS NOT NULL THEN 1.0 END"
    return f"toFloatOrNull({edge}.{quote(names.rating)})"


def _one_rating(pair: str, names: Attachment) -> str:
    """Keep one of a pair's relationships: the latest with a rating or, with no times, the highest."""
    if names.rating is None:
        return f"WITH {pair}, max(r) AS r"
    rating = _rating("r", names)
    time = f"r.{quote(names.time)} IS NOT NULL, r.{quote(names.time)}, " if names.time else ""
    return f"WITH {pair}, max([{rating} IS NOT NULL, {time}{rating}, r])[-1] AS r"
