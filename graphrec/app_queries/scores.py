"""Each rule's scores as Cypher that reads the history too, and so needs nothing from Python."""

from textwrap import indent
from typing import NamedTuple

from graphrec.app_queries import blend
from graphrec.app_queries.events import user_events
from graphrec.core.edges import TRUSTS
from graphrec.errors import ModelError
from graphrec.rules.votes import MAX_VOTES
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord


class Scores(NamedTuple):
    """Parts of a statement. They may read `_model`, `_build`, `pivot`, and `you` or `basket`."""

    history: str  # Clauses that add `seen`, a list of items, and whatever `ranked` needs.
    ranked: str  # Clauses that give a row of `i` and `score` for each item with evidence.
    complete: str = "true"  # False if the CLI would know more.


_BY_ITEMS = ("item", "baseline")  # These differ only in their predictions.
_HISTORY = """CALL (you) {
  MATCH (you)-[r:RATED]->(j:Item)
  // one r per j
  RETURN collect(j) AS seen, collect({item: j, stars: r.rating}) AS history
}"""
_BASKET = "WITH *, COLLECT { UNWIND basket AS j RETURN DISTINCT j } AS seen"
_BASKET_EVENTS = f"""WITH *, [at IN range(size(basket) - 1, 0, -1) |
  {{item: basket[at], time: at, amount: 1.0}}][..{MAX_VOTES}] AS events"""
_SEEN = "WITH *, COLLECT { MATCH (you)-[:RATED]->(j:Item) RETURN DISTINCT j } AS seen"


def user_scores(session: Session, record: ModelRecord, include_seen: bool) -> Scores:
    """For the user `you`, who is null if unknown."""
    scoring = record.scoring
    if scoring.rule == "blend":
        # With a goal, an item that was only viewed is in the history and may still be listed.
        own_listed = include_seen or session.require_data().goal is not None
        events = f"CALL (you) {{\n{indent(user_events(session), '  ')}\n}}"
        voters = blend.voters(record, False, own_listed)
        return Scores(f"{_SEEN}\n{events}\n{voters}", blend.ranked(False, own_listed))
    vote = "1.0" if scoring.rank == "frequency" or record.scale.implicit else "({} - pivot)"
    if scoring.rank == "prediction" or scoring.rule not in (*_BY_ITEMS, "user", "everyone"):
        raise _unsupported(record)
    if scoring.rule in _BY_ITEMS:
        votes = (
            "UNWIND history AS had WITH had WHERE had.stars IS NOT NULL\n"
            f"WITH had.item AS j, {vote.format('had.stars')} AS vote\n"
            f"ORDER BY vote DESC, j.id LIMIT {MAX_VOTES}"
        )
        return Scores(_HISTORY, f"{votes}\n{_along_item_edges(record)}")
    if scoring.rule == "everyone":
        return Scores(
            _HISTORY,
            "WITH * WHERE you IS NOT NULL\n"
            f"MATCH (:Cluster {{build: _build}})-[e:{scoring.edge_type}]->(i:Item)\n"
            "WITH i, e.value AS score",
        )
    is_trust = scoring.edge_type == TRUSTS.name
    edge = f"-[e:{scoring.edge_type} {{build: _build}}]-"
    neighbours = f"MATCH (you){f'{edge}>' if is_trust else f'<{edge}'}(other)"
    weight = "e.weight * e.confidence" if is_trust else "e.weight"
    return Scores(
        _HISTORY,
        f"{neighbours}-[r:RATED]->(i:Item)\n// one r per e, i\nWHERE r.rating IS NOT NULL\n"
        f"WITH i, sum({vote.format('r.rating')}{f' * {weight}' * (scoring.rank != 'frequency')}) AS score",
        # The CLI computes the edges of a user who came after the build.
        f"(seen = [] OR EXISTS {{ {neighbours} }})",
    )


def basket_scores(record: ModelRecord, include_seen: bool) -> Scores:
    """For `basket`, a list of items."""
    if record.scoring.rule == "blend":
        voters = blend.voters(record, True, include_seen)
        return Scores(f"{_BASKET}\n{_BASKET_EVENTS}\n{voters}", blend.ranked(True, include_seen))
    if record.scoring.rule not in _BY_ITEMS:
        raise _unsupported(record)
    votes = f"UNWIND seen AS j WITH j, 1.0 AS vote ORDER BY j.id LIMIT {MAX_VOTES}"
    return Scores(_BASKET, f"{votes}\n{_along_item_edges(record)}")


def _along_item_edges(record: ModelRecord) -> str:
    term = "vote" if record.scoring.rank == "frequency" else "vote * e.weight"
    return f"MATCH (j)-[e:SIMILAR_ITEM {{build: _build}}]->(i)\nWITH i, sum({term}) AS score"


def _unsupported(record: ModelRecord) -> ModelError:
    return ModelError(
        f"No single statement gives the lists of model '{record.name}'. Name another with "
        "-p model=NAME, such as one from a plain graphrec build, or use graphrec serve."
    )
