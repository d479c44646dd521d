"""A user's history as a Cypher list of events, as `rules.blend_votes.occasions` reads it."""

from textwrap import indent

from graphrec.core.events import NO_NAMES
from graphrec.core.ratings import Ratings
from graphrec.core.times import NO_TIME
from graphrec.errors import DataError
from graphrec.rules.votes import MAX_VOTES
from graphrec.store.attachment import Route
from graphrec.store.protocol import Session

# Each of these gives rows of j, time, order_id, kind, amount. The goal's kind is null.
_SUMMARIES = """MATCH (you)-[r:RATED]->(j:Item) WHERE r.rating IS NOT NULL
WITH j, r.timestamp AS time, null AS order_id, null AS kind, r.rating AS amount"""
# A summary with no goal event beside it stands for one. One with no rating was returned.
_OWN_EVENTS = """MATCH (you)-[e:RATED|EVENT]->(j:Item)
WITH j, head(collect(CASE WHEN e:RATED THEN e END)) AS summary, collect(CASE WHEN e:EVENT THEN e END) AS own
WHERE summary IS NULL OR summary.rating IS NOT NULL
UNWIND own + [implied IN [summary] WHERE implied IS NOT NULL
  AND all(e IN own WHERE coalesce(e.type <> $goal, false))] AS e
WITH j, e.timestamp AS time, e.order_id AS order_id, CASE WHEN e.type <> $goal THEN e.type END AS kind,
     min(CASE WHEN coalesce(e.count, e.rating, 1.0) > 0 THEN coalesce(e.count, e.rating, 1.0) END) AS amount,
     e.type AS type
WHERE amount > 0"""
_THEIR_EVENTS = """WITH j, collect([time, order_id, kind, amount]) AS rows,
     round(sum(CASE WHEN kind IS NULL THEN amount END), 9) AS net, count(*) - count(kind) AS goals
WHERE goals = 0 OR net > 0
UNWIND rows AS row
WITH j, row[0] AS time, row[1] AS order_id, row[2] AS kind, sum(row[3]) AS total,
     min(CASE WHEN row[3] > 0 THEN row[3] END) AS least
WITH j, time, order_id, kind,
     CASE WHEN time IS NULL AND order_id IS NULL THEN {untimed} ELSE least END AS amount
WHERE amount > 0"""
_LATEST_FIRST = f"""WITH * ORDER BY time IS NULL, time DESC, order_id IS NULL, order_id DESC, j.id DESC
LIMIT {MAX_VOTES}
RETURN collect({{item: j, time: time, order_id: order_id, kind: kind, amount: amount}}) AS events"""
# Of a number or ISO text: as `core.times.as_seconds` and `attached.seconds_in` convert it.
_SECONDS = r"""CASE WHEN raw IS :: INTEGER | FLOAT THEN toInteger(raw) /
    CASE WHEN raw >= 1e17 THEN 1000000000 WHEN raw >= 1e14 THEN 1000000 WHEN raw >= 1e11 THEN 1000 ELSE 1 END
  WHEN raw =~ '\\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\\d|3[01])([ T]\\d\\d:[\\d:.]+(Z|[-+][\\d:]+)?)?'
    THEN datetime(replace(raw, ' ', 'T')).epochSeconds END"""


def user_events(session: Session) -> str:
    """Clauses that give `events` for the user `you`, the latest first."""
    header = session.require_data()
    if not (names := header.attachment):
        keeps_latest = header.applied_to(Ratings.of_items(NO_NAMES)).keeps_latest
        rows = _OWN_EVENTS if header.has_events and not keeps_latest else _SUMMARIES
        return f"{rows}\n{_LATEST_FIRST}"
    routes = [
        _route_rows(session, route, at) for at, route in enumerate((names.goal, *names.events))
    ]
    rows = "CALL (you) {\n" + indent("\nUNION ALL\n".join(routes), "  ") + "\n}\n"
    if names.kind == "ratings":
        return f"{rows}WITH * WHERE amount IS NOT NULL\n{_LATEST_FIRST}"
    untimed = "total" if names.counted or names.events else "1.0"
    return f"{rows}{_THEIR_EVENTS.format(untimed=untimed)}\n{_LATEST_FIRST}"


def _route_rows(session: Session, route: Route, place: int) -> str:
    names = session.require_data().attachment
    assert names is not None
    _check_times(session, route)
    order = "elementId(o)" if route.placed else "null"
    kind, amount = (f"$event_types[{place - 1}]", "1.0") if place else ("null", names.value_of("r"))
    return (
        f"MATCH (you){route.pattern('r', 'o', 'p')}(j:Item)\n"
        + "// one r per j\n" * (names.kind == "ratings")
        + f"WITH *, {route.raw_time('r', 'o', 'p')} AS raw\n"
        f"RETURN j, {_SECONDS} AS time,\n  {order} AS order_id, {kind} AS kind, {amount} AS amount"
    )


def _check_times(session: Session, route: Route) -> None:
    """Refuse times that Cypher would read otherwise than graphrec does, going by a sample."""
    from graphrec.store.neo4j.attached import seconds_in  # Loads the driver.

    rows = session.run(
        f"MATCH (u:User){route.pattern('r', 'o', 'p')}(j:Item) WITH * LIMIT 1000 "
        f"WITH {route.raw_time('r', 'o', 'p')} AS raw RETURN raw, {_SECONDS}"
    )
    for (raw, found), expected in zip(rows, seconds_in([row[0] for row in rows]), strict=True):
        if expected != (NO_TIME if found is None else found):
            raise DataError(
                f"Cypher cannot read the time {raw!r} of {route.name}. "
                "Store dates, ISO text, or numbers since 1970."
            )
