"""The embedded store's files: damage, restored copies, permissions, and who waits for whom."""

import json
import lzma
import os
import random
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import ladybug
import pytest

import graphrec
from graphrec import StoreError
from graphrec.store.changes import Change
from graphrec.store.embedded import background, engine_log
from graphrec.store.embedded.files import locked, size_of
from graphrec.store.embedded.journal import Journal, as_line, new_version
from tests.tables import random_ratings, table

FRAME = random_ratings(5, 30, 24, 0.4)
RATED = "abcde"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "graph.db"


@pytest.fixture
def graph(path):
    with graphrec.connect(path) as graph:
        graph.load(FRAME)
        yield graph


def side(path, suffix):
    return Path(f"{path}.{suffix}")


def names(path):
    return {file.name.removeprefix(path.name) for file in path.parent.glob(f"{path.name}*")}


def flip(path, bit):
    data = bytearray(path.read_bytes())
    data[bit // 8] ^= 1 << bit % 8
    path.write_bytes(data)


def new_items(path):
    with graphrec.connect(path) as graph:
        return "".join(
            graph.query("MATCH (:User {id: 'new'})-->(i) RETURN i.id AS id ORDER BY id")["id"]
        )


@pytest.fixture
def abandoned(graph, path, tmp_path):
    """Makes the files that a process leaves if it is killed after acknowledging five ratings."""
    with graph._store.reading():  # Prevents a checkpoint.
        for item in RATED:
            graph.rate("new", item, 3)
            graph.history("new")
        files = {end: Path(f"{path}{end}").read_bytes() for end in ("", ".wal", ".journal")}

    def make():
        for end, data in files.items():
            (tmp_path / f"left.db{end}").write_bytes(data)
        return tmp_path / "left.db"

    return make


def test_a_flipped_bit_in_the_engines_log_loses_nothing(abandoned):
    chance = random.Random(0)
    for _ in range(6):
        log = side(left := abandoned(), "wal")
        flip(log, chance.randrange(8 * log.stat().st_size))
        assert new_items(left) == RATED and names(left) == {"", ".locks"}


def test_any_flipped_bit_in_the_journal_is_reported(abandoned):
    journal = Journal(left := abandoned())
    version = json.loads(journal.path.read_bytes().splitlines()[0][9:])["follows"]
    assert len(journal.read(version)[0]) == len(RATED)
    for bit in range(8 * journal.path.stat().st_size):
        flip(journal.path, bit)
        with pytest.raises(StoreError, match=r"Line \d .* is damaged"):
            journal.read(version)
        flip(journal.path, bit)

    side(left, "wal").unlink()
    flip(journal.path, 8 * journal.path.read_bytes().index(b'"c"'))
    with pytest.raises(StoreError, match=r"Line 4 .* delete that line"):
        new_items(left)
    lines = journal.path.read_bytes().splitlines(keepends=True)
    journal.path.write_bytes(b"".join(lines[:3] + lines[4:]))
    assert new_items(left) == "abde"


@pytest.mark.parametrize("cut", [1, 9])
def test_ratings_after_half_of_one_in_the_journal_are_kept(abandoned, cut):
    side(left := abandoned(), "wal").unlink()
    os.truncate(side(left, "journal"), side(left, "journal").stat().st_size - cut)
    with graphrec.connect(left) as graph:
        graph.rate("new", "z", 3)
    assert new_items(left) == "abcdz"


@pytest.mark.parametrize("since", ["rating", "load", "build"])
def test_an_older_copy_is_never_mixed_with_newer_changes(graph, path, tmp_path, since):
    older, restored = path.read_bytes(), tmp_path / "restored.db"
    {
        "rating": lambda: graph.rate("other", "x", 1),
        "load": lambda: graph.load(table("other: x=1")),
        "build": lambda: graph.build("popular"),
    }[since]()
    graph.close()
    with graph._store.reading():
        graph.rate("new", "a", 3)
        graph.history("new")
        for suffix in ("wal", "journal"):
            shutil.copy(side(path, suffix), side(restored, suffix))
    restored.write_bytes(older)
    with graphrec.connect(restored) as old:
        for attempt in (old.info, lambda: old.rate("new", "b", 3), lambda: old.build("popular")):
            with pytest.raises(StoreError, match="for another version"):
                attempt()
        side(restored, "journal").unlink()
        assert len(old.ratings()) == len(FRAME)


def test_nor_is_one_from_before_a_load_that_the_journal_has_outlived(path):
    journal = Journal(path)
    head = journal.start(first := new_version(""))
    journal.append(head, as_line([Change("set", "new", "a", 3)]))
    _, older = journal.read(first)
    journal.append(head, as_line([Change("set", "new", "b", 3)]))
    newer = new_version(older)
    for _ in range(2):
        assert [change.item for change in journal.read(newer)[0]] == ["b"]
        journal.trim(newer)
    with pytest.raises(StoreError, match="for another version"):
        journal.read(older)


def test_a_copy_from_just_before_the_journal_is_brought_up_to_date(graph, path):
    older = path.read_bytes()
    with graph._store.reading():
        graph.rate("new", "a", 3)
        graph.history("new")
        path.write_bytes(older)
        assert new_items(path) == "a"


def test_a_flipped_bit_in_the_file_stops_builds_and_exports_even_after_a_rating(graph, path):
    whole, chance = path.read_bytes(), random.Random(0)
    for _ in range(25):
        flip(path, bit := chance.randrange(8 * 4096, 8 * len(whole)))
        with pytest.raises(StoreError, match="is damaged"):
            graph.build("popular")
        flip(path, bit)
    graph.query("MATCH (i:Item {id: '90'}) SET i.title = 'A title to damage'", write=True)
    flip(path, 8 * path.read_bytes().index(b"to damage"))
    graph.rate("new", "a", 3)
    graph.close()
    for name in ("all.graphrec", "all.graphml"):
        with pytest.raises(StoreError, match="is damaged"):
            graph.export(path.with_name(name))


@pytest.fixture
def unsealed(path):
    """A graph in format 2 and, in its log alone, three ratings. Gives the file before the first."""
    before = lzma.decompress((Path(__file__).parent / "formats" / "2.db.xz").read_bytes())
    path.write_bytes(before)
    for items in ("a", "bcd"):
        with ladybug.Database(path, max_db_size=1 << 28, buffer_pool_size=1 << 27) as database:
            run = ladybug.Connection(database).execute
            run("CALL force_checkpoint_on_close=false")
            for item in items:
                settings = json.loads(run("MATCH (g:Graphrec) RETURN g.settings").get_next()[0])
                settings["revision"] += 1
                run("BEGIN TRANSACTION")
                run("MATCH (g:Graphrec) SET g.settings = $text", {"text": json.dumps(settings)})
                run(
                    "MERGE (u:User {id: 'new'}) CREATE (u)-[:RATED {rating: 3.0}]->(:Item {id: $id})",
                    {"id": item},
                )
                run("COMMIT")
            if items == "a":
                run("CHECKPOINT")
            del run
    return before


def test_a_log_that_an_earlier_release_left_is_honoured(unsealed, path):
    assert new_items(path) == "abcd"
    os.truncate(side(path, "wal"), side(path, "wal").stat().st_size - 9)
    with graphrec.connect(path) as graph:
        graph.rate("new", "z", 3)
    assert new_items(path) == "abcz" and names(path) == {"", ".locks"}


def test_such_a_log_is_refused_if_it_is_damaged_or_follows_another_file(unsealed, path):
    flip(side(path, "wal"), 8 * side(path, "wal").read_bytes().index(b"kind"))
    with pytest.raises(StoreError, match=r"wal is damaged.* 3 live changes"):
        new_items(path)
    path.write_bytes(unsealed)
    with pytest.raises(StoreError, match="belongs to another version"):
        new_items(path)


def test_side_files_take_the_graphs_mode_and_owner_and_a_build_keeps_them(graph, path):
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    path.chmod(0o640)
    shutil.rmtree(side(path, "locks"))

    def access(file):
        return file.stat().st_mode & 0o777, file.stat().st_uid, file.stat().st_gid

    with graph._store.reading():
        graph.rate("new", "a", 3)
        graph.history("new")
        assert access(side(path, "wal")) == access(side(path, "journal")) == (0o640, *owner)
    with graph._store.writing() as session:
        session.start_writing(0)
        assert access(side(path, "work")) == (0o750, *owner)
    assert access(path) == (0o640, *owner) and access(side(path, "locks"))[1:] == owner


def test_a_slow_reader_holds_up_no_rating_no_build_and_no_other_reader(graph, path):
    def others():
        graph.rate("new", "a", 3)
        graph.build("item-knn")
        graph.rate("new", "b", 3)
        graph.close()
        return names(path), new_items(path)

    with ThreadPoolExecutor(1) as pool, graph._store.reading() as slow:
        assert pool.submit(others).result(60) == ({"", ".locks"}, "ab")
        assert len(slow.ratings()) == len(FRAME)


def test_ratings_do_not_wait_for_a_load_and_come_after_it(graph, path):
    def rate_and_ask():
        graph.rate("new", "a", 3)
        graph.close()
        return new_items(path)

    with ThreadPoolExecutor(1) as pool, graph._store.writing() as session:
        assert pool.submit(rate_and_ask).result(60) == "a"
        session.query("CREATE (:User {id: 'new'})-[:RATED {rating: 1.0}]->(:Item {id: 'a'})", {})
        graph.rate("new", "b", 4)
    assert sorted(graph.history("new")["rating"]) == [3, 4]


def test_a_burst_of_ratings_and_its_follower_wait_for_no_checkpoint(graph, path):
    with ThreadPoolExecutor(1) as pool, graph._store.reading() as session:
        graph.rate("new", "a", 3)
        with locked(path, "files"):
            pool.submit(graph.rate, "new", "b", 3).result(30)
            changes, _ = pool.submit(graph._store.changes_since, session.version).result(30)
    assert [change.item for change in changes] == ["a", "b"] and new_items(path) == "ab"


def test_under_steady_traffic_the_journal_is_trimmed_and_nothing_is_lost(graph, path, monkeypatch):
    monkeypatch.setattr(background, "_BACKLOG_BYTES", 20_000)
    sizes = []

    def send(thread):
        for batch in range(25):
            user = f"{thread}-{batch}"
            graph.add_events([{"user": user, "item": n, "rating": 3} for n in range(50)])
            sizes.append(size_of(side(path, "journal")))
            if (thread, batch) == (0, 20):
                graph.build("popular")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, range(4)))
    assert len(graph.ratings()) == len(FRAME) + 5000 and max(sizes) < 200_000
    graph.close()
    assert names(path) == {"", ".locks"}


