"""Reading stored models back into memory, with today's ratings."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from graphrec import progress
from graphrec.core.edges import EDGE_TYPES, HORTS, Edges, joined
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import EVERY
from graphrec.core.text import TEXT
from graphrec.operations.new_users import edges_for, new_users
from graphrec.recommend.fallbacks import popular
from graphrec.rules import rule_for
from graphrec.rules.kernel_form import KernelRule
from graphrec.rules.votes import on_scale
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

if TYPE_CHECKING:
    from graphrec.recommend.model import Model


def stored_model(session: Session, record: ModelRecord, described: bool = False) -> "Model":
    """It answers as Cypher does, for new users too. `described` adds properties and times."""
    from graphrec.recommend.model import Model  # Loads the compiler.

    with progress.task("Reading the model"):
        new = new_users(session, record)
        also = {"catalogues", "times"} if described else set()
        ratings = on_scale(session.ratings(_reads(record, new) | also), record.scale)
        edge_sets = _edge_sets(session, record, ratings, new)
    order = pd.Index([row[0] for row in popular(session, record.scale, EVERY)], dtype=TEXT)
    return Model(record.spec, record.scoring, record.scale, ratings, [*edge_sets.values()], order)


def stored_rules(
    session: Session, records: Sequence[ModelRecord], whole: bool
) -> tuple[Ratings, dict[str, KernelRule]]:
    """The kernel forms of some models, over all the ratings if `whole` or else just the items."""
    new = {record.name: new_users(session, record) for record in records}
    reads = {"times", "events"}.union(*(_reads(record, new[record.name]) for record in records))
    ratings, rules = session.ratings(reads) if whole else Ratings.of_items(session.ids("Item")), {}
    for record in records:
        scaled = on_scale(ratings, record.scale)
        edge_sets = _edge_sets(session, record, scaled, new[record.name])
        kernel = rule_for(record.scoring).kernel
        rules[record.name] = kernel(scaled, edge_sets, record.scoring, record.scale)
    return ratings, rules


def _reads(record: ModelRecord, new: Collection[str]) -> set[str]:
    """What `Session.ratings` must add for a model's kernel, and for its new users' edges."""
    from graphrec.methods import method  # Loads the compiler.

    forms = rule_for(record.scoring)
    reads = {"times", "events"} if forms.cypher.reads_events else set[str]()
    return reads.union(forms.kernel.reads, method(record.spec).reads if new else ())


def _edge_sets(
    session: Session, record: ModelRecord, ratings: Ratings, new: Collection[str]
) -> dict[str, Edges]:
    names = [name for name in record.edges if name != HORTS.name]
    edge_sets = {name: session.edges(record, EDGE_TYPES[name], ratings) for name in names}
    if new:
        scored = record.scoring.edge_type
        edge_sets[scored] = joined([edge_sets[scored], edges_for(record, ratings, new, new)])
    return edge_sets
