"""From scores to a list in Cypher, in the order of `recommend.fallbacks.complete_list`.

Each part of the list is a subquery that collects picks, and runs only if those before it gave
too few.
"""

from textwrap import indent

from graphrec.app_queries.conditions import Conditions
from graphrec.store.printed import SAME_MODEL
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

_RESULT = """WITH *, CASE
  WHEN _model IS NULL OR coalesce(_model.form, $form) <> $form
    THEN 'The model was dropped or is of another kind. Print this statement again.'
  WHEN NOT EXISTS {{ MATCH (g:Graphrec)
    WHERE all(slot IN $slots WHERE (coalesce(g.slots, '') CONTAINS slot[0]) = slot[1]) }}
    THEN 'The slot has changed. Print this statement again.'
  WHEN NOT {same} THEN 'The model changed during this statement. Run it again.'
  WHEN NOT {complete} THEN 'This user has no edges yet. Run graphrec refresh.'
END AS problem
UNWIND CASE WHEN picks = [] AND problem IS NOT NULL THEN [null] ELSE picks END AS pick
WITH pick, pick.item AS i, {source} AS source, problem
RETURN i.id AS item, i.title AS title, pick.score AS score, source,
       problem IS NULL AS exact, problem"""
_PICKS = "collect({item: i, score: score, source: source}) AS more"
_WITHIN_LIMITS = """WITH collect({{item: i, score: score, source: source}}) AS more
RETURN reduce(kept = {before}, pick IN more | CASE WHEN size(kept) = n THEN kept ELSE kept + [
  kinds IN [i IN [pick.item] | {kinds}]
  WHERE none(kind IN kinds WHERE size([earlier IN kept WHERE kind IN earlier.kinds]) >= kind[0]) |
  pick {{.*, kinds: kinds}}] END)"""
_MOST = "LIMIT toInteger($n)"


def subquery(body: str) -> str:
    return f"CALL (*) {{\n{indent(body, '  ')}\n}}"


def complete_list(
    session: Session, record: ModelRecord, scores: str, conditions: Conditions
) -> str:
    """Clauses that bind `picks`: items with evidence for them, popular ones, then the rest."""
    tests = conditions.tests + ["NOT i IN seen"] * (not conditions.include_seen)
    ranked = subquery(
        f"{scores}\nWITH i, score, floor(score * 1e9 + 0.5) AS grid WHERE grid <> 0\n"
        "WITH i, score ORDER BY grid DESC, i.id\n"
        "RETURN collect(i) AS scored, collect(score) AS scores"
    )

    def by_model(sign: str) -> str:
        return (
            "UNWIND range(0, size(scored) - 1) AS place\n"
            "WITH scored[place] AS i, scores[place] AS score, 'model' AS source\n"
            f"WHERE {' AND '.join([f'score {sign} 0', *tests])}"
        )

    disliked = "coalesce(i.mean <= pivot + 1e-9, false)"
    tastes = [[]] if record.scale.implicit else [[f"NOT {disliked}"], [disliked]]
    popular = [
        _popular(session, " AND ".join([*tests, "NOT i IN scored", *taste]), conditions)
        for taste in tastes
    ]
    return "\n".join([ranked, _picks([by_model(">"), *popular, by_model("<")], conditions)])


def _popular(session: Session, test: str, conditions: Conditions) -> str:
    least = int(not conditions.are_chosen)  # What is asked for is listed even if unrated.
    ranking = "WITH i, 0.0 AS score, 'popular' AS source ORDER BY {} DESC, i.id"
    if not (names := session.require_data().attachment):
        return f"MATCH (i:Item) WHERE i.count >= {least} AND {test}\n{ranking.format('i.count')}"
    # Counting an item's users walks its relationships, so only those of a high degree are counted.
    bound = subquery(
        f"MATCH (i:Item) WITH i ORDER BY {names.item_degree('i')} DESC\n"
        f"WITH i WHERE {test} WITH i {_MOST} WITH i.count AS ratings\n"
        "RETURN CASE WHEN count(*) = $n THEN min(ratings) ELSE 0 END AS fewest"
    )
    return (
        f"{'WITH *, 0 AS fewest' if conditions.kinds else bound}\n"
        f"MATCH (i:Item) WHERE i.count >= fewest\nWITH i WHERE {test}\n"
        f"WITH i, i.count AS ratings WHERE ratings >= {least}\n{ranking.format('ratings')}"
    )


def similar_items(record: ModelRecord, conditions: Conditions) -> str:
    """Clauses that bind `picks`: the neighbours of the item whose id is `asked`."""
    neighbours = (
        f"MATCH (j:Item {{id: asked}})-[e:{record.scoring.edge_type} {{build: _build}}]->(i:Item)\n"
        f"WHERE {' AND '.join(['i <> j', 'e.weight > 0', *conditions.tests])}\n"
        "WITH i, e.weight AS score, 'model' AS source ORDER BY score DESC, i.id"
    )
    return _picks([neighbours], conditions)


def _picks(parts: list[str], conditions: Conditions) -> str:
    """Each part gives rows of `i`, `score` and `source`, best first, and adds to the picks so far."""
    clauses, before = [], "[]"
    for number, part in enumerate(parts, 1):
        needed = f"WITH * WHERE size({before}) < n\n" * (number > 1)
        if conditions.kinds:
            added = _WITHIN_LIMITS.format(before=before, kinds=" + ".join(conditions.kinds))
        else:
            added = f"WITH * {_MOST}\nWITH {_PICKS}\nRETURN ({before} + more)[..n]"
        before = "picks" if number == len(parts) else f"picks{number}"
        clauses.append(subquery(f"{needed}{part}\n{added} AS {before}"))
    return "\n".join(clauses)


def result(complete: str = "true", source: str = "pick.source") -> str:
    """The last clauses: a row for each of `picks`, and whether the list is the CLI's."""
    return _RESULT.format(same=SAME_MODEL, complete=complete, source=source)