def test_a_quiet_graph_becomes_one_file_that_can_be_copied(graph, path, tmp_path):
    graph.rate("new", "a", 3)
    deadline = time.monotonic() + 30
    while names(path) != {"", ".locks"}:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert new_items(shutil.copy(path, tmp_path / "copy.db")) == "a"


def test_large_batches_leave_the_checksum_true(graph):
    for batch in range(2):
        rows = [
            {"user": f"{'long ' * 9}{n}", "item": n % 70 + batch, "rating": 2} for n in range(3000)
        ]
        graph.add_events(rows)
        with graph._store.reading(), graphrec.connect(graph.address) as other:
            other.add_events([row | {"rating": 3} for row in rows])
            assert len(other.ratings()) == len(FRAME) + 3000 * (batch + 1)
    graph.build("popular")


def test_changes_that_cannot_be_applied_now_are_kept_and_reads_go_on(graph, monkeypatch):
    def no_room(*_):
        raise OSError(28, "No space left on device")

    with graph._store.reading():
        graph.rate("new", "a", 3)
        with monkeypatch.context() as full, pytest.warns(RuntimeWarning, match="No space left"):
            full.setattr(engine_log, "check_room", no_room)
            assert len(graph.ratings()) == len(FRAME)
    assert len(graph.ratings()) == len(FRAME) + 1


