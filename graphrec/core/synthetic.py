"""Seeded ratings of any size, with long-tailed users and items."""

import numpy as np
import pandas as pd

_TASTES = 8


def synthetic_ratings(size: int, seed: int = 0) -> pd.DataFrame:
    """About `size` distinct ratings from 1 to 5, by size / 150 users of about sqrt(size) * 4 items.

    Each user and item has one of a few tastes and a bias, so that there is something to learn.
    """
    random = np.random.default_rng(seed)
    users, items = max(size // 150, 10), int(4 * size**0.5) + 10
    activity = random.lognormal(0, 0.95, users)
    popularity = (np.arange(items) + items / 40) ** -1.3
    draws = int(size * 1.17)  # Repeats are dropped.
    user = np.repeat(np.arange(users), random.multinomial(draws, activity / activity.sum()))
    item = random.permutation(items)[random.choice(items, draws, p=popularity / popularity.sum())]
    pairs = np.sort(user * items + item)
    user, item = np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], items)

    affinity = random.normal(0, 0.6, (_TASTES, _TASTES))
    liking = affinity[random.integers(_TASTES, size=users)[user], item % _TASTES]
    liking += random.normal(0, 0.4, users)[user] + random.normal(0, 0.5, items)[item]
    rating = np.rint(3.5 + liking + random.normal(0, 0.7, len(user))).clip(1, 5)
    return pd.DataFrame({"user": user, "item": item, "rating": rating})
