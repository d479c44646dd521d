"""The Graph: everything one can do with a database, as the CLI does it."""

import os

from graphrec.graph.attach import AttachMethods
from graphrec.graph.data import DataMethods
from graphrec.graph.inspection import InspectionMethods
from graphrec.graph.lists import ListMethods
from graphrec.graph.live import LiveMethods
from graphrec.graph.lookups import LookupMethods
from graphrec.graph.models import ModelMethods
from graphrec.graph.questions import QuestionMethods
from graphrec.graph.slots import SlotMethods
from graphrec.store import open_store


def connect(
    target: str | os.PathLike[str] | None = None,
    *,
    auth: tuple[str, str] | None = None,
    database: str | None = None,
) -> "Graph":
    """Open the graph in a file, or at a `neo4j://` or `bolt://` address.

    The default is `GRAPHREC_DB`, else `NEO4J_URI`, else `graphrec.db`. `auth` and `database`
    default to `NEO4J_USERNAME`, `NEO4J_PASSWORD` and `NEO4J_DATABASE`.

    Example:
        >>> with graphrec.connect("films.db") as films:
        ...     films.load("ratings.csv").added
        118
    """
    return Graph(open_store(target, auth, database))


class Graph(
    DataMethods,
    AttachMethods,
    LiveMethods,
    ModelMethods,
    SlotMethods,
    ListMethods,
    QuestionMethods,
    LookupMethods,
    InspectionMethods,
):
    """Ratings and models in a graph database. One instance may be shared between threads.

    Questions take `model`, a model's name. Without it the model of the slot "default" answers, or
    else the newest that suits the question.
    Modules that load the compiler are imported only by the methods that need them.
    """
