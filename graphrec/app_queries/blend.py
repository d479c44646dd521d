"""A blend's scores in one piece of Cypher: the twin of `rules.blend_votes` and `rules.blend`.

The learned weights are read from the Model node, so the text outlives a rebuild.
"""

import json
import math
from textwrap import indent

from graphrec.core.times import EARLIEST_CLOCK_TIME
from graphrec.rules.blend import BESTSELLERS, DEMAND
from graphrec.rules.blend_votes import DAY, SPANS, UNKNOWN_TYPE
from graphrec.store.records import ModelRecord

_IS_GOAL = "CASE WHEN event.kind IS NULL THEN {} ELSE 0.0 END"
# Each event's share in the counts of `Votes.own_features`, but for those of its types.
_COUNTS = {
    "times": _IS_GOAL.format("1.0"),
    "quantity": _IS_GOAL.format("event.amount"),
    "last": "CASE later WHEN 0 THEN timed ELSE 0.0 END",
    "last but one": "CASE later WHEN 1 THEN timed ELSE 0.0 END",
    **{f"within {span}": f"timed * exp(-later / {span}.0)" for span in (3, 20, 100)},
    **{
        f"within {span} days": f"CASE WHEN time >= {EARLIEST_CLOCK_TIME} "
        f"THEN 0.5 ^ ((now - time) / {DAY * span}.0) ELSE 0.0 END"
        for span in (2, 30, 150)
    },
}


def _learned(name: str, default: float = 0.0) -> str:
    """Cypher for the learned number whose name is this expression."""
    return (
        f"coalesce(head([at IN range(0, size(names) - 1) WHERE names[at] = {name} "
        f"| numbers[at]]), {default})"
    )


def _named(name: str) -> str:
    return _learned(json.dumps(name))


def voters(record: ModelRecord, is_basket: bool, own_listed: bool) -> str:
    """Clauses that turn `events`, latest first, into `voters`: an item with its votes for each.

    With `own_listed` each also gets `own`, which it scores for being in the history.
    """
    gain = _learned("'gain of ' + event.kind", UNKNOWN_TYPE)
    gain = f"CASE WHEN event.kind IS NULL THEN 1.0 ELSE {gain} END"
    if not (record.scale.implicit or is_basket):
        gain = "CASE WHEN any_rating THEN 1.0 ELSE (event.amount - pivot) / (high - pivot) END"
    sums = [
        f"sum(gain{f' * timed * exp(-later / {span})' * (span < math.inf)}) AS {name}"
        for name, span in SPANS.items()
    ]
    own, with_own = "0.0", own_listed and record.scale.implicit
    if with_own:
        sums += [f"sum({share}) AS count{at}" for at, share in enumerate(_COUNTS.values())]
        sums.append("collect(event.kind) AS kinds")
        own = _own_score()
    roots = ",\n  ".join(f"CASE WHEN {s} > 1 THEN sqrt({s}) ELSE {s} END AS {s}" for s in SPANS)
    totals = ", ".join(f"sum(abs({name})) AS all_{name}" for name in SPANS)
    shares = ",\n  ".join(
        f"{s}: voter.{s} / sqrt(CASE WHEN all_{s} > 1 THEN all_{s} ELSE 1.0 END)" for s in SPANS
    )
    body = (
        "UNWIND range(0, size(events) - 1) AS at\n"
        "WITH events[at].time AS time, min(at) AS later, collect(events[at]) AS same\n"
        "UNWIND same AS event\n"
        f"WITH event, time, later, CASE WHEN time IS NULL THEN 0.0 ELSE 1.0 END AS timed,\n"
        f"  {gain} AS gain\n"
        "WITH event.item AS j,\n  " + ",\n  ".join(sums) + "\n"
        f"WITH j, {own} AS own,\n  {roots}\n"
        f"WITH collect({{item: j, own: own, {', '.join(f'{s}: {s}' for s in SPANS)}}}) AS summed,\n"
        f"  {totals}\n"
        f"RETURN [voter IN summed | voter {{.item, .own,\n  {shares}}}] AS voters"
    )
    return (
        "WITH *, _model.learned_names AS names, _model.learned_values AS numbers, _model.high AS high\n"
        f"WITH *, {_named('any rating')} <> 0 AS any_rating,\n  {_named('own share')} AS own_share\n"
        + _OWN_SETTINGS.format(now=_named("now"), weights=_own_weights()) * with_own
        + f"CALL (*) {{\n{indent(body, '  ')}\n}}"
    )


