"""Files as people save them."""

import pandas as pd
import pytest

import graphrec
from graphrec import DataError, UsageError
from graphrec.io.catalogue import read_catalogue
from tests.reading import reader, rows

ROWS = [["u1", "007", 5.0], ["u1", "7", 2.5], ["u2", "07", 0.0]]


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


@pytest.mark.parametrize("separator", [",", "\t", ";", "::", " ", "|", ", ", "   "])
@pytest.mark.parametrize(
    "header",
    [None, ["user", "item", "rating"], ["USER_ID", "MovieId", "Stars"], ["who", "what", "mark"]],
)
@pytest.mark.parametrize(
    ("start", "newline", "end"),
    [("", "\n", ""), ("\ufeff", "\r\n", "\r\n\r\n"), ("\n", "\r", "\r")],
)
def test_every_dialect_gives_the_same_rows(read, separator, header, start, newline, end):
    lines = [separator.join(map(str, row)) for row in ([header] if header else []) + ROWS]
    assert rows(read(start + newline.join(lines) + end)) == ROWS


@pytest.mark.parametrize(
    "content",
    [
        "Our ratings, 2024\n\nuser,item,rating\nu1,007,5\nu1,7,2.5\nu2,07,0\n",
        "Our ratings,,\n,,\nuser,item,rating\nu1,007,5\n,,\nu1,7,2.5\n  \nu2,07,0\n",
        "# exported\nu1,007,5\nu1,7,2.5\nu2,07,0\n",
        "sep=;\nuser;item;rating\nu1;007;5,0\nu1;7;2,5\nu2;07;0,0\n",
        '"user","item","rating"\n"u1","007","5"\n"u1","7","2,5"\n"u2","07","0"\n',
        "rating,note,item,user\n5,x,007,u1\n2.5,y,7,u1\n0,z,07,u2\n",
        ",user,item,rating\n0,u1,007,5\n1,u1,7,2.5\n2,u2,07,0\n",
        "user,item,rating,,\nu1,007,5,,\nu1,7,2.5,,\nu2,07,0,,\nu3,7,N/A,,\n",
    ],
)
def test_titles_blanks_quotes_and_column_order(read, content):
    assert rows(read(content)) == ROWS


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("茶", "utf-8"),
        ("café", "utf-8"),
        ("café", "latin-1"),
        ("o'clock €", "cp1252"),
        ("茶", "utf-16"),
    ],
)
def test_encodings(read, text, encoding):
    assert read(f"user,item\nu1,{text}\n".encode(encoding)).items.tolist() == [text]


@pytest.mark.parametrize(
    "spelling", ["1000.5", "1,000.5", "1.000,5", "1\xa0000,5", "1'000.5", "+1.0005e3"]
)
def test_numbers(read, spelling):
    assert rows(read(f"user;item;rating\nu1;a;{spelling}\n")) == [["u1", "a", 1000.5]]


def test_a_stated_encoding_wins(read):
    assert read("user,item\nu1,é".encode("utf-8-sig"), encoding="utf-8-sig").items.tolist() == ["é"]
    assert read("user,item\nu1,чай\n".encode("cp1251"), encoding="cp1251").items.tolist() == ["чай"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("user,item,rating\n", {}, "header but no rows"),
        ("a\nb\n", {}, "two columns"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r\xff", {}, "not text"),
        ("user,item,rating\nu1,a,5\n\nu1,b,good\n", {}, "line 4: the rating 'good'"),
        (
            "Title\nuser,item,rating\nu1,a,5\nu1,b\nu2,a,1\n",
            {},
            "line 4: 2 columns where line 2 has 3",
        ),
        ("u1,a,5\nu1,b,4,3,2\nu2,a,1\n", {}, "line 2: 5 columns"),
        ("u1,a,5\n,b,4\n", {}, "line 2: the user is missing"),
        ('u1,a,5\nu1,"b,4\nu2,a,1\n', {}, "line 2.*quotes"),
        ("u1,a,5\nu1,b,inf\n", {}, "line 2"),
        ("u1;a;5\nu1;b;1,234\n", {}, "line 2: the rating '1,234'"),
        ("u1,a,5\nu1,b,9\n", {"scale": (1, 5)}, "line 2: the rating '9' is outside"),
        ("u1,a,2\nu1,b,3\n", {"min_rating": 4}, "nothing is liked"),
        ("user,item,mark\nu1,a,3\n", {}, "whether 'mark' is a rating.*--columns"),
        ("1,2,3,4,5\n2,3,4,5,1\n", {}, "5 columns.*--columns"),
        ("u1,a,5,01/02/2024\nu1,b,4,03/04/2024\n", {}, "line 1.*day or the month.*--date-format"),
        (f"u1,{'x' * 1001},5\n", {}, "over 1,000 characters"),
    ],
)
def test_bad_files_name_the_cause(read, content, options, message):
    with pytest.raises(DataError, match=message):
        read(content, **options)


