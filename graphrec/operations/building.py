"""Building models into a store, and getting one back out for bulk questions."""

from collections.abc import Sequence

from graphrec import progress
from graphrec.data.edges import EDGE_TYPES, HORTS
from graphrec.data.ratings import Ratings
from graphrec.errors import DataError, UsageError
from graphrec.methods import Method, method
from graphrec.methods.model import Model
from graphrec.operations import loading
from graphrec.questions.base import popular
from graphrec.scoring.settings import EVERY
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord, next_build

MAX_NAME_LENGTH = 100


def named_methods(specs: Sequence[str | Method], name: str | None) -> dict[str, Method]:
    """Each method under the name that its model will have."""
    methods = [method(spec) for spec in specs]
    if name is not None and (len(methods) != 1 or not 0 < len(name.strip()) <= MAX_NAME_LENGTH):
        raise UsageError(f"A name is for one method, and has 1 to {MAX_NAME_LENGTH} characters.")
    named = {name or chosen.name: chosen for chosen in methods}
    if len(named) < len(methods):
        raise UsageError("Two of these would have the same name. Build each with its own --name.")
    return named


def default_methods(ratings: Ratings) -> list[str]:
    """What `build` makes when given nothing: a model for lists, and one for predicted ratings."""
    return ["item-ridge"] if ratings.scale.implicit else ["baseline-knn", "item-ridge"]


def build(session: Session, methods: dict[str, Method]) -> list[ModelRecord]:
    assert session.header
    with progress.task("Reading ratings"):
        ratings = session.ratings({part for chosen in methods.values() for part in chosen.reads})
    if not len(ratings.by_user.values):
        raise DataError("The graph has no ratings to build from. Add some first.")
    methods = methods or named_methods(default_methods(ratings), None)
    # Every method is checked against the data before any is built.
    settled = {name: chosen.for_data(ratings) for name, chosen in methods.items()}
    records = []
    for name, chosen in settled.items():
        edge_sets = chosen.edges(ratings)
        record = ModelRecord(
            name,
            chosen.name,
            chosen.parameters(),
            chosen.scoring(),
            ratings.scale,
            {edges.type.name: len(edges) for edges in edge_sets},
            session.header.revision,
            *next_build(session.models()),
        )
        session.put_model(record, edge_sets, ratings)
        records.append(record)
    return records


def forget(session: Session, user: str) -> None:
    """Remove a user, then their part in every model. One that cannot be rebuilt is dropped."""
    assert session.header
    records = session.models()
    loading.remove_user(session, user)
    for record in reversed([] if session.header.attachment else records):
        try:
            build(session, {record.name: method(record.spec)})
        except DataError:
            session.drop_model(record)


def stored_model(session: Session, record: ModelRecord) -> Model:
    """The stored edges with today's ratings, as the Cypher questions see them."""
    with progress.task("Reading the model"):
        ratings = session.ratings()
        edge_sets = [
            session.edges(record, EDGE_TYPES[name], ratings)
            for name in record.edges
            if name != HORTS.name
        ]
    return Model(
        record.spec, record.scoring, record.scale, ratings, edge_sets, popular(session, EVERY)
    )
