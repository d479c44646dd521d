"""Do paths help where ratings are scarce? python -m benchmarks.density

Each cell is the RMSE, with the share of test ratings predicted without a fallback.
"""

import graphrec
from benchmarks.common import DATA, heading, row
from graphrec.methods import METHODS

WITH_AND_WITHOUT_PATHS = [
    "trust:max_depth=1",
    "trust",
    "trust:sources=ratings",
    "predictability:max_depth=1",
    "predictability",
    "predictability:keep=all,damping=0,hort_fraction=0.2",
]


def thinned(share):
    """A random share of u1.base, against all of u1.test."""
    folder = DATA / "ml-100k"
    train = graphrec.read_ratings(folder / "u1.base").to_frame().sample(frac=share, random_state=0)
    return {"train": train, "test": folder / "u1.test", "items": folder / "u.item"}


def filmtrust_newcomers():
    """One rating is hidden from each user who has at most five."""
    ratings = graphrec.read_ratings(DATA / "filmtrust" / "ratings.txt").to_frame()
    few = ratings[ratings.groupby("user")["item"].transform("size") <= 5]
    test = few.groupby("user").sample(1, random_state=0)
    return {
        "train": ratings.drop(test.index),
        "test": test,
        "trust": DATA / "filmtrust" / "trust.txt",
    }


def main():
    sets = {"all of u1.base": thinned(1), "a quarter": thinned(1 / 4), "a tenth": thinned(1 / 10)}
    sets |= {"a twentieth": thinned(1 / 20), "filmtrust newcomers": filmtrust_newcomers()}
    specs = list(dict.fromkeys(["popular", *WITH_AND_WITHOUT_PATHS, *METHODS]))
    results = [
        graphrec.evaluate(
            [s for s in specs if s != "content" or "items" in files], **files
        ).set_index("method")
        for files in sets.values()
    ]
    heading("Method", *sets)
    for spec in specs:
        cells = (
            f"{r.rmse[spec]:.3f} ({r.coverage[spec]:.0%})" if spec in r.index else ""
            for r in results
        )
        row("the user's mean" if spec == "popular" else f"`{spec}`", *cells)


if __name__ == "__main__":
    main()
