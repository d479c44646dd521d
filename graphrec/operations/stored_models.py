"""Reading a stored model back into memory, with today's ratings."""

from typing import TYPE_CHECKING

import pandas as pd

from graphrec import progress
from graphrec.core.edges import EDGE_TYPES, HORTS, joined
from graphrec.core.scoring import EVERY
from graphrec.operations.new_users import edges_for, new_users
from graphrec.recommend.fallbacks import popular
from graphrec.rules import rule_for
from graphrec.rules.votes import on_scale
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

if TYPE_CHECKING:
    from graphrec.recommend.model import Model


def stored_model(session: Session, record: ModelRecord, described: bool = False) -> "Model":
    """It answers as Cypher does, for new users too. `described` adds properties and times."""
    from graphrec.methods import method  # These load the compiler.
    from graphrec.recommend.model import Model

    new, reads = new_users(session, record), {"catalogues", "times"} if described else set()
    reads |= method(record.spec).reads if new else set()
    reads |= {"times", "events"} if rule_for(record.scoring).cypher.reads_events else set()
    with progress.task("Reading the model"):
        ratings = session.ratings(reads)
        edge_sets = {
            name: session.edges(record, EDGE_TYPES[name], ratings)
            for name in record.edges
            if name != HORTS.name
        }
    if new:
        scored = record.scoring.edge_type
        edge_sets[scored] = joined([edge_sets[scored], edges_for(record, ratings, new, new)])
    order = pd.Index([row[0] for row in popular(session, record.scale, EVERY)], dtype="str")
    ratings = on_scale(ratings, record.scale)
    return Model(record.spec, record.scoring, record.scale, ratings, [*edge_sets.values()], order)
