"""What the placeholders in the query files stand for.

Each function takes the `Target` and the placeholder's arguments, and returns Cypher. It names no
variable of the query but those that it is given.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

Dialect = Literal["neo4j", "embedded"]

NEW_USER = "new "  # Before a type of edge: the user's edges are not stored, but given in $edges.


class Target(NamedTuple):
    """Who gets the statement. A printed one must run in Neo4j Browser too."""

    dialect: Dialect
    printed: bool = False

    @property
    def runs_embedded(self) -> bool:
        return self.dialect == "embedded" and not self.printed


def _model(target: Target) -> str:
    """Matches the edges of the model's current build. A printed query outlives the build."""
    return "{model: $model}" if target.printed else "{build: $build}"


def _in_model(target: Target, edge: str) -> str:
    return f"{edge}.model = $model" if target.printed else f"{edge}.build = $build"


def _neighbours(target: Target, edge_type: str, user: str, edge: str, other: str) -> str:
    """A MATCH from $user to each neighbour. The pattern may go on from the neighbour."""
    if not edge_type.startswith(NEW_USER):
        near, far = ("-", "->") if edge_type == "TRUSTS" else ("<-", "-")
        relationship = f"{near}[{edge}:{edge_type} {_model(target)}]{far}"
        return f"MATCH ({user}:User {{id: $user}}){relationship}({other})"
    if target.runs_embedded:  # Only in this form does the engine skip everyone else's ratings.
        return (
            f"MATCH ({other}:User) WHERE {other}.id IN $neighbours\n"
            f"UNWIND $edges AS {edge} WITH * WHERE {edge}.neighbour = {other}.id\nMATCH ({other})"
        )
    return f"UNWIND $edges AS {edge} MATCH ({other}:User {{id: {edge}.neighbour}})\nMATCH ({other})"


def _neighbour_weight(_: Target, edge_type: str, edge: str) -> str:
    trust = edge_type.removeprefix(NEW_USER) == "TRUSTS"
    return f"({edge}.weight * {edge}.confidence)" if trust else f"{edge}.weight"


def _neighbour_join(target: Target, edge_type: str, other: str) -> str:
    """Keeps Neo4j from walking all of the neighbours' ratings to find those of one item."""
    stored = not edge_type.startswith(NEW_USER)
    return f"USING JOIN ON {other}" * (stored and target.dialect == "neo4j")


def _voted_start(target: Target, voted: str) -> str:
    """The embedded engine reads every edge of a table unless it can narrow the items first.

    It does so fastest from the user who rated them, and otherwise with `_voted_filter`.
    """
    return "(:User {id: $user})-[:RATED]->" * (target.runs_embedded and voted == "by user")


def _voted_filter(target: Target, voted: str, item: str) -> str:
    return f"WHERE {item}.id IN $items" * (target.runs_embedded and voted == "in list")


def _sum_by_item(target: Target, item: str, total: str, *term: str) -> str:
    summed = f"sum({', '.join(term)}) AS {total}"
    if not target.runs_embedded:
        return f"WITH {item}, {summed}"
    # Grouping by the node itself would fetch its properties for every term.
    return (
        f"WITH id({item}) AS _node, {summed}\n"
        f"MATCH ({item}:Item) WHERE id({item}) = _node WITH {item}, {total}"
    )


def _unseen(target: Target, wanted: str, item: str) -> str:
    """Leaves out the items that $user has seen."""
    # Left to itself, the embedded engine reads all the raters of each item.
    hint = f" HINT (_user JOIN _seen) JOIN {item}" * target.runs_embedded
    seen = f"MATCH (_user:User {{id: $user}})-[_seen:RATED]->({item}){hint}"
    return f"WHERE NOT EXISTS {{ {seen} }}" * (wanted == "true")


def _best_unseen(target: Target, hide_seen: str, item: str, score: str) -> str:
    """Ends a query with the item, title and evidence of the $n best among the first $reach."""
    return "\n".join(
        [
            f"ORDER BY floor(coalesce({score}, 0.0) * 1e9 + 0.5) DESC, {item}.id LIMIT $reach",
            _unseen(target, hide_seen, item),
            f"WITH {item}, {score} LIMIT $n" * (target.dialect == "neo4j"),
            f"RETURN {item}.id AS item, {item}.title AS title, coalesce({score}, 0.0) AS evidence",
            "ORDER BY floor(evidence * 1e9 + 0.5) DESC, item LIMIT $n",
        ]
    )


PLACEHOLDERS: dict[str, Callable[..., str]] = {
    "model": _model,
    "in_model": _in_model,
    "edge_type": lambda _, name: name,
    "property": lambda _, name: name,
    "longest": lambda _, hops: hops,
    "direction.near": lambda _, direction: "<-" if direction == "incoming" else "-",
    "direction.far": lambda _, direction: "-" if direction == "incoming" else "->",
    "direct_only": lambda _, wanted, edge: f" AND {edge}.hops = 1" * (wanted == "true"),
    "neighbours": _neighbours,
    "neighbours.weight": _neighbour_weight,
    "neighbours.hops": lambda _, kind, edge: f"{edge}.hops" if kind.endswith("TRUSTS") else "1",
    "neighbours.join": _neighbour_join,
    "voted.start": _voted_start,
    "voted.filter": _voted_filter,
    "sum_by_item": _sum_by_item,
    "unseen": _unseen,
    "best_unseen": _best_unseen,
    # Hints, which change no result.
    "neo4j": lambda target, *text: ", ".join(text) * (target.dialect == "neo4j"),
    "embedded": lambda target, *text: ", ".join(text) * target.runs_embedded,
}
