"""The ratings that benchmarks run on, as frames of user, item and rating."""

from functools import cache

import numpy as np
import pandas as pd

from benchmarks.common import DATA
from graphrec.core.synthetic import synthetic_ratings


def _dense():
    """5,000 users who each rated about 80 of 100 items."""
    random = np.random.default_rng(0)
    user, item = np.nonzero(random.random((5000, 100)) < 0.8)
    return pd.DataFrame({"user": user, "item": item, "rating": random.integers(1, 6, len(user))})


_MAKERS = {
    "ml-1m": lambda: pd.read_csv(DATA / "ml-1m" / "ratings.csv"),
    "gowalla": lambda: pd.read_csv(DATA / "gowalla" / "train.csv").assign(rating=1),
    "ciao": lambda: pd.read_csv(DATA / "ciao" / "ratings.csv").query("rating > 0"),
    "dense": _dense,
    "1M synthetic": lambda: synthetic_ratings(1_000_000),
    "10M synthetic": lambda: synthetic_ratings(10_000_000),
}


@cache
def frame_of(name):
    return _MAKERS[name]()[["user", "item", "rating"]]
