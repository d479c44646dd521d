"""Stored models as they would have answered just after they were built."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import pandas as pd

from graphrec.core.edges import EDGE_TYPES, HORTS, Edges, joined
from graphrec.core.ratings import Ratings
from graphrec.operations.new_users import edges_for, new_users
from graphrec.recommend.choice import choose_model
from graphrec.recommend.model import Model
from graphrec.rules.votes import on_scale
from graphrec.store.protocol import DESCRIPTIONS, Session
from graphrec.store.records import ModelRecord


class Backtest(NamedTuple):
    ratings: Ratings  # All that the graph holds today.
    cutoff: int  # None of the models has learned from an event later than this.
    models: dict[str, Callable[[Ratings], Model]]  # Each with its stored edges, on given histories.


def read_backtest(session: Session, names: Sequence[str]) -> Backtest:
    records = [choose_model(session, name) for name in names]
    ratings, models = session.ratings(DESCRIPTIONS), {}
    for record in records:
        scored = (name for name in record.edges if name != HORTS.name)
        edges = {name: session.edges(record, EDGE_TYPES[name], ratings) for name in scored}
        models[record.name] = partial(_on_histories, record, edges, new_users(session, record))
    return Backtest(ratings, max(map(_learned_until, records)), dict(models))


def _learned_until(record: ModelRecord) -> int:
    if record.latest_time is None:
        return int(pd.Timestamp(record.built_at).timestamp())
    return record.latest_time


def _on_histories(
    record: ModelRecord, edges: dict[str, Edges], new: list[str], histories: Ratings
) -> Model:
    """Users who came after the build get their edges from these histories, not from today's."""
    if active := histories.users[histories.user_counts > 0].intersection(pd.Index(new)).tolist():
        scored = record.scoring.edge_type
        edges = edges | {scored: joined([edges[scored], edges_for(record, histories, active, new)])}
    ratings = on_scale(histories, record.scale)
    return Model(record.spec, record.scoring, record.scale, ratings, list(edges.values()))
