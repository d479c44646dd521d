"""Adopting a Neo4j graph that somebody else owns."""

from dataclasses import dataclass

from graphrec.core.ids import Label
from graphrec.core.ratings import Ratings
from graphrec.errors import DataError, UsageError, choices_hint
from graphrec.io.reading import check_scale
from graphrec.store.protocol import Session
from graphrec.store.records import Header
from graphrec.store.schema import Attachment, quote, split_name


@dataclass(frozen=True)
class AttachReport:
    """What `Graph.attach` found. It prints as a few lines."""

    attachment: Attachment
    ratings: Ratings
    unindexed: tuple[str, ...]  # Statements that would create the missing indexes.

    def __str__(self) -> str:
        lines = [f"Attached to {self.attachment}: {self.ratings.describe()}."]
        lines += [f"Questions will be faster after: {statement}" for statement in self.unindexed]
        return "\n".join(lines)


def attachment_from(
    user: str, item: str, rating: str, title: str | None, time: str | None
) -> Attachment:
    user_label, user_key = split_name(user, "--user", second_needed=True)
    item_label, item_key = split_name(item, "--item", second_needed=True)
    relationship, value = split_name(rating, "--rating", second_needed=False)
    assert user_key and item_key
    return Attachment(user_label, user_key, item_label, item_key, relationship, value, title, time)


def attach(session: Session, names: Attachment, scale: tuple[float, float] | None) -> AttachReport:
    """Check the mapping against the graph, and only then remember it."""
    if session.dialect != "neo4j":
        raise UsageError("Only a Neo4j graph can be attached. Give --db neo4j://HOST, or use load.")
    check_scale(scale)
    old, header = (
        session.header,
        Header("ratings" if names.rating else "interactions", scale, 0, names),
    )
    if old and old != header and (old.attachment is None or session.models()):
        holds = f"models of {old.attachment}" if old.attachment else "loaded ratings"
        raise DataError(f"This database already holds {holds}. Run graphrec drop --all first.")
    _check_names(session, names)
    for label in ("User", "Item"):
        _check_keys(session, names, label)
    session.header = header
    try:
        ratings = session.ratings()
    finally:
        session.header = old
    if not len(ratings.by_user.values):
        raise DataError(
            f"Nothing matches {names}. Check the direction, and that ratings are numbers."
        )
    ratings.check_within_scale()
    session.add(header, (), {})
    return AttachReport(names, ratings, _missing_indexes(session, names))


def _check_names(session: Session, names: Attachment) -> None:
    for what, listing, wanted in (
        ("label", "db.labels", (names.user_label, names.item_label)),
        ("relationship type", "db.relationshipTypes", (names.relationship,)),
    ):
        known = [name for (name,) in session.rows(f"CALL {listing}()", {})]
        for name in wanted:
            if name not in known:
                raise DataError(f"The graph has no {what} '{name}'. {choices_hint(name, known)}")
    for pattern, keys in (
        (f"(x:{quote(names.user_label)})", (names.user_key,)),
        (f"(x:{quote(names.item_label)})", (names.item_key, names.title)),
        (f"()-[x:{quote(names.relationship)}]->()", (names.rating, names.time)),
    ):
        for key in filter(None, keys):
            if not session.rows(
                f"MATCH {pattern} WHERE x.{quote(key)} IS NOT NULL RETURN 1 LIMIT 1", {}
            ):
                some = (
                    f"MATCH {pattern} WITH x LIMIT 1000 UNWIND keys(x) AS key RETURN DISTINCT key"
                )
                known = [name for (name,) in session.rows(some, {})]
                hint = choices_hint(key, known) if known else "Leave it out."
                raise DataError(f"{pattern} has no property '{key}'. {hint}")


def _check_keys(session: Session, names: Attachment, label: Label) -> None:
    quoted, key = names.label_and_key(label)
    for value, count, usable in session.rows(
        f"MATCH (n:{quoted}) WHERE n.{key} IS NOT NULL "
        f"WITH toStringOrNull(n.{key}) AS value, count(*) AS count, "
        f"min(n.{key} IS :: STRING OR n.{key} IS :: INTEGER) AS usable "
        "WHERE count > 1 OR NOT usable RETURN value, count, usable LIMIT 1",
        {},
    ):
        problem = (
            f"{count} nodes have '{value}'" if usable else "it is not always text or a whole number"
        )
        raise DataError(
            f"{key} cannot be the key of {quoted}: {problem}. Choose a unique property."
        )


def _missing_indexes(session: Session, names: Attachment) -> tuple[str, ...]:
    indexes = session.rows("SHOW RANGE INDEXES YIELD labelsOrTypes, properties", {})
    return tuple(
        f"CREATE INDEX FOR (n:{quote(label)}) ON (n.{quote(key)})"
        for label, key in ((names.user_label, names.user_key), (names.item_label, names.item_key))
        if [[label], [key]] not in indexes
    )
