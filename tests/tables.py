"""Small inputs for tests."""

import numpy as np
import pandas as pd


def table(text):
    """`u1: a=5, b=1; u2: a=3` as a frame. With no `=` there is no rating column."""
    rows = [
        (user.strip(), *entry.strip().split("="))
        for user, entries in (part.split(":") for part in text.split(";"))
        for entry in entries.split(",")
    ]
    frame = pd.DataFrame(rows, columns=["user", "item", "rating"][: len(rows[0])])
    return frame.astype({"rating": float}) if "rating" in frame else frame


def random_ratings(seed, users, items, density, levels=(1, 2, 3, 4, 5)):
    """Few levels and few ratings make many ties. As text, "10" sorts before "9"."""
    random = np.random.default_rng(seed)
    user, item = np.nonzero(
        random.random((users, items)) < density * random.uniform(0.4, 1.6, items)
    )
    taste = random.choice([-1, 1], users)[user] * random.normal(size=items)[item]
    liking = taste + random.normal(size=users)[user] / 2 + random.normal(size=len(user)) / 2
    level = np.clip((liking + 2) / 4 * len(levels), 0, len(levels) - 1).astype(int)
    frame = pd.DataFrame({"user": user.astype(str), "item": (item + 90).astype(str)})
    return frame.assign(rating=np.array(levels, float)[level]).sample(frac=1, random_state=seed)
