"""Building models into a store, and bringing them up to date."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from graphrec import progress
from graphrec.core.edges import Edges
from graphrec.core.ratings import Ratings
from graphrec.errors import DataError, UsageError
from graphrec.methods import Method, method
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord, next_build, now

MAX_NAME_LENGTH = 100

Recipe = Callable[[Method, Ratings], Iterable[Edges]]


def named_methods(specs: Sequence[str | Method], name: str | None) -> dict[str, Method]:
    """Each method under the name that its model will have."""
    methods = [method(spec) for spec in specs]
    if name is not None and (len(methods) != 1 or not 0 < len(name.strip()) <= MAX_NAME_LENGTH):
        raise UsageError(f"A name is for one method, and has 1 to {MAX_NAME_LENGTH} characters.")
    named = {name or chosen.name: chosen for chosen in methods}
    if len(named) < len(methods):
        raise UsageError("Two of these would have the same name. Build each with its own --name.")
    return named


def recipe_for(
    scheduler: object, staging: str | os.PathLike[str] | None
) -> AbstractContextManager[Recipe]:
    if scheduler is not None:
        from graphrec.operations.dask_build import recipe_on  # Dask is an extra.

        return recipe_on(scheduler, staging)
    if staging is not None:
        raise UsageError("--staging is for a build with --scheduler.")
    return nullcontext(Method.edges)


def default_methods(ratings: Ratings) -> list[str]:
    """What `build` makes when given nothing: a model for lists, and one for predicted ratings."""
    return ["item-ridge"] if ratings.scale.implicit else ["baseline-knn", "item-ridge"]


class ModelBuilder:
    """The ratings, read once for any number of models."""

    def __init__(self, session: Session, methods: Iterable[Method]) -> None:
        self._session, self._revision = session, session.require_data().revision
        self._count = session.rating_count()
        with progress.task("Reading ratings"):
            self.ratings = session.ratings({part for chosen in methods for part in chosen.reads})

    def record(self, name: str, stated: Method) -> ModelRecord:
        """The record of a model yet to be built. Raises if the method does not suit the data."""
        if not len(self.ratings.by_user.values):
            raise DataError("The graph has no ratings to build from. Add some first.")
        chosen, build = stated.for_data(self.ratings), next_build(self._session.models())
        return ModelRecord(
            name,
            chosen.name,
            chosen.parameters(),
            chosen.scoring(),
            self.ratings.scale,
            {edge_type.name: 0 for edge_type in chosen.made_edge_types()},
            self._revision,
            build,
            now(),
            stated.parameters(),
            self._count,
            build,
        )

    def build(self, name: str, stated: Method, recipe: Recipe = Method.edges) -> ModelRecord:
        record = self.record(name, stated)
        return self._session.put_model(record, recipe(stated, self.ratings), self.ratings)


def build(session: Session, methods: dict[str, Method], recipe: Recipe) -> list[ModelRecord]:
    source = ModelBuilder(session, methods.values())
    methods = methods or named_methods(default_methods(source.ratings), None)
    for name, stated in methods.items():
        source.record(name, stated)  # Every method is checked before any is built.
    return [source.build(name, stated, recipe) for name, stated in methods.items()]


def refresh(session: Session, records: list[ModelRecord]) -> list[tuple[ModelRecord, int, int]]:
    """Each model as it now is, how many changes it lacked, and how many edges were written."""
    header = session.require_data()
    methods = {record.name: method(record.stated_spec) for record in records}
    changes = {record.name: session.changes_since(record) for record in records}
    # Neither edits in an attached graph nor those of properties are counted as changes.
    due = [
        record
        for record in records
        if changes[record.name] or header.attachment or "catalogues" in methods[record.name].reads
    ]
    done = {record.name: (record, 0, 0) for record in records}
    if due:
        source = ModelBuilder(session, (methods[record.name] for record in due))
        for old in due:
            stated = methods[old.name]
            record = replace(source.record(old.name, stated), place=old.place)
            record, written = session.update_model(
                old, record, stated.edges(source.ratings), source.ratings
            )
            done[old.name] = record, changes[old.name], written
    return list(done.values())
