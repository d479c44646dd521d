"""Adopting a Neo4j graph that somebody else owns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from graphrec.core.ids import Label
from graphrec.core.properties import property_name
from graphrec.core.ratings import Ratings
from graphrec.core.times import NO_TIME
from graphrec.core.wording import counted
from graphrec.errors import DataError, UsageError, choices_hint
from graphrec.io.columns import role_of
from graphrec.io.reading import check_scale
from graphrec.store.attachment import Attachment, NeighbourProperty, Route, quote
from graphrec.store.protocol import Session
from graphrec.store.records import Header

_NAME = r"(`(?:[^`]|``)+`|[^./=]+)"
_FORMS = {
    "Label.key": rf"{_NAME}\.{_NAME}",
    "TYPE[.property]": rf"{_NAME}(?:\.{_NAME})?",
    "[TYPE/]TYPE[.property]": rf"(?:{_NAME}/)?{_NAME}(?:\.{_NAME})?",
    "[NAME=]TYPE.property": rf"(?:{_NAME}=)?{_NAME}\.{_NAME}",
}
_SAMPLE = 1000


@dataclass(frozen=True)
class AttachReport:
    """What `Graph.attach` found. It prints as a few lines."""

    attachment: Attachment
    ratings: Ratings
    unindexed: tuple[str, ...]  # Statements that would create the missing indexes.

    def __str__(self) -> str:
        names, ratings, log = self.attachment, self.ratings, self.ratings.log
        lines = [f"Attached to {names}: {ratings.describe()}."]
        if names.counted:
            lines.append(f"'{names.rating}' is read as a count. If it is a rating, give --scale.")
        if guests := int(ratings.guests.sum()):
            lines.append(
                f"Guests, who get no list of their own, placed {counted(guests, 'order')}."
            )
        if names.events:
            others = ", ".join(route.name for route in names.events)
            lines.append(f"Lists aim at {names.goal.name}, and learn from {others} too.")
        if names.time and (untimed := int((log.times == NO_TIME).sum())):
            lines.append(f"{untimed:,} have no time that is a date, a number or ISO text.")
        if names.properties:
            found = ", ".join(each.name for each in names.properties)
            lines.append(f"Items have these properties from their neighbours: {found}.")
        if ratings.trust is not None:
            lines.append(f"Found {counted(len(ratings.trust), 'trust statement')}.")
        lines += [f"Questions will be faster after: {statement}" for statement in self.unindexed]
        return "\n".join(lines)


def attachment_from(
    user: str,
    item: str,
    rating: str,
    title: str | None,
    time: str | None,
    events: Sequence[str],
    properties: Sequence[str],
    trust: str | None,
) -> Attachment:
    """The names in the options of `attach`, not yet checked against the graph."""
    placed, relationship, value = _split(rating, "--rating", "[TYPE/]TYPE[.property]")
    routes = [_split(event, "--event", "[TYPE/]TYPE[.property]") for event in events]
    nearby = [_split(text, "--property", "[NAME=]TYPE.property") for text in properties]
    trusts, weight = _split(trust, "--trust", "TYPE[.property]") if trust else ("", "")
    (user_label, user_key), (item_label, item_key) = (
        _split(text, option, "Label.key") for text, option in ((user, "--user"), (item, "--item"))
    )
    names = Attachment(
        *(user_label, user_key, item_label, item_key, relationship),
        rating=value or None,
        title=title,
        time=time,
        placed=placed or None,
        events=tuple(Route(last, first or None, None, own or time) for first, last, own in routes),
        properties=tuple(NeighbourProperty(property_name(a), b, c) for a, b, c in nearby),
        trust=trusts or None,
        trust_weight=weight or None,
    )
    if len({route.name for route in (names.goal, *names.events)}) <= len(names.events):
        raise UsageError("Each --event must differ from --rating and from the others.")
    return names


def _split(text: str, option: str, form: str) -> list[str]:
    """The names in an option's value, with "" for any that is left out."""
    if not (match := re.fullmatch(_FORMS[form], text)):
        raise UsageError(
            f"{option} takes {form}, not '{text}'. Put a name with . or / or = in backticks."
        )
    return [
        name[1:-1].replace("``", "`") if re.fullmatch("`.+`", name, re.DOTALL) else name
        for name in match.groups("")
    ]


