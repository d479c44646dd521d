"""The names in somebody else's graph that stand for users, items, ratings and events."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from graphrec.core.events import GUEST_PREFIX
from graphrec.core.ids import Label
from graphrec.core.scale import Kind

_RAW_TIME = """CASE WHEN time IS NULL THEN ''
    WHEN time IS :: ZONED DATETIME THEN time.epochSeconds
    WHEN time IS :: LOCAL DATETIME THEN datetime({datetime: time, timezone: 'UTC'}).epochSeconds
    WHEN time IS :: DATE THEN datetime({date: time, timezone: 'UTC'}).epochSeconds
    WHEN time IS :: INTEGER | FLOAT | STRING THEN time ELSE '' END"""


def quote(name: str) -> str:
    """A label, type or property name that stays a name, whatever it holds."""
    # Cypher decodes \u escapes before it parses, even inside backticks.
    return "`" + name.replace("\\", "\\u005C").replace("`", "``") + "`"


def spelled(name: str) -> str:
    """A name as the options of `attach` take it."""
    return "`" + name.replace("`", "``") + "`" if re.search("[./=`]", name) else name


class Route(NamedTuple):
    """A way from a user to an item: one relationship, or two with an order between them."""

    relationship: str  # The one that ends at the item.
    placed: str | None = None  # The one from the user to the order.
    order_label: str | None = None  # If every order has it, one that no user placed is a guest's.
    time: str | None = None  # A property of either relationship, or of the order.

    @property
    def name(self) -> str:
        """What its events are called."""
        return "/".join(filter(None, (self.placed, self.relationship)))

    def pattern(self, edge: str = "", order: str = "", placed: str = "") -> str:
        """The Cypher between a user's node and an item's, with these variables."""
        last = f"-[{edge}:{quote(self.relationship)}]->"
        if self.placed is None:
            return last
        label = f":{quote(self.order_label)}" if self.order_label else ""
        # A guest is the order's own node, which is no step away.
        steps = "{0,1}" if label else ""
        return f"-[{placed}:{quote(self.placed)}]->{steps}({order}{label}){last}"

    def raw_time(self, edge: str, order: str, placed: str) -> str:
        """Cypher for the time in a `pattern`: a date in seconds, a number or text as it is, or ''."""
        if self.time is None:
            return "''"
        first = f"{placed}[0]" if self.order_label else placed
        places = (edge, order, first) if self.placed else (edge,)
        found = ", ".join(f"{place}.{quote(self.time)}" for place in places)
        return f"head([time IN [coalesce({found})] | {_RAW_TIME}])"

    def reversed_pattern(self, edge: str = "") -> str:
        """The same, from the item to the user."""
        last = f"<-[{edge}:{quote(self.relationship)}]-"
        if self.placed is None:
            return last
        label = f":{quote(self.order_label)}" if self.order_label else ""
        return f"{last}({label})<-[:{quote(self.placed)}]-{'{0,1}' if label else ''}"


class NeighbourProperty(NamedTuple):
    """An item's property whose values are on the nodes next to it."""

    name: str
    relationship: str
    key: str


