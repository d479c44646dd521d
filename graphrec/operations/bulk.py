"""Getting a stored model back into memory, for questions about many users."""

from graphrec import progress
from graphrec.core.edges import EDGE_TYPES, HORTS, joined
from graphrec.core.scoring import EVERY
from graphrec.methods import method
from graphrec.methods.model import Model
from graphrec.operations.newcomers import edges_for
from graphrec.questions.base import Questions, popular
from graphrec.questions.newcomers import newcomers


def stored_model(questions: Questions, described: bool = False) -> Model:
    """The stored edges with today's ratings and newcomers, as the Cypher questions see them."""
    session, record = questions.session, questions.record
    new = newcomers(session, record)
    with progress.task("Reading the model"):
        reads = method(record.spec).reads if new else frozenset[str]()
        ratings = session.ratings(reads | {"catalogues", "times"} if described else reads)
        edge_sets = {
            name: session.edges(record, EDGE_TYPES[name], ratings)
            for name in record.edges
            if name != HORTS.name
        }
    if new:
        scored = record.scoring.edge_type
        edge_sets[scored] = joined([edge_sets[scored], edges_for(session, record, ratings, new)])
    return Model(
        record.spec,
        record.scoring,
        record.scale,
        ratings,
        list(edge_sets.values()),
        popular(session, EVERY),
        questions.candidates,
    )