def require_neo4j(session: Session) -> None:
    if session.dialect != "neo4j":
        raise UsageError("Only a Neo4j graph can be attached. Give --db neo4j://HOST, or use load.")


def attach(session: Session, names: Attachment, scale: tuple[float, float] | None) -> AttachReport:
    """Check the mapping against the graph, and only then remember it."""
    require_neo4j(session)
    check_scale(scale)
    old = session.header
    if old and old.attachment is None:
        raise DataError(
            "This database already holds loaded ratings. Run graphrec drop --all first."
        )
    _check_names(session, names)
    for label in ("User", "Item"):
        _check_keys(session, names, label)
    names = _completed(session, names, scale)
    header = Header(
        names.kind,
        scale,
        attachment=names,
        goal=names.goal.name if names.events else None,
        has_events=names.kind != "ratings" and bool(names.placed or names.events or names.time),
    )
    if old and old.attachment and session.models():
        # Titles and properties can change under a model, but its ratings cannot.
        kept = replace(old.attachment, title=names.title, properties=names.properties)
        if (kept, old.stated_scale) != (names, scale):
            raise DataError(
                f"This database already holds models of {old.attachment}. "
                "Run graphrec drop --all first."
            )
    ratings = _read(session, header)
    if not len(ratings.by_user.values):
        raise DataError(
            f"Nothing matches {names}. Check the direction, and that ratings are numbers."
        )
    ratings.check_within_scale()
    session.add(replace(header, loads=old.loads + 1 if old else 0), (), {})
    return AttachReport(names, ratings, _missing_indexes(session, names))


def _read(session: Session, header: Header) -> Ratings:
    from graphrec.store.neo4j.attached import fitted  # Loads the driver.
    from graphrec.store.neo4j.session import Neo4jSession

    assert isinstance(session, Neo4jSession)
    return fitted(session, header).ratings({"times", "events", "trust"})


def _completed(
    session: Session, names: Attachment, scale: tuple[float, float] | None
) -> Attachment:
    """With what the graph shows: the orders' label, counts and the properties' names."""
    is_log = bool(names.placed or names.events)
    if scale and (is_log or not names.rating):
        raise UsageError(
            "--scale is for ratings: --rating TYPE.property, with no order or --event."
        )
    if names.rating and not scale:
        if is_log and role_of(names.rating) == "rating":
            raise UsageError(
                f"'{names.rating}' looks like a rating, and ratings have no orders or other events. "
                "Leave it out of --rating, or give one relationship and no --event."
            )
        names = replace(names, counted=is_log or role_of(names.rating) == "count")
    properties = tuple(
        each._replace(name=each.name or _neighbour_name(session, names, each))
        for each in names.properties
    )
    if len({each.name for each in properties} - {"id", "title"}) < len(properties):
        raise UsageError("Give each --property a name of its own: NAME=TYPE.property.")
    return replace(
        names,
        order_label=_order_label(session, names),
        properties=properties,
    )


def _order_label(session: Session, names: Attachment) -> str | None:
    """The rarest of the labels that every order has."""
    if names.placed is None:
        return None
    pattern = f"{names.any_node('User', 'u')}{names.goal.pattern(order='o')}()"
    sets = [
        set(labels) for (labels,) in session.rows(f"MATCH {pattern} RETURN DISTINCT labels(o)", {})
    ]
    shared = set.intersection(*sets) - {names.user_label, names.item_label} if sets else set()

    def size(label: str) -> int:
        return int(session.rows(f"MATCH (n:{quote(label)}) RETURN count(n)", {})[0][0])

    return min(sorted(shared), key=size, default=None)


def _neighbour_name(session: Session, names: Attachment, each: NeighbourProperty) -> str:
    """The label of the nodes that hold the values, such as `category`."""
    pattern = f"(:{quote(names.item_label)})-[:{quote(each.relationship)}]-(x)"
    ((labels,),) = session.rows(f"MATCH {pattern} RETURN labels(x) LIMIT 1", {})
    return property_name(min(labels, default=each.relationship))