@dataclass(frozen=True)
class Attachment:
    """Their names, and the Cypher that finds our users, items and ratings by them."""

    user_label: str
    user_key: str
    item_label: str
    item_key: str
    relationship: str  # This, `placed`, `order_label` and `time` make up the `goal`.
    rating: str | None = None
    title: str | None = None
    time: str | None = None
    placed: str | None = None
    order_label: str | None = None
    counted: bool = False  # Whether `rating` is a quantity.
    events: tuple[Route, ...] = ()  # Views and the like.
    properties: tuple[NeighbourProperty, ...] = ()
    trust: str | None = None  # A relationship between users, and its weight.
    trust_weight: str | None = None

    def __post_init__(self) -> None:
        # The header stores tuples as JSON lists.
        for name, kind in (("events", Route), ("properties", NeighbourProperty)):
            object.__setattr__(self, name, tuple(kind(*parts) for parts in getattr(self, name)))

    def __str__(self) -> str:
        order = f"-[:{self.placed}]->({':' + self.order_label if self.order_label else ''})"
        rating = f" {{{self.rating}}}" if self.rating else ""
        return (
            f"(:{self.user_label} {{{self.user_key}}}){order if self.placed else ''}"
            f"-[:{self.relationship}{rating}]->(:{self.item_label} {{{self.item_key}}})"
        )

    @property
    def goal(self) -> Route:
        """The route of ratings or purchases."""
        return Route(self.relationship, self.placed, self.order_label, self.time)

    @property
    def kind(self) -> Kind:
        return "counts" if self.counted else "ratings" if self.rating else "interactions"

    def label_and_key(self, label: Label) -> tuple[str, str]:
        """Both quoted."""
        if label == "User":
            return quote(self.user_label), quote(self.user_key)
        return quote(self.item_label), quote(self.item_key)

    def any_node(self, label: Label, node: str) -> str:
        """A node pattern for every item, or for every user and guest."""
        their_label, key = self.label_and_key(label)
        if label == "Item" or not self.order_label:
            return f"({node}:{their_label} WHERE {node}.{key} IS NOT NULL)"
        return (
            f"({node}:{their_label}|{quote(self.order_label)} WHERE CASE WHEN {node}:{their_label} "
            f"THEN {node}.{key} IS NOT NULL ELSE {self._has_no_user(node)} END)"
        )

    def node_by_id(self, label: Label, node: str, value: str) -> str:
        """A node pattern for the item, or the user but not the guest, whose id is `value`."""
        their_label, key = self.label_and_key(label)
        # A key may be text or a whole number. This form can use their index for either.
        either = f"{node}.{key} IN [{value}, toIntegerOrNull({value})]"
        return f"({node}:{their_label} WHERE {either} AND toString({node}.{key}) = {value})"

    def match_user(self, node: str, value: str) -> str:
        """Clauses that bind the user or guest whose id is `value`, which reads one variable."""
        user = f"MATCH {self.node_by_id('User', node, value)}"
        if not self.order_label:
            return user
        guest = (
            f"MATCH ({node}:{quote(self.order_label)}) "
            f"WHERE elementId({node}) = substring({value}, {len(GUEST_PREFIX)})"
        )
        variable = value.partition(".")[0]
        return f"CALL ({variable}) {{ {user} RETURN {node} UNION {guest} RETURN {node} }} WITH *"

    def id_of(self, label: Label, node: str) -> str:
        """Cypher for a node's id, which is text."""
        their_label, key = self.label_and_key(label)
        own = f"toString({node}.{key})"
        if label == "Item" or not self.order_label:
            return own
        return f"CASE WHEN {node}:{their_label} THEN {own} ELSE '{GUEST_PREFIX}' + elementId({node}) END"

    def _has_no_user(self, order: str) -> str:
        label, key = self.label_and_key("User")
        placed = f"({order})<-[:{quote(self.placed or '')}]-(_buyer:{label})"
        return f"NOT EXISTS {{ MATCH {placed} WHERE _buyer.{key} IS NOT NULL }}"

    def value_of(self, edge: str) -> str:
        """Cypher for what one relationship says: its rating, or how many it counts for."""
        if self.rating is None:
            return "1.0"
        value = f"toFloatOrNull({edge}.{quote(self.rating)})"
        return f"coalesce({value}, 1.0)" if self.counted else value

    def rating_of(self, edge: str) -> str:
        """Cypher for the rating of an `edge` that may be null, or come from `one_per_pair`."""
        value = self.value_of(edge)
        if self.kind == "ratings":
            return value
        return f"CASE WHEN {edge} IS NOT NULL{f' AND {value} > 0' * self.counted} THEN {value} END"

    def trust_in(self, edge: str) -> str:
        """Cypher for the weight of a relationship between users."""
        if self.trust_weight is None:
            return "1.0"
        return f"coalesce(toFloatOrNull({edge}.{quote(self.trust_weight)}), 1.0)"

    def one_per_pair(self, edge: str, pair: str) -> str:
        """A clause that leaves one `edge` for each user and item.

        Quantities are added up. Of ratings the latest is kept or, with no times, the highest.
        """
        if self.rating is None:
            return f"WITH {pair}, max({edge}) AS {edge}"
        if self.counted:
            net = f"{{{quote(self.rating)}: round(sum({self.value_of(edge)}), 9)}}"
            return f"WITH {pair}, CASE WHEN count({edge}) > 0 THEN {net} END AS {edge}"
        return f"WITH {pair}, max([{self._precedence(edge)}, {edge}])[-1] AS {edge}"

    def _precedence(self, edge: str) -> str:
        """Sort keys by which the highest of a pair's ratings is the one that counts."""
        value, time = self.value_of(edge), f"{edge}.{quote(self.time or '')}"
        latest = f"{time} IS NOT NULL, {time}, " if self.time else ""
        return f"{value} IS NOT NULL, {latest}{value}"

    def item_degree(self, item: str) -> str:
        """Cypher for an upper bound of `item_count`, which the server knows without counting."""
        return f"COUNT {{ ({item})<-[:{quote(self.relationship)}]-() }}"

    def item_count(self, item: str) -> str:
        """Cypher for how many users rated an item."""
        raters = f"({item}){self.goal.reversed_pattern('_r')}{self.any_node('User', '_rater')}"
        return (
            f"COUNT {{ MATCH {raters} {self.one_per_pair('_r', '_rater')} "
            f"WHERE {self.rating_of('_r')} IS NOT NULL RETURN 1 }}"
        )

    def item_mean(self, item: str) -> str:
        """Cypher for an item's mean rating, of one for each user. Quantities have none."""
        if self.kind != "ratings":
            return "null" if self.counted else "1.0"
        # With avg or max in it, Neo4j would take the whole expression for an aggregation.
        value = self.value_of("_r")
        rows = (
            f"COLLECT {{ MATCH ({item}){self.goal.reversed_pattern('_r')}{self.any_node('User', '_rater')} "
            f"WHERE {value} IS NOT NULL RETURN [_rater, {value}] "
            f"ORDER BY _rater, [{self._precedence('_r')}] DESC }}"
        )
        firsts = (
            "[_at IN range(0, size(_rows) - 1) "
            "WHERE _at = 0 OR _rows[_at][0] <> _rows[_at - 1][0] | _rows[_at][1]]"
        )
        mean = "reduce(_sum = 0.0, _value IN _all | _sum + _value) / size(_all)"
        return f"head([_all IN [_rows IN [{rows}] | {firsts}] WHERE _all <> [] | {mean}])"
