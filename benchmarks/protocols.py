"""The published protocols for logs: python -m benchmarks.protocols [NAME]... [METHOD]

It runs each, or those named, with the blend's defaults or with another method.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

import graphrec
from benchmarks.common import DATA, heading, row
from graphrec.recommend.model import Model


def for_the_next(spec):
    return "blend:horizon=1" if spec == "blend" else spec


def measures(lists, truth, n=10):
    """Mean recall and nDCG over the users in `truth`, a frame of user and item."""
    truth = truth[["user", "item"]].astype("str").drop_duplicates()
    hits, wanted = lists.merge(truth), truth.groupby("user").size()
    discounts = 1 / np.log2(np.arange(n) + 2)
    gains = pd.Series(discounts[hits["rank"] - 1]).groupby(hits["user"]).sum()
    ideal = pd.Series(np.cumsum(discounts)[wanted.clip(upper=n) - 1], wanted.index)
    recall = (hits.groupby("user").size() / wanted).sum() / len(wanted)
    return recall, (gains / ideal).sum() / len(wanted)


def last_events(folder, file):
    """The data, and how many of each event's user's events follow it in the file."""
    rows = pd.read_csv(DATA / folder / file).drop(columns="rating", errors="ignore")
    if folder == "ml-1m":
        rows = rows[rows.groupby("item")["user"].transform("size") >= 5]
    options = {} if folder == "ml-1m" else {"items": DATA / folder / "items.csv.gz"}
    return rows, rows.groupby("user").cumcount(ascending=False), options


def with_live_events(model, rows):
    """The same edges, answering from longer histories."""
    known = model.ratings
    live = graphrec.read_ratings(rows[rows["item"].astype("str").isin(known.items)])
    live = live.including(known.users, known.items)
    return Model(model.method, model.scoring, model.scale, live, list(model.edge_sets.values()))


def next_item(folder, file, spec):
    """Build on all but each user's last two events, add the one before last, and ask for the last."""
    rows, later, options = last_events(folder, file)
    train = graphrec.read_ratings(rows[later >= 2], **options)
    model = graphrec.method(for_the_next(spec)).fit(train.including((), rows["item"].astype("str")))
    lists = with_live_events(model, rows[later >= 1]).recommend()
    yield "nDCG@10", measures(lists, rows[later == 0])[1]


def new_items(spec):
    """Hide every event of a tenth of Beauty's items, and ask for the last events that are of those."""
    rows, later, options = last_events("beauty", "events.csv.gz")
    items = np.unique(rows["item"])
    hidden = np.random.default_rng(0).choice(items, len(items) // 10, replace=False)
    is_new = rows["item"].isin(hidden)
    train = graphrec.read_ratings(rows[(later >= 1) & ~is_new], **options)
    truth = rows[(later == 0) & is_new]
    for method in (for_the_next(spec), "content"):
        model, users = graphrec.method(method).fit(train), truth["user"]
        yield f"Recall@10 among all items, {method}", measures(model.recommend(users), truth)[0]
        lists = model.recommend(users, allow=hidden.astype("str").tolist())
        yield f"Recall@10 among new items, {method}", measures(lists, truth)[0]


def sessions(spec):
    spec, folder = for_the_next(spec), DATA / "diginetica"
    files = {"train": folder / "train.csv.gz", "test": folder / "test.csv.gz"}
    found = graphrec.evaluate(spec, **files, sessions=True, n=20).iloc[0]
    yield from (("HR@20", found["hit_rate"]), ("MRR@20", found["mrr"]))


def next_purchase(spec):
    train, truth = (pd.read_csv(DATA / "taobao" / f"{part}.csv.gz") for part in ("train", "test"))
    lists = graphrec.method(spec).fit(train).recommend()
    viewed = truth.merge(train[train["event"] == "view"], how="left")["event"].notna()
    for name, part in (("", truth), (", viewed", truth[viewed]), (", not viewed", truth[~viewed])):
        yield from zip((f"HR@10{name}", f"nDCG@10{name}"), measures(lists, part), strict=True)


def next_month(spec, start="2011-11-09", end="2011-12-10"):
    rows = pd.read_csv(DATA / "online-retail" / "orders.csv.gz", dtype="str")
    before, product = rows["InvoiceDate"] < start, rows["StockCode"].str.match(r"\d{5}")
    model = graphrec.method(spec).fit(rows[before])
    sold = product & (rows["Quantity"].astype(float) > 0) & (rows["UnitPrice"].astype(float) > 0)
    pairs = rows.rename(columns={"CustomerID": "user", "StockCode": "item"})[["user", "item"]]
    returning = pairs["user"].isin(pairs[before & sold]["user"].dropna())
    truth = pairs[~before & (rows["InvoiceDate"] < end) & sold & returning].drop_duplicates()
    ask = partial(
        model.recommend, truth["user"].unique(), deny=set(rows[before & ~product].StockCode)
    )
    yield "nDCG@10, all purchases", measures(ask(include_seen=True), truth)[1]
    new = truth.merge(pairs[before & sold].drop_duplicates(), how="left", indicator=True)
    yield "nDCG@10, new products", measures(ask(), new[new["_merge"] == "left_only"])[1]


def top_n(folder, measure, n, spec):
    files = {part: DATA / folder / f"{part}.csv" for part in ("train", "test")}
    yield f"{measure}@{n}", graphrec.evaluate(spec, **files, n=n).iloc[0][measure.lower()]


PROTOCOLS = {
    "ml-1m": partial(next_item, "ml-1m", "ordered.csv.gz"),
    "beauty": partial(next_item, "beauty", "events.csv.gz"),
    "beauty-dated": partial(next_item, "beauty", "dated.csv.gz"),
    "sports": partial(next_item, "sports", "events.csv.gz"),
    "diginetica": sessions,
    "taobao": next_purchase,
    "online-retail": next_month,
    "gowalla": partial(top_n, "gowalla", "Recall", 20),
    "ml-1m-topn": partial(top_n, "ml-1m/topn", "nDCG", 10),
    "new-items": new_items,
}

if __name__ == "__main__":
    (spec,) = [word for word in sys.argv[1:] if word not in PROTOCOLS] or ["blend"]
    heading("Data", "Measure", spec)
    for name in [word for word in sys.argv[1:] if word in PROTOCOLS] or PROTOCOLS:
        for measure, value in PROTOCOLS[name](spec):
            row(name, measure, f"{value:.4f}")
