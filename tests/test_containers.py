"""Compressed files, other formats and Python objects; and moving a whole graph."""

import gzip
import json
import subprocess
import sys
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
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


def test_excel_with_a_hidden_sheet_and_dates_as_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["old", "draft", 1])
    shown = book.create_sheet("Ratings")
    shown.append(["user", "item", "rating", "time"])
    shown.append(["u", "a", 5, 46083])
    book.worksheets[0].sheet_state = "hidden"
    book.save(tmp_path / "r.xlsx")
    assert rows(tmp_path / "r.xlsx") == [["u", "a", 5, pd.Timestamp("2026-03-02").timestamp()]]


def write_parts(folder, parts):
    for name, columns in parts.items():
        (folder / name).parent.mkdir(exist_ok=True)
        pyarrow.parquet.write_table(pa.table(columns), folder / name)
    return folder


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ({"sku=007/0": {"user": ["u"]}}, [["u", "007", 1]]),
        ({"day=__HIVE_DEFAULT_PARTITION__/0": {"user": ["u"], "item": [1]}}, [["u", "1", 1]]),
        (
            {"0": {"user": ["u"], "item": [1]}, "1": {"user": ["u"], "item": [2], "rating": [4]}},
            [["u", "2", 4]],
        ),
        ({"0": {"user": [b"a"], "item": [Decimal("1.0000000000")]}}, [["a", "1", 1]]),
        ({"0": {"user": [BIG, None], "item": [1, 2]}}, [[str(BIG), "1", 1]]),
        (
            {"0": {"user": [1], "item": [1], "at": [pd.Timestamp("2024-02-01").date()]}},
            [["1", "1", 1, 1706745600]],
        ),
        (
            {"0": {"user": [1], "item": [1], "at": [pd.Timestamp("2024-02-01T02:00+02:00")]}},
            [["1", "1", 1, 1706745600]],
        ),
    ],
)
def test_parquet_folders(tmp_path, parts, expected):
    assert rows(write_parts(tmp_path, parts)) == expected


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"sku=__HIVE_DEFAULT_PARTITION__/0": {"user": ["u"]}}, "the item is missing"),
        ({"0": {"user": ["u"], "item": [1]}, "_delta_log/0": {"a": [1]}}, "deleted rows"),
        ({"0": {"user": [b"\xff\x01"], "item": [1]}}, "'user' is not valid text"),
    ],
)
def test_parquet_folders_that_cannot_be_read(tmp_path, parts, message):
    with pytest.raises(DataError, match=message):
        rows(write_parts(tmp_path, parts))


CAPPED = """
import re, resource, sys
from graphrec import DataError, read_ratings
used = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
resource.setrlimit(resource.RLIMIT_AS, (used + (400 << 20),) * 2)
for name in sys.argv[1:]:
    try:
        read_ratings(name)
    except DataError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="The cap is set from /proc")
def test_small_files_that_would_fill_memory_are_refused_under_a_cap(tmp_path):
    line, lines = (gzip.compress(text * 10**6) for text in (b"aaaa", b"a,b\n"))
    keys = "\n".join(json.dumps({"user": 1, "item": n, f"k{n}": 1}) for n in range(20_000))
    files = {
        "over 1,000,000 characters": line * 1000,
        "200 times its size": lines * 1000,
        "over 500 keys": keys.encode(),
        "over 500 columns": b"1," * 400_000,
    }
    for number, content in enumerate(files.values()):
        (tmp_path / str(number)).write_bytes(content)
    command = [sys.executable, "-c", CAPPED, *map(str, sorted(tmp_path.glob("?")))]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for message, said in zip(files, done.stdout.splitlines(), strict=True):
        assert message in said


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
        (b'{"user": 1, "item": ' + b"[" * 99_999 + b"]" * 99_999 + b"}", "line 1.*too deeply"),
        (b'{"user": 1, "item": 2}\n{"user": 1, "item": "\\ud83d"}', "row 2: 'item' is not valid"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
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
