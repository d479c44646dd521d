"""Single Cypher statements that give an application on Neo4j the lists that the CLI gives.

They are written for the default graph, as the query library is, and then fitted to the one at hand.
"""

import json

from graphrec.app_queries.conditions import Conditions
from graphrec.app_queries.lists import complete_list, result, similar_items
from graphrec.app_queries.scores import Scores, basket_scores, user_scores
from graphrec.errors import UsageError
from graphrec.recommend.choice import DEFAULT_SLOT, Choices
from graphrec.rules.cypher_form import Side
from graphrec.store.printed import READ_MODEL, plain_settings, with_values
from graphrec.store.protocol import Session
from graphrec.store.records import Header, ModelRecord


def app_query(
    session: Session, name: str, model: str | None = None, slot: str | None = None
) -> str:
    """`app_recommend`, `app_basket` or `app_similar`, with only the application's parameters open."""
    if session.dialect != "neo4j":
        raise UsageError(f"{name} is for Neo4j: give --db neo4j://HOST, or use graphrec serve.")
    side: Side | None = None if name == "app_recommend" else "item"
    choices = Choices(session)
    record = choices.answering(model, side, slot=slot)
    conditions = Conditions.of(session, [one.rules for one in choices.slots_for(slot)])
    text = session.adapted("\n".join(_clauses(session, name, record, conditions)))
    header = session.require_data()
    values = plain_settings(record) | conditions.values
    values |= {
        "model": record.name,
        "slots": [
            _as_stored(header, one) for one in dict.fromkeys([slot or DEFAULT_SLOT, DEFAULT_SLOT])
        ],
        "goal": header.goal,
        "event_types": [route.name for route in header.attachment.events]
        if header.attachment
        else [],
    }
    return with_values(text, values)


def _as_stored(header: Header, slot: str) -> tuple[str, bool]:
    """A piece of the header's JSON, and whether it is there for as long as the slot is unchanged."""
    if slot in header.slots:
        return json.dumps({slot: header.slots[slot]})[1:-1], True
    return f"{json.dumps(slot)}: {{", False


def _clauses(session: Session, name: str, record: ModelRecord, conditions: Conditions) -> list[str]:
    start = [
        READ_MODEL,
        "WITH *, coalesce(_model.pivot, $pivot) AS pivot, toInteger($n) AS n",
    ]
    if name == "app_similar":
        found = f"WITH *, {_as_id('$item')} AS asked"
        return [*start, found, similar_items(record, conditions), result()]
    scores: Scores
    if name == "app_basket":
        found = _BASKET.format(id=_as_id("key"))
        scores, source = basket_scores(record, conditions.include_seen), "pick.source"
    else:
        found = f"WITH *, {_as_id('$user')} AS asked\nOPTIONAL MATCH (you:User {{id: asked}})"
        scores = user_scores(session, record, conditions.include_seen)
        source = "CASE WHEN you IS NULL THEN 'popular' ELSE pick.source END"
    ranking = complete_list(session, record, scores.ranked, conditions)
    return [*start, found, scores.history, ranking, result(scores.complete, source)]


_BASKET = """WITH *, COLLECT {{
  UNWIND range(0, size($basket) - 1) AS place
  WITH place, $basket[place] AS key WITH place, {id} AS wanted
  MATCH (j:Item {{id: wanted}}) RETURN j ORDER BY place
}} AS basket"""


def _as_id(key: str) -> str:
    """A key as text. JavaScript sends every number as a float."""
    return f"toString(CASE WHEN {key} IS :: FLOAT THEN toInteger({key}) ELSE {key} END)"
