"""An invented film club, small enough to follow by hand.

There are fans of space films, of romance and of crime, each with harsh and generous raters. Ann,
Bob, Cy and Dee form a chain: Ann shares no film with Cy, nor Bob with Dee. Cy is a contrarian.
Zoe has rated nothing, but has friends.

ORDERS and PRODUCTS are an invented tea and coffee shop's log and catalogue, with guests and returns.
"""

from pathlib import Path

from graphrec.errors import DataError
from graphrec.graph import Graph
from graphrec.io.reading import read_ratings

RATINGS = Path(__file__).with_name("ratings.csv")
FILMS = Path(__file__).with_name("films.csv")
USER, FAR_ITEM, FAR_TITLE = "Ann", "the-long-noon", "The Long Noon"
TRUST = Path(__file__).with_name("trust.csv")
ORDERS = Path(__file__).with_name("orders.csv")
PRODUCTS = Path(__file__).with_name("products.csv")
# The last is the newest, so it answers when no model is named.
METHODS = (
    "item-knn:shrink=3",
    "user-knn:shrink=3",
    "predictability:transform=signed,min_overlap=4,beta=0.5,damping=0",
)
# Some of the query library needs these too. Compiling them would double the demo's first run.
MORE_METHODS = (
    "blend",
    "baseline-knn:shrink=3",
    "trust:negative=true",
    "cluster-smoothing:clusters=3,keep=5,shrink=3,prior=1",
)


def install(graph: Graph, for_library: bool = False) -> None:
    """Load the sample and build its models, unless the graph holds other ratings."""
    ratings, stored = read_ratings(RATINGS, items=FILMS, trust=TRUST), graph.ratings()
    if stored is not None and not stored.to_frame().equals(ratings.to_frame()):
        raise DataError(
            f"{graph.address} holds other ratings, which the sample must not mix with. "
            "Give another --db."
        )
    graph.load(ratings)
    graph.build(*(MORE_METHODS if for_library else ()), *METHODS)
