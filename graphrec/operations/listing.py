"""Lists as frames, with titles and perhaps reasons."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from graphrec.core.edges import SIMILAR_ITEM
from graphrec.core.ratings import Ratings
from graphrec.errors import UsageError
from graphrec.questions.base import Questions, titles
from graphrec.questions.items import ItemQuestions
from graphrec.questions.terms import summary
from graphrec.scoring.answers import Pick
from graphrec.store.library import Query
from graphrec.store.protocol import Session


def for_users(questions: Questions, users: list[str], n: int, explain: bool) -> pd.DataFrame:
    lists = [(asker, questions.recommend(asker, n)) for asker in map(questions.asker, users)]
    frame = _frame(questions.session, [(asker.id, picks) for asker, picks in lists])
    if explain:
        pairs = ((asker, pick.item) for asker, picks in lists for pick in picks)
        frame["because"] = [summary(questions.explain(*pair, False)) for pair in pairs]
    return frame


def for_basket(questions: ItemQuestions, basket: list[str], n: int, explain: bool) -> pd.DataFrame:
    if not basket:
        raise UsageError("The basket is empty. Give at least one item.")
    basket = list(dict.fromkeys(basket))
    picks = questions.recommend_for_basket(basket, n)
    frame = _frame(questions.session, [(None, picks)])
    if explain:
        terms = (questions.explain_for_basket(basket, pick.item) for pick in picks)
        frame["because"] = list(map(summary, terms))
    return frame


def _frame(session: Session, lists: list[tuple[str | None, Sequence[Pick[str]]]]) -> pd.DataFrame:
    rows = [(user, rank, *pick) for user, picks in lists for rank, pick in enumerate(picks, 1)]
    users, ranks, items, scores, sources = zip(*rows, strict=True) if rows else [()] * 5
    known = titles(session, items)
    return pd.DataFrame(
        {
            "user": pd.array(users, dtype="str"),
            "rank": np.array(ranks, np.int64),
            "item": pd.array(items, dtype="str"),
            "title": pd.array([known.get(item) for item in items], dtype="str"),
            "score": np.array(scores, float),
            "source": pd.array(sources, dtype="str"),
        },
        copy=False,
    )


def with_titles(frames: Iterator[pd.DataFrame], known: pd.Series) -> Iterator[pd.DataFrame]:
    for frame in frames:
        frame.insert(3, "title", known.reindex(frame["item"]).array)
        yield frame


def similar_to_each(questions: ItemQuestions, n: int) -> pd.DataFrame:
    """What `similar` gives for one item, for all of them."""
    session, record = questions.session, questions.record
    items, known = session.ids("Item"), session.item_values("i.title")
    edges = session.edges(record, SIMILAR_ITEM, Ratings.of_items(items))
    ends = edges.sources, edges.targets
    own, other = ends if record.scoring.kept_by_source else ends[::-1]
    order = np.lexsort((other, -edges.properties["weight"], own))
    ranks = np.arange(len(order)) - np.searchsorted(own[order], own[order]) + 1
    order, names = order[ranks <= n], known.reindex(items).array
    return pd.DataFrame(
        {
            "item": items.take(own[order]),
            "title": names.take(own[order]),
            "rank": ranks[ranks <= n],
            "similar": items.take(other[order]),
            "similar_title": names.take(other[order]),
            **{name: edges.properties[name][order] for name in ("weight", "overlap")},
        }
    )


def history(session: Session, user: str) -> pd.DataFrame:
    session.require_data()
    types = {"item": "str", "title": "str", "rating": "float64", "timestamp": "Int64"}
    rows = session.ask(Query("history"), user=user)
    frame = pd.DataFrame(rows, columns=list(types), dtype=object).astype(types)
    order = ["timestamp", "rating", "item"]
    return frame.sort_values(order, ascending=[False, False, True], ignore_index=True)
