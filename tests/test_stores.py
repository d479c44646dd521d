"""What is stored stays whole."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import ladybug
import pandas as pd
import pytest

import graphrec
from graphrec import DataError, StoreError
from graphrec.core.synthetic import synthetic_ratings
from graphrec.store import records
from tests.conftest import only_embedded
from tests.tables import random_ratings, table

TEXTS = ["o'clock", '"; DROP', "`$x`", "a\nb", "\\u0060", "[1,2]", '{"a": 1}', "茶", "=1+1", "a  b"]


def count(graph, pattern):
    return graph.query(f"MATCH {pattern} RETURN count(*) AS n")["n"].item()


def test_loading_twice_changes_nothing(graph):
    frame = table("u1: a=2, a=5, b=1").assign(timestamp=[1, 2, 1])
    assert (graph.load(frame).added, graph.build("item-knn")["stale"].item()) == (2, False)
    again = graph.load(frame)
    assert (again.added, again.changed, again.stale_models) == (0, 0, ())
    assert graph.ratings().to_frame().to_numpy().tolist() == [["u1", "a", 5, 2], ["u1", "b", 1, 1]]


def test_a_later_load_wins_unless_its_rating_is_older(graph):
    graph.load(table("u1: a=1, b=1, c=1").assign(timestamp=5))
    report = graph.load(table("u1: a=2, b=2, c=2, d=4").assign(timestamp=[4, 6, None, None]))
    assert (report.added, report.changed) == (1, 2)
    stored = graph.ratings().to_frame()
    assert stored["rating"].tolist() == [1, 2, 2, 4]
    assert stored["timestamp"].fillna(0).tolist() == [5, 6, 0, 0]
    assert graph.query(
        "MATCH (u:User) RETURN u.mean AS mean, u.count AS n"
    ).to_numpy().tolist() == [[2.25, 4]]


def test_every_row_arrives(graph):
    """More rows than one batch, or than the engine's vectors of 2,048, in two overlapping loads."""
    frame = synthetic_ratings(40_000).assign(item=lambda rows: rows.item * 7 + rows.user % 7)
    titles = pd.DataFrame({"id": range(6000), "title": [f"Film {n}" for n in range(6000)]})
    graph.load(frame.head(25_000).assign(rating=1.5))
    graph.load(frame, items=titles)
    pd.testing.assert_frame_equal(
        graph.ratings().to_frame(), graphrec.read_ratings(frame).to_frame()
    )
    assert count(graph, "(i:Item) WHERE i.title = 'Film ' + i.id") == 6000


def test_values_read_back_unchanged(graph):
    frame = pd.DataFrame({"user": TEXTS, "item": TEXTS, "rating": [-9.5, 0, 7.25, 0.2, 1e-7] * 2})
    frame = pd.concat([frame, frame.assign(item="shared")])
    graph.load(frame, items=pd.DataFrame({"id": TEXTS, "title": TEXTS[::-1], "Order `by`": "x"}))
    graph.build("item-knn:similarity=jaccard", name=TEXTS[1])
    pd.testing.assert_frame_equal(
        graph.ratings().to_frame(), graphrec.read_ratings(frame).to_frame()
    )
    for text in TEXTS:
        listed = graph.recommend(text, 20, model=TEXTS[1], explain=True)
        assert dict(zip(listed["item"], listed["title"], strict=True)) == {
            item: title for item, title in zip(TEXTS, TEXTS[::-1], strict=True) if item != text
        }
    assert count(graph, "(i:Item {order_by: 'x'})") == len(TEXTS)


@pytest.mark.parametrize(
    ("later", "options", "message"),
    [
        ("u2: a", {}, "holds ratings"),
        ("u2: a=9", {}, "outside"),
        ("u2: a=3", {"scale": (2, 4)}, "outside"),
    ],
)
def test_a_load_that_does_not_fit_changes_nothing(graph, later, options, message):
    graph.load(table("u1: a=1, b=5"), scale=(1, 5))
    with pytest.raises(DataError, match=message):
        graph.load(table(later), **options)
    assert graph.info()["count"].tolist() == [1, 2, 2]


def test_rebuilding_and_dropping_leave_other_models_alone(graph):
    graph.load(random_ratings(0, 20, 20, 0.5))
    graph.build("predictability:keep=2", name="kept")
    kept = graph.recommend()
    for keep in (5, 4, 3):
        graph.build(f"predictability:keep={keep}")
    assert count(graph, "()-[:HORTS]->()") == 20 * (2 + 3)
    graph.drop("predictability")
    assert count(graph, "()-[:HORTS]->()") == 20 * 2
    pd.testing.assert_frame_equal(graph.recommend(), kept)
    graph.drop_all()
    assert graph.ratings() is None


def test_a_build_that_fails_half_way_leaves_the_old_model(graph, monkeypatch):
    graph.load(random_ratings(0, 20, 20, 0.5))
    graph.build("predictability:keep=2")
    before = graph.recommend("1")

    def interrupted(_record):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(records.ModelRecord, "to_properties", interrupted)
        graph.build("predictability:keep=9")
    pd.testing.assert_frame_equal(graph.recommend("1"), before)
    graph.build("predictability:keep=3")
    assert count(graph, "()-[:HORTS]->()") == 20 * 3