def test_on_a_disk_that_fills_up_every_acknowledged_rating_is_in_the_answers(
    graph, path, monkeypatch
):
    def usage(_):
        used = sum(file.stat().st_size for file in path.parent.glob("*.db.[jw]*"))
        return SimpleNamespace(free=200_000 - used)

    monkeypatch.setattr(shutil, "disk_usage", usage)
    with pytest.raises(StoreError, match="No space left"):
        for batch in range(1, 100):
            graph.add_events(
                [{"user": "new", "item": f"{batch}-{n}", "rating": 3} for n in range(40)]
            )
            assert len(graph.history("new")) == 40 * batch
    assert len(graph.history("new")) == 40 * (batch - 1) > 0


def test_a_file_that_vanishes_is_an_error_until_it_is_back(graph, path, tmp_path):
    graph.build("popular")
    path.rename(tmp_path / "away")
    for attempt in (graph.models, lambda: graph.recommend("1"), lambda: graph.rate("1", "a", 3)):
        with pytest.raises(StoreError, match="has gone"):
            attempt()
    (tmp_path / "away").rename(path)
    assert len(graph.recommend("1", 3)) == 3


def test_a_forgotten_user_is_in_no_file(graph, path):
    with graph._store.reading():
        graph.rate("a secret name", "a", 3)
        graph.forget("a secret name")
    files = [file for file in path.parent.rglob("*") if file.is_file()]
    assert not [file for file in files if b"secret" in file.read_bytes()]