def _check_names(session: Session, names: Attachment) -> None:
    routes = (names.goal, *names.events)
    types = [name for route in routes for name in (route.placed, route.relationship)]
    types += [names.trust, *(each.relationship for each in names.properties)]
    for what, listing, wanted in (
        ("label", "db.labels", [names.user_label, names.item_label]),
        ("relationship type", "db.relationshipTypes", filter(None, types)),
    ):
        known = [name for (name,) in session.rows(f"CALL {listing}()", {})]
        for name in wanted:
            if name not in known:
                raise DataError(f"The graph has no {what} '{name}'. {choices_hint(name, known)}")
    user, item = f"(:{quote(names.user_label)})", f"(:{quote(names.item_label)})"
    _check_pattern(session, f"(x:{quote(names.user_label)})", "x", names.user_key)
    _check_pattern(session, f"(x:{quote(names.item_label)})", "x", names.item_key, names.title)
    for route in routes:
        pattern = f"{user}{route.pattern('r', 'o', 'p')}{item}"
        _check_pattern(session, pattern, "r", names.rating if route == names.goal else None)
        # Where --time is only the default of an --event, the event may do without.
        if route == names.goal or route.time != names.time:
            _check_pattern(session, pattern, "rop" if route.placed else "r", route.time)
    for each in names.properties:
        _check_pattern(session, f"{item}-[:{quote(each.relationship)}]-(x)", "x", each.key)
    if names.trust:
        _check_pattern(session, f"{user}-[r:{quote(names.trust)}]->{user}", "r", names.trust_weight)


def _check_pattern(session: Session, pattern: str, variables: str, *keys: str | None) -> None:
    """Raise unless the pattern occurs, and somewhere one of these variables has each key."""
    shown = re.sub(r"(?<=[(\[])\w(?=[:)])|`", "", pattern)
    if not session.rows(f"MATCH {pattern} RETURN 1 LIMIT 1", {}):
        raise DataError(f"Nothing matches {shown}. Check the labels and the direction.")
    for key in filter(None, keys):
        values = ", ".join(f"{variable}.{quote(key)}" for variable in variables)
        text = f"MATCH {pattern} WHERE coalesce({values}) IS NOT NULL RETURN 1 LIMIT 1"
        if not session.rows(text, {}):
            listed = " + ".join(f"keys({variable})" for variable in variables)
            some = (
                f"MATCH {pattern} WITH * LIMIT {_SAMPLE} UNWIND {listed} AS key RETURN DISTINCT key"
            )
            known = [name for (name,) in session.rows(some, {})]
            hint = choices_hint(key, known) if known else "Leave it out."
            raise DataError(f"{shown} has no property '{key}'. {hint}")


def key_problem(session: Session, label: str, key: str) -> str | None:
    """Why a property cannot identify the nodes of a label, if it cannot."""
    value = f"n.{quote(key)}"
    for text, count, usable in session.rows(
        f"MATCH (n:{quote(label)}) WHERE {value} IS NOT NULL "
        f"WITH toStringOrNull({value}) AS value, count(*) AS count, "
        f"min({value} IS :: STRING OR {value} IS :: INTEGER) AS usable "
        "WHERE count > 1 OR NOT usable RETURN value, count, usable LIMIT 1",
        {},
    ):
        return (
            f"{count} nodes have '{text}'" if usable else "it is not always text or a whole number"
        )
    return None


def _check_keys(session: Session, names: Attachment, label: Label) -> None:
    theirs = (
        (names.user_label, names.user_key)
        if label == "User"
        else (names.item_label, names.item_key)
    )
    if problem := key_problem(session, *theirs):
        quoted, key = names.label_and_key(label)
        raise DataError(
            f"{key} cannot be the key of {quoted}: {problem}. Choose a unique property."
        )


def _missing_indexes(session: Session, names: Attachment) -> tuple[str, ...]:
    shown = session.query("SHOW RANGE INDEXES YIELD labelsOrTypes, properties", {})
    indexes = shown.to_numpy().tolist()
    return tuple(
        f"CREATE INDEX FOR (n:{quote(label)}) ON (n.{quote(key)})"
        for label, key in ((names.user_label, names.user_key), (names.item_label, names.item_key))
        if [[label], [key]] not in indexes
    )