def test_readers_get_whole_answers_while_two_writers_rebuild(graph):
    graph.load(synthetic_ratings(8_000))
    specs, whole, finished = ["item-knn:keep=20", "item-knn:keep=40"], [], Event()
    for spec in specs:
        graph.build(spec)
        whole.append(graph.recommend("1")["score"].round(9).tolist())

    def read():
        answers = []
        while not finished.is_set():
            answers.append(graph.recommend("1")["score"].round(9).tolist())
        return answers

    with ThreadPoolExecutor(4) as pool:
        readers = [pool.submit(read) for _ in range(2)]
        try:
            list(pool.map(graph.build, specs * 3))
        finally:
            finished.set()
    answers = [answer for reader in readers for answer in reader.result()]
    assert answers and all(answer in whole for answer in answers)
    assert count(graph, "()-[:SIMILAR_ITEM]->()") == graph.models()["edges"].item()


def test_an_open_graph_neither_blocks_another_process_nor_misses_its_work(graph):
    graph.load(random_ratings(0, 12, 12, 0.6))
    graph.build("item-knn")
    subprocess.run([sys.executable, "-m", "graphrec", "build", "item-knn:keep=3,k=2"], check=True)
    assert "keep=3,k=2" in graph.models()["method"].item()
    expected = graphrec.ItemKNN(keep=3, k=2).fit(graph.ratings()).recommend("1")
    assert graph.recommend("1")["score"].tolist() == pytest.approx(expected["score"].tolist())


def test_query_writes_only_when_told_to(graph):
    graph.load(table("u1: a=1"))
    change = "MATCH (i:Item {id: $item}) SET i.title = 'New'"
    with pytest.raises(StoreError, match="--write"):
        graph.query(change, {"item": "a"})
    assert count(graph, "(i:Item {title: 'New'})") == 0
    graph.query(change, {"item": "a"}, write=True)
    assert count(graph, "(i:Item {title: 'New'})") == 1
    with pytest.raises(StoreError):
        graph.query("MATCH oops")


def test_slots_outlast_every_kind_of_change(graph, tmp_path):
    slots = {"o'clock": {"model": "item-knn", "where": ["price<20"]}}

    def header():
        with graph._store.reading() as session:
            return session.header

    graph.load(table("u1: a=1, b=2; u2: a=3"))
    before = header()
    with graph._store.writing(models_only=True) as session:
        session.put_slots(slots)
    assert header() == replace(before, slots=slots)
    graph.rate("u3", "a", 2)
    graph.load(table("u4: a=1"))
    graph.forget("u2")
    graph.export(tmp_path / "all.graphrec")
    graph.drop_all()
    graph.load(tmp_path / "all.graphrec")
    assert header().slots == slots


def test_a_newer_format_is_refused(graph, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(records, "FORMAT", records.FORMAT + 1)
        graph.load(table("u1: a=1"))
    for use in (graph.info, graph.drop_all, lambda: graph.load(table("u2: a=1"))):
        with pytest.raises(StoreError, match="Upgrade graphrec"):
            use()


@pytest.mark.parametrize("kind", ["text", "folder", "another database"])
def test_what_is_not_a_graph_is_never_overwritten(tmp_path, kind):
    path = tmp_path / "precious"
    if kind == "text":
        path.write_text("user,item\n" * 1000)
    elif kind == "folder":
        path.mkdir()
    else:
        with (
            ladybug.Database(path, max_db_size=1 << 28) as database,
            ladybug.Connection(database) as connection,
        ):
            connection.execute("CREATE NODE TABLE Theirs(id INT64 PRIMARY KEY)")
    before = path.stat()
    graph = graphrec.connect(path)
    for use in (graph.drop_all, lambda: graph.load(table("u1: a=1"))):
        with pytest.raises(StoreError, match="--db"):
            use()
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert kind == "another database" or list(tmp_path.iterdir()) == [path]


@only_embedded
def test_a_later_model_of_one_build_may_be_far_larger(graph, monkeypatch):
    monkeypatch.setattr("graphrec.store.embedded.files._BYTES_PER_ROW", 1_000_000)
    graph.load(random_ratings(0, 30, 30, 0.3)[["user", "item"]])
    built = graph.build("item-knn:keep=1", "user-knn")
    assert [len(graph.model(name).edges) for name in built["model"]] == built["edges"].tolist()


@only_embedded
def test_a_write_keeps_the_files_permissions_and_leaves_no_copy(graph, tmp_path):
    with pytest.raises(DataError):
        graph.info()
    assert list(tmp_path.iterdir()) == []
    graph.load(table("u1: a=1, b=2"))
    (tmp_path / "graph.db").chmod(0o600)
    graph.build("item-knn")
    assert (tmp_path / "graph.db").stat().st_mode & 0o777 == 0o600
    assert {path.name for path in tmp_path.iterdir()} <= {"graph.db", "graph.db.locks"}