def test_a_follower_learns_what_changed_without_a_query(graph):
    store = graph._store
    with store.reading() as session:
        assert store.changes_since(session.version) == ([], session.version)
        stamp = store.stamp()
        assert len(graph.history("1")) and store.stamp() == stamp
        graph.rate("new", "a", 3)
        assert store.stamp() != stamp
        (change,), version = store.changes_since(session.version)
        assert change[:4] == ("set", "new", "a", 3)
    graph.close()
    assert store.changes_since(version) == ([], version)
    assert store.changes_since(session.version) is None
    graph.build("popular")
    assert store.changes_since(version) is None


@pytest.mark.parametrize(
    "statement",
    [
        "CHECKPOINT",
        "/* RETURN 1 */ checkpoint",
        "// RETURN 1\rCHECKPOINT",
        "RETURN ';'; CHECKPOINT",
        "RETURN '\\'' AS `'`; CHECKPOINT; RETURN ''",
        "/* **/ RETURN '*/ CHECKPOINT; //'; CHECKPOINT",
        "PROFILE CHECKPOINT",
        "COPY (MATCH (u:User) RETURN u.id) TO 'mine.csv'",
        "EXPORT DATABASE 'exported'",
        "IMPORT DATABASE 'exported'",
        "LOAD FROM 'mine.csv' RETURN *",
        "UNWIND [1] AS n LOAD/**/FROM 'mine.csv' RETURN *",
        "WITH 1 AS n load with headers (a STRING) FROM 'mine.csv' RETURN *",
        "CALL read_csv_serial('mine.csv') RETURN *",
        "WITH 1 AS n CALL `read_csv_serial`('mine.csv') RETURN *",
        "CALL threads=1",
        "ATTACH 'other.db' AS other (dbtype lbug)",
        "LOAD EXTENSION 'mine.csv'",
        "UNINSTALL json",
        "BEGIN TRANSACTION",
    ],
)
def test_a_query_without_write_may_only_read_the_graph(graph, tmp_path, monkeypatch, statement):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text("mine\n")
    with pytest.raises(StoreError, match="may only read the graph"):
        graph.query(statement)
    assert (tmp_path / "mine.csv").read_text() == "mine\n"


def test_reading_queries_may_hold_any_text_and_names(graph):
    text = "; CHECKPOINT // LOAD FROM /* CALL x()"
    found = graph.query(
        f"// COPY\nRETURN 1; /* ; */ WITH '{text}' AS `a;b` RETURN `a;b` AS recall;"
    )
    assert found["recall"].item() == text
    assert "RATED" in graph.query("call show_tables() RETURN name")["name"].tolist()
    assert len(graph.query("PROFILE MATCH (u:User) RETURN count(u) AS load")) == 1
