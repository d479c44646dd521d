"""Each method's defaults on the official u1 split of ml-100k: python -m benchmarks.accuracy"""

import numpy as np

import graphrec
from benchmarks.common import DATA, heading, row
from graphrec.methods import METHODS

NO_EDGES = "user-knn:min_overlap=1000000"  # Only fallbacks: the user's mean, and popular items.


def split(train, test):
    return graphrec.read_ratings(train), graphrec.read_ratings(test).to_frame()


def errors(model, test):
    """RMSE, MAE and the share predicted without a fallback."""
    predicted = model.predict(test)
    misses = predicted["prediction"].to_numpy() - test["rating"].to_numpy()
    return (
        np.sqrt(np.mean(misses**2)),
        np.mean(np.abs(misses)),
        predicted["source"].eq("model").mean(),
    )


def ndcg(model, test, least=4, n=10):
    """Over the users with a test rating of at least `least`, ranking every unseen item."""
    relevant = test[test["rating"] >= least]
    counts = relevant["user"].value_counts()
    hits = model.recommend(counts.index, n).merge(relevant, on=["user", "item"])
    gains = (
        (1 / np.log2(hits["rank"] + 1))
        .groupby(hits["user"])
        .sum()
        .reindex(counts.index, fill_value=0)
    )
    ideal = np.cumsum(1 / np.log2(np.arange(n) + 2))[np.minimum(counts.to_numpy(), n) - 1]
    return float(np.mean(gains / ideal))


def main():
    train, test = split(DATA / "ml-100k" / "u1.base", DATA / "ml-100k" / "u1.test")
    heading("Method", "RMSE", "MAE", "Covered", "nDCG@10")
    for name, spec in {
        "user's mean; popular items": NO_EDGES,
        **{name: name for name in METHODS},
    }.items():
        model = graphrec.method(spec).fit(train)
        rmse, mae, covered = errors(model, test)
        row(name, f"{rmse:.4f}", f"{mae:.4f}", f"{covered:.1%}", f"{ndcg(model, test):.3f}")


if __name__ == "__main__":
    main()
