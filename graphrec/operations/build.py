"""Building models into a store, and bringing them up to date."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from numbers import Integral

from graphrec import progress
from graphrec.core.edges import Edges
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import EVERY
from graphrec.errors import DataError, UsageError
from graphrec.methods import Method, method
from graphrec.methods.blend import Blend
from graphrec.methods.budget import most_useful
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord, next_build, now

MAX_NAME_LENGTH = 100
# What `build` makes when it is given no method. Interactions have no ratings to predict.
FOR_LISTS, FOR_RATINGS = "blend", "rating-blend"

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


class ModelBuilder:
    """The ratings, read once for any number of models."""

    def __init__(self, session: Session, methods: Iterable[Method]) -> None:
        self._session, self._revision = session, session.require_data().revision
        self._count = session.rating_count()
        with progress.task("Reading ratings"):
            self.ratings = session.ratings({part for chosen in methods for part in chosen.reads})
        self._latest_time = session.latest_time()

    def check(self, stated: Method) -> None:
        """Raise if the method does not suit the data."""
        if not len(self.ratings.by_user.values):
            raise DataError("The graph has no ratings to build from. Add some first.")
        stated.for_data(self.ratings)

    def make(
        self, name: str, stated: Method, recipe: Recipe = Method.edges, max_edges: int = EVERY
    ) -> tuple[ModelRecord, Iterable[Edges]]:
        """The record and the edges of a model that is yet to be stored."""
        self.check(stated)
        chosen, build = stated.learned_from(self.ratings), next_build(self._session.models())
        record = ModelRecord(
            name,
            chosen.name,
            chosen.parameters(),
            replace(chosen.scoring(), max_edges=max_edges),
            self.ratings.scale,
            {edge_type.name: 0 for edge_type in chosen.made_edge_types()},
            self._revision,
            build,
            now(),
            stated.parameters(),
            self._count,
            build,
            latest_time=self._latest_time,
        )
        pieces = recipe(chosen, self.ratings)
        if isinstance(chosen, Blend):  # A cluster's pieces can only be weighed together.
            pieces = chosen.within_budget(pieces, self.ratings)
        return record, most_useful(pieces, self.ratings, max_edges) if max_edges < EVERY else pieces

    def build(
        self, name: str, stated: Method, recipe: Recipe = Method.edges, max_edges: int = EVERY
    ) -> ModelRecord:
        return self._session.put_model(*self.make(name, stated, recipe, max_edges), self.ratings)


def edge_budget(max_edges: int | None) -> int:
    if max_edges is not None and not (isinstance(max_edges, Integral) and max_edges > 0):
        raise UsageError(f"--max-edges must be a whole number from 1 up, not {max_edges!r}.")
    return min(int(max_edges or EVERY), EVERY)


def build(
    session: Session, methods: dict[str, Method], recipe: Recipe, max_edges: int = EVERY
) -> list[ModelRecord]:
    """Build the methods or, with none, the defaults. They share `max_edges` equally."""
    defaults = named_methods([FOR_RATINGS, FOR_LISTS], None)
    source = ModelBuilder(session, (methods or defaults).values())
    if not methods:
        methods = {FOR_LISTS: defaults[FOR_LISTS]} if source.ratings.scale.implicit else defaults
    for stated in methods.values():
        source.check(stated)  # Every method is checked before any is built.
    each = max_edges // len(methods) if max_edges < EVERY else EVERY
    return [source.build(name, stated, recipe, each) for name, stated in methods.items()]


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
            record, edges = source.make(
                old.name, methods[old.name], max_edges=old.scoring.max_edges
            )
            record, written = session.update_model(
                old, replace(record, place=old.place), tuple(edges), source.ratings
            )
            done[old.name] = record, changes[old.name], written
    return list(done.values())


def link_new_items(session: Session, items: Collection[str]) -> None:
    """Give items that a load added their edges in each blend, and leave the other edges alone."""
    blends = [record for record in session.models() if record.method == Blend.name]
    if not blends or not len(items):
        return
    ratings = session.ratings(Blend.reads)
    for old in blends:
        blend = replace(Blend.from_parameters(old.parameters), learned=old.scoring.learned)
        if not (new := blend.new_item_edges(ratings, items)):
            continue
        between, demand = (session.edges(old, kind, ratings) for kind in Blend.edge_types)
        edge_sets = most_useful([between, new, demand], ratings, old.scoring.max_edges)
        record = replace(old, build=next_build(session.models()), built_at=now())
        record = replace(record, edges=dict.fromkeys(old.edges, 0))
        session.update_model(old, record, edge_sets, ratings)