_OWN_SETTINGS = """WITH *, {now} AS built_on,
  {weights} AS own_weights,
  COUNT {{ UNWIND events AS event RETURN DISTINCT event.time, event.order_id }} AS visits
WITH *, CASE WHEN events[0].time > built_on THEN events[0].time ELSE built_on END AS now
"""
_WHOLE_HISTORY = {
    "any": "1.0",
    "chosen": "sign(count0)",
    "history": "log(size(events))",
    "visits": "log(visits)",
}


def _own_weights() -> str:
    wanted = json.dumps([f"own: {name}" for name in _WHOLE_HISTORY | _COUNTS])
    return f"[name IN {wanted} |\n    {_learned('name')}]"


def _own_score() -> str:
    features = [*_WHOLE_HISTORY.values(), *(f"log(1 + count{at})" for at in range(len(_COUNTS)))]
    terms = [f"own_weights[{at}] * {feature}" for at, feature in enumerate(features)]
    # Each of a type's events adds an equal part of that type's term.
    alike = "size([other IN kinds WHERE other = kind])"
    weight = _learned("'own: type ' + kind")
    terms.append(f"reduce(sum = 0.0, kind IN kinds | sum + log(1 + {alike}) / {alike} * {weight})")
    return "\n  + ".join(terms)


def ranked(is_basket: bool, own_listed: bool) -> str:
    """Clauses that give `i` and `score` from `voters`."""
    votes = ", ".join(f"voter.{name} AS {name}" for name in SPANS)
    # Reading properties is most of the work, and old events' short-lived votes are as good as 0.
    weighed = "\n  + ".join(
        f"CASE WHEN abs({name}) > 1e-14 THEN {name} * e.{name} ELSE 0.0 END" for name in SPANS
    )
    start, cluster = "WITH *", f"CASE WHEN voters = [] THEN '-{BESTSELLERS}' ELSE '-{DEMAND}' END"
    if is_basket:  # Where the model knows orders a basket is one, and asks what goes with it.
        start = f"WITH *, {_named('orders')} <> 0 AS in_order"
        in_order = "CASE WHEN i = j THEN 0.0 ELSE e.weight END / sqrt(size(voters))"
        weighed = f"CASE WHEN in_order THEN {in_order} ELSE {weighed} END"
        cluster = f"CASE WHEN size(voters) > 1 AND NOT in_order THEN '-{DEMAND}' END"
    parts = [
        f"UNWIND voters AS voter WITH voter.item AS j, {votes}\n"
        "MATCH (j)-[e:LEADS_TO {build: _build}]->(i)\n"
        f"RETURN i, sum({weighed}) AS edges, 0.0 AS wanted, null AS own",
        f"MATCH (c:Cluster {{id: toString(_build) + {cluster}}})-[d:CHOSE]->(i)\n"
        "RETURN i, 0.0 AS edges, d.value AS wanted, null AS own",
    ]
    if not is_basket:
        parts.append(
            "WITH * WHERE voters = []\n"
            "MATCH (you)-[t:STATES_TRUST]->(friend:User)-[r:RATED]->(i:Item)\n"
            "// one r per t, friend, i\n"
            "WHERE t.weight > 0 AND r.rating > pivot\n"
            "RETURN i, 0.0 AS edges, t.weight AS wanted, null AS own"
        )
    if own_listed:
        parts.append(
            "WITH * WHERE NOT in_order\n"
            * is_basket
            + "UNWIND voters AS voter WITH voter.item AS i, voter.own AS own\n"
            "OPTIONAL MATCH (i)-[e:LEADS_TO {build: _build}]->(i)\n"
            "RETURN i, 0.0 AS edges, 0.0 AS wanted, own + coalesce(e.weight, 0.0) AS own"
        )
    union = indent("\nUNION ALL\n".join(parts), "  ")
    return (
        f"{start}\nCALL (*) {{\n{union}\n}}\n"
        "WITH i, sum(edges) AS edges, sum(wanted) AS wanted, max(own) AS own\n"
        "WITH i, coalesce(own_share * edges + own, edges + wanted) AS score"
    )
