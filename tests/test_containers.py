"""Compressed files, other formats and Python objects; and moving a whole graph."""

import gzip
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

import graphrec
from graphrec import DataError, sample
from tests.conftest import only_embedded
from tests.test_formats import answers

BIG = 2**53 + 1
FRAME = pd.DataFrame({"userId": ["007", "007", "u2"], "item": [1, BIG, 1], "rating": [4.5, 0, 2]})
ROWS = [["007", "1", 4.5], ["007", str(BIG), 0], ["u2", "1", 2]]


def rows(source):
    return graphrec.read_ratings(source).to_frame().to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("r.csv.gz", lambda path: FRAME.to_csv(path, index=False)),
        ("r.zip", lambda path: FRAME.to_csv(path, index=False)),
        ("r.parquet", FRAME.to_parquet),
        ("r.jsonl", lambda path: FRAME.to_json(path, orient="records", lines=True)),
        ("r.jsonl.gz", lambda path: FRAME.to_json(path, orient="records", lines=True)),
        ("r.json", lambda path: FRAME.to_json(path, orient="records", indent=2)),
    ],
)
def test_formats_are_told_by_their_content(tmp_path, name, write):
    write(tmp_path / name)
    assert rows((tmp_path / name).rename(tmp_path / "nameless")) == ROWS


def test_excel_with_a_title_and_dates(tmp_path):
    book = openpyxl.Workbook()
    early, late = (pd.Timestamp(f"2024-0{month}-01").to_pydatetime() for month in (1, 2))
    for row in [
        ["Our ratings"],
        [],
        ["User", "Item", "Stars", "Date"],
        ["007", 1, 5, late],
        ["007", 1, 2, early],
    ]:
        book.active.append(row)
    book.save(tmp_path / "r.xlsx")
    assert rows(tmp_path / "r.xlsx") == [["007", "1", 5, 1706745600]]
    book.active.append(["u2", 1, "good", late])
    book.save(tmp_path / "r.xlsx")
    with pytest.raises(DataError, match="line 6: the rating 'good'"):
        rows(tmp_path / "r.xlsx")


def test_one_of_several_files_in_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("set/ratings.csv", FRAME.to_csv(index=False))
        archive.writestr("set/README", "Hello")
    assert rows(tmp_path / "set.zip" / "ratings.csv") == ROWS
    with pytest.raises(DataError, match=r"set\.zip/NAME.*set/ratings\.csv"):
        rows(tmp_path / "set.zip")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"a,b,1\n" * 99)[:-9], "Cannot unpack"),
        (b"PK\x03\x04 and no more", "Cannot unpack"),
        (b"PAR1 broken PAR1", "as Parquet"),
        (b'{"user": 1, "item": 2}\n\n{"user": 1,\n', "line 3"),
        (b'{"user": 1, "item": 2}\n\n{"user": 1}\n', "row 3: the item is missing"),
        (b"a,b,1\n" + b"a," * 600_000, "line 2: over 1,000,000 characters"),
    ],
)
def test_damaged_files(tmp_path, content, message):
    (tmp_path / "damaged").write_bytes(content)
    with pytest.raises(DataError, match=message):
        rows(tmp_path / "damaged")


def test_arrow_and_sparse_objects():
    assert rows(pa.Table.from_pandas(FRAME)) == ROWS
    assert rows(sparse.csr_array(([4.0, 0.0], ([0, 2], [1, 1])))) == [["0", "1", 4]]
    with pytest.raises(DataError, match="Cannot read a list"):
        rows([1, 2])


def test_lists_in_a_catalogue_become_categories():
    items = pd.DataFrame({"id": [1], "genres": [["Space", "War"]]})
    assert graphrec.read_ratings(FRAME, items=items).catalogues["Item"]["genres"].tolist() == [
        "Space|War"
    ]


@only_embedded
def test_standard_input(graph, cli):
    cli("load", "-", input=gzip.compress(FRAME.to_csv(index=False).encode()))
    assert graph.ratings().to_frame().to_numpy().tolist() == ROWS


def test_export_and_load_move_everything_either_way(graph, cli, tmp_path):
    with (
        graphrec.connect(tmp_path / "first.db") as first,
        graphrec.connect(tmp_path / "last.db") as last,
    ):
        sample.install(first, for_library=True)
        first.load(
            pd.DataFrame(
                {"user": ["Ann"], "item": ["iron-creek"], "rating": [2], "timestamp": [BIG]}
            )
        )
        first.build("content", "item-ridge", "popular")
        first.export(tmp_path / "there.graphrec")
        for _ in range(2):
            cli("load", "there.graphrec")
        cli("export", "back.graphrec")
        last.load(tmp_path / "back.graphrec")
        for moved in (graph, last):
            pd.testing.assert_frame_equal(answers(moved), answers(first))
            pd.testing.assert_frame_equal(moved.info(), first.info())
            pd.testing.assert_frame_equal(moved.ratings().to_frame(), first.ratings().to_frame())
            assert dict(moved.to_networkx().nodes(data=True)) == dict(
                first.to_networkx().nodes(data=True)
            )
    (tmp_path / "cut.graphrec").write_bytes((tmp_path / "back.graphrec").read_bytes()[:5000])
    assert "Export it again" in cli("load", "cut.graphrec", code=1).stderr
