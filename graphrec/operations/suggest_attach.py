"""Guessing the options of `attach` from the labels, relationships and properties of a Neo4j graph."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from graphrec.core.edges import EDGE_TYPES
from graphrec.core.text import TEXT
from graphrec.errors import DataError
from graphrec.io.columns import is_id, named_roles, plain, role_of
from graphrec.io.values import GOALS, LESSER_EVENTS, RETURNS, looks_like_times
from graphrec.operations.attach import key_problem, require_neo4j
from graphrec.store.attachment import quote, spelled
from graphrec.store.protocol import Session

_SAMPLE = 1000
_CHOICES = re.compile(
    f"{GOALS.pattern}|placed|rated|reviewed|liked?|likes|watched|played|listened.*"
)
_TRUST = re.compile("trusts?|trusted|follows?|(is)?friends?(of|with)?|knows")
_LATER_TIMES = re.compile("ship|deliver|requir|due|updat|modif|cancel|expir")
_TRUST_WEIGHTS = ("weight", "trust", "strength", "value")
_FLAGS = {"events": "--event", "properties": "--property"}

Sample = dict[str, list[Any]]  # Some values of each property.


@dataclass(frozen=True)
class AttachSuggestion:
    """Arguments for `Graph.attach`, in `options`. It prints as the command."""

    options: dict[str, Any]

    def __str__(self) -> str:
        words = ["graphrec", "attach"]
        for name, value in self.options.items():
            for each in value if isinstance(value, list) else [value]:
                words += [_FLAGS.get(name, f"--{name}"), each]
        return shlex.join(words)


@dataclass(frozen=True)
class _Link:
    """The relationships of one type from one label to another."""

    source: str
    type: str
    target: str
    size: int
    shared_targets: bool  # Whether some target has several sources, which no order has.
    own: Sample
    of_target: Sample


Path = tuple[_Link, ...]  # From users to items, perhaps by way of orders.


def suggest(session: Session) -> AttachSuggestion:
    """The likeliest mapping, going by usual names and then by size. It reads only samples."""
    require_neo4j(session)
    links = list(_links(session))
    paths = sorted(_paths(links), key=_likelihood, reverse=True)
    if not paths:
        raise DataError(
            f"Found no relationships from users to items in {session.address}. "
            "Name them with --user, --item and --rating, or use load."
        )
    goal, *others = paths
    user, item = goal[0].source, goal[-1].target
    keys = list(goal[-1].own)
    roles = {role: keys[at] for role, at in named_roles(keys).items()}
    rating = roles.get("rating") if len(goal) == 1 else None
    time = _time(goal)
    events = [
        _spelled(path, None if _time(path) == time else _time(path))
        for path in others
        if (path[0].source, path[-1].target) == (user, item)
        and not rating
        and not RETURNS.fullmatch(plain(path[-1].type))
    ]
    trust = (
        _spelled((link,), next((key for key in link.own if plain(key) in _TRUST_WEIGHTS), None))
        for link in links
        if link.source == link.target == user and _TRUST.fullmatch(plain(link.type))
    )
    passed = {link.source for path in paths if path[0].source == user for link in path}
    options = {
        "user": _key(session, user),
        "item": _key(session, item),
        "rating": _spelled(goal, rating or roles.get("count")),
        "title": _title(item, goal[-1].of_target),
        "time": time,
        "events": events,
        "properties": list(_neighbours(session, links, item, passed | {item})),
        "trust": next(trust, None),
    }
    return AttachSuggestion({name: value for name, value in options.items() if value})


def _links(session: Session) -> Iterator[_Link]:
    for name in sorted(row[0] for row in session.rows("CALL db.relationshipTypes()", {})):
        ours = "WHERE r.build IS NULL" * (name in EDGE_TYPES)
        ends = session.rows(
            f"MATCH (a)-[r:{quote(name)}]->(b) {ours} WITH a, b LIMIT {_SAMPLE} "
            "RETURN DISTINCT labels(a), labels(b)",
            {},
        )
        pairs = {(a, b) for sources, targets in ends for a in sources for b in targets}
        for source, target in sorted(pairs):
            if source.startswith("Graphrec") or target.startswith("Graphrec"):
                continue
            pattern = f"(a:{quote(source)})-[r:{quote(name)}]->"
            ((size,),) = session.rows(f"MATCH {pattern}() RETURN count(r)", {})
            rows = session.rows(
                f"MATCH {pattern}(b:{quote(target)}) WITH r, b LIMIT {_SAMPLE} RETURN properties(r), "
                f"properties(b), EXISTS {{ MATCH (b)<-[:{quote(name)}]-(x) WHERE x <> startNode(r) }}",
                {},
            )
            own, of_target, shared = zip(*rows, strict=True)
            yield _Link(source, name, target, size, any(shared), _sample(own), _sample(of_target))


def _sample(entities: Any) -> Sample:
    values = defaultdict(list)
    for properties in entities:
        for key, value in properties.items():
            values[key].append(value)
    return dict(sorted(values.items()))


def _paths(links: list[_Link]) -> Iterator[Path]:
    for last in (link for link in links if link.source != link.target):
        placed = [
            link
            for link in links
            if link.target == last.source
            and link.source not in (last.source, last.target)
            and not link.shared_targets
        ]
        yield from ((first, last) for first in placed)
        yield (last,)


def _likelihood(path: Path) -> tuple[int, int]:
    first, last = path[0], path[-1]
    types = [plain(link.type) for link in path]
    evidence = (
        2 * (role_of(first.source) == "user")
        + 2 * (role_of(last.target) == "item")
        + 2 * last.shared_targets
        + (role_of(last.source) == "order")
        + any(map(_CHOICES.fullmatch, types))
        + (len(path) == 1 and "rating" in named_roles(list(last.own)))
        - any(LESSER_EVENTS.fullmatch(word) or RETURNS.fullmatch(word) for word in types)
    )
    return evidence, last.size


def _spelled(path: Path, key: str | None) -> str:
    return "/".join(spelled(link.type) for link in path) + (f".{spelled(key)}" if key else "")


def _time(path: Path) -> str | None:
    """The property that says when it happened, and not when it was shipped or changed."""
    samples = [path[-1].own, *((path[0].of_target, path[0].own) if len(path) > 1 else ())]
    keys = [
        key
        for sample in samples
        for key, values in sample.items()
        if role_of(key) == "timestamp"
        or (not is_id(key) and looks_like_times(pd.Series(map(str, values[:20]), dtype=TEXT)))
    ]
    return min(
        keys,
        key=lambda key: (role_of(key) != "timestamp", bool(_LATER_TIMES.search(plain(key)))),
        default=None,
    )


def _title(label: str, sample: Sample) -> str | None:
    usual = ("title", f"{plain(label)}name", "name", "companyname", "description")
    named = {plain(key): key for key, values in sample.items() if isinstance(values[0], str)}
    return next((named[name] for name in usual if name in named), None)


def _nodes(session: Session, label: str) -> Sample:
    rows = session.rows(f"MATCH (n:{quote(label)}) RETURN properties(n) LIMIT {_SAMPLE}", {})
    return _sample(properties for (properties,) in rows)


def _key(session: Session, label: str) -> str:
    """A unique property: one that most nodes have, and that is named like an id."""
    sample = _nodes(session, label)
    own = (f"{plain(label)}id", "id", "sku", "no", "number")
    for key in sorted(sample, key=lambda k: (-len(sample[k]), plain(k) not in own, not is_id(k))):
        if key_problem(session, label, key) is None:
            return f"{spelled(label)}.{spelled(key)}"
    raise DataError(f"No property of {quote(label)} is unique. Give those nodes an id first.")


def _neighbours(session: Session, links: list[_Link], item: str, taken: set[str]) -> Iterator[str]:
    """A --property for each other label next to the items whose nodes have a name."""
    for link in links:
        other = link.target if link.source == item else link.source
        is_next = item in (link.source, link.target) and other not in taken
        if is_next and (key := _title(other, _nodes(session, other))):
            taken = taken | {other}
            yield _spelled((link,), key)