def test_missing_file_and_empty_frame():
    with pytest.raises(DataError, match="Cannot read nowhere"):
        graphrec.read_ratings("nowhere")
    with pytest.raises(DataError, match="no rows"):
        graphrec.read_ratings(pd.DataFrame(columns=["user", "item", "rating"]))


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("a,9,u1,4\n", "item,-,user,rating"),
        ("a,9,u1,4\n", "item,category,user,rating"),
        ("x,what,who,mark\n9,a,u1,4\n", "who,what,mark"),
        ("user,item,category,rating\nu1,a,9,4\n", "user,item,rating"),
        ("item,user,rating\na,u1,4\n", ["item", "user", "rating"]),
    ],
)
def test_stated_columns(read, content, columns):
    assert rows(read(content, columns=columns)) == [["u1", "a", 4.0]]


@pytest.mark.parametrize(
    "columns", ["user,rating", "user,item,ratng", "user,item,rating,timestamp"]
)
def test_mistyped_columns(read, columns):
    with pytest.raises(UsageError, match="--columns"):
        read("u1,a,4\n", columns=columns)


@pytest.mark.parametrize(
    ("late", "early", "options"),
    [
        ("1700000002", "1700000001", {}),
        ("2024-02-01", "2024-01-02 10:00", {}),
        ("2024-02-01T09:00:00Z", "2024-02-01T10:00:00+02:00", {}),
        ("01.02.2024", "13.01.2024", {}),
        ("2/1/2024", "1/13/2024", {}),
        ("01/02/2024", "02/01/2024", {"date_format": "%d/%m/%Y"}),
    ],
)
def test_the_latest_rating_wins(read, late, early, options):
    ratings = read(f"u1,a,5,{late}\nu1,a,2,{early}\nu1,b,1,{early}\n", **options)
    assert ratings.to_frame()["rating"].tolist() == [5, 1]
    assert "1 repeats merged (latest)" in ratings.notes


def test_a_third_column_of_times_is_no_rating(read):
    assert read("u1,a,1700000000\nu1,b,1700000500\n").kind == "interactions"


def test_numbers_in_frames_are_ids_and_the_frame_is_left_alone():
    frame = pd.DataFrame({"user": [7, "7", 7.0], "item": [1.0, 2.0, 3.0], "rating": [1, 2, 3]})
    before = frame.copy()
    assert rows(graphrec.read_ratings(frame)) == [["7", "1", 1], ["7", "2", 2], ["7", "3", 3]]
    pd.testing.assert_frame_equal(frame, before)


def test_catalogue_columns(tmp_path):
    path = tmp_path / "items"
    path.write_text('1\t"Weird Al" Yankovic\tpop\n2\tBo\t\n')
    catalogue = read_catalogue(path, "Item", "id,title,Main Genre").fillna("none")
    assert catalogue.to_dict("index") == {
        "1": {"title": '"Weird Al" Yankovic', "main_genre": "pop"},
        "2": {"title": "Bo", "main_genre": "none"},
    }
    path.write_text("Product Name,SKU,count\nTea,007,3\n")
    assert read_catalogue(path, "Item").to_dict("index") == {
        "007": {"title": "Tea", "count_3": "3"}
    }


@pytest.mark.parametrize(
    ("name", "description"),
    [
        (
            "bookcrossing/book_ratings.dat",
            "62,656 ratings by 1,295 users of 14,684 items, from 1 to 10",
        ),
        ("ciao/ratings.csv", "282,650 ratings by 7,375 users of 105,114 items, from 0 to 5"),
        ("filmtrust/ratings.txt", "35,494 ratings by 1,508 users of 2,071 items, from 0.5 to 4"),
        ("gowalla/train.csv", "810,128 interactions by 29,858 users of 40,981 items"),
        ("lastfm/user_artists.dat", "92,834 counts by 1,892 users of 17,632 items"),
        ("ml-100k/u.data", "100,000 ratings by 943 users of 1,682 items, from 1 to 5"),
        ("ml-1m/ratings.csv", "1,000,209 ratings by 6,040 users of 3,706 items, from 1 to 5"),
        (
            "ml-latest-small/ratings.csv",
            "100,836 ratings by 610 users of 9,724 items, from 0.5 to 5",
        ),
        (
            "movietweetings/ratings.dat",
            "100,000 ratings by 16,554 users of 10,506 items, from 0 to 10",
        ),
    ],
)
def test_public_ratings_read_as_they_are(data, name, description):
    assert graphrec.read_ratings(data / name).describe() == description


@pytest.mark.parametrize(
    "name", ["ml-100k/u.genre", "ml-100k/u.user", "ml-100k/u.item", "ml-latest-small/movies.csv"]
)
def test_public_files_that_hold_no_ratings_are_refused(data, name):
    with pytest.raises(DataError, match="--columns"):
        graphrec.read_ratings(data / name)


@pytest.mark.parametrize(
    ("name", "size", "item", "title"),
    [
        ("ml-100k/u.item", 1682, "543", "Misérables, Les (1995)"),
        ("ml-1m/movies.dat", 3883, "73", "Misérables, Les (1995)"),
        ("ml-latest-small/movies.csv", 9742, "73", "Misérables, Les (1995)"),
        ("movietweetings/movies.dat", 10506, "0004936", "The Bank (1915)"),
        ("lastfm/artists.dat", 17632, "1", "MALICE MIZER"),
    ],
)
def test_public_item_files(data, name, size, item, title):
    catalogue = read_catalogue(data / name, "Item")
    assert (len(catalogue), catalogue.loc[item, "title"]) == (size, title)
