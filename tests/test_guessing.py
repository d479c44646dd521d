"""Layouts that could be misread. Each is read rightly, or refused with an option that works."""

import pandas as pd
import pytest
from scipy import sparse

from graphrec import DataError, UsageError
from tests.reading import reader, rows, suggested

WIDE = [["Ann", "Barn", 3], ["Ann", "Kite", 5], ["Bob", "Dawn", 2], ["Bob", "Kite", 4]]
LONG = pd.DataFrame(WIDE, columns=["user", "item", "rating"])
PIVOTED = LONG.pivot(index="user", columns="item", values="rating")


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        "item_id:token\tuser_id:token\trating:float / a\tu\t5 / b\tu\t4",
        "title,rating,parent_asin,user_id / Good,5,a,u / Fair,4,b,u",
        "Name,Film,Stars / u,a,5 / u,b,4",
        "date,who,what,mark / ,u,a,5 / ,u,b,4",
        "user,item,rating / u,a,5 / user,item,rating / u,b,4",
        '"u", "a", "5" / "u", "b", "4"',
        "# item user rating / a u 5 / b u 4",
        "# made by, me, today / u,a,5 / u,b,4",
        "u,c,N/A / u,a,5 / u,b,4",
    ],
)
def test_roles_follow_the_evidence(read, content):
    assert [row[:3] for row in rows(read(content))] == [["u", "a", 5], ["u", "b", 4]]


@pytest.mark.parametrize(
    ("content", "size"),
    [
        ("a,x / b,y / c,z / d,x / visitor,book / e,y", 6),
        ("a,x,1 / b,y, / c,z,3 / customer,product,4", 3),
        ("#1001,mug / #1001,jug / #1002,mug", 3),
        ("ann,book / bob,pen", 2),
        ("city-fan,City Lights / bob,Heat", 2),
        ("session_id,page / s1,home / s2,home", 2),
        ("account_id,screen / s1,home / s2,home", 2),
    ],
)
def test_rows_are_data_and_headers_are_not(read, content, size):
    assert len(read(content)) == size


def test_a_first_row_that_may_be_a_header_is_asked_about(read):
    content = "src,dst / u1,i1 / u1,i2 / u2,i1"
    header, data = suggested(read, content, "whether its first row is a header")
    assert (len(read(content, **header)), len(read(content, **data))) == (3, 4)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1: / 501,3,2005-09-06 / 502,5,2005-05-13", "line 1: '1:'"),
        ("u1,a / u1,b,4 / u2,b,5", "line 2: 3 columns where line 1 has 2"),
        ("Date,Name,Year,Rating / 2024-01-01,Heat,1995,4 / 2024-01-02,Up,2009,5", "no user column"),
        ("Const,Your Rating,Title / tt1,8,Heat / tt2,7,Up", "no user column"),
        ("Exported,today /  / item,user / a,u", "line 3: this looks like a header"),
        ("user,price / u,4 / v,5", "no item column"),
        ("user,item,liked / u,a,yes / u,b,no", "whether 'liked' is a rating"),
        ('u1,"heroes,3 / u2,kite,4 / u3,mix 12",5', "line 1.*quote"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


def test_long_tailed_values_are_no_scale(read):
    content = "a\tx\t900 / a\ty\t1 / b\tx\t2 / c\tz\t1"
    kinds = [read(content, **option).kind for option in suggested(read, content, "no usual rating")]
    assert kinds == ["counts", "ratings", "interactions"]


@pytest.mark.parametrize("name", ["mark", "Note (1-5)", '"a, b"'])
def test_an_unknown_number_is_asked_about(read, name):
    content = f"item,user,{name},date / a,u,5,2024-01-01 / b,u,4,2024-01-01"
    found = [read(content, **option) for option in suggested(read, content, "is a rating")]
    assert [ratings.kind for ratings in found] == ["ratings", "counts", "interactions"]
    assert all(ratings.users.tolist() == ["u"] and ratings.times.all() for ratings in found)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("u,a,771,4,1700000000 / u,b,772,5,1700000000", ["u", "a", 4, 1700000000]),
        ("u,a,771,buy,1700000000 / u,b,772,pv,1700000000", ["u", "a", 1, 1700000000]),
        ("u,4.5,10 / u,3,7", ["u", "10", 4.5]),
        ("u,2023-11-14T22:13:20Z,30.2,-97.8,214536502", ["u", "214536502", 1, 1700000000]),
        ("film,who,mark / a,u,4 / b,u,5", ["u", "a", 4]),
        ("user,brand,stars / u,a,4 / u,b,5", ["u", "a", 4]),
        ("film,who,stars / a,u,4 / b,u,5", ["u", "a", 4]),
    ],
)
def test_the_suggested_columns_suit_the_file(read, content, expected):
    assert rows(read(content, **suggested(read, content, "--columns")[0]))[0] == expected


def test_roles_in_turn_may_not_swap_a_header_by_accident(read):
    with pytest.raises(UsageError, match="contradicts the header"):
        read("item,user,plays / a,u,3", columns="user,item,count")


@pytest.mark.parametrize(
    "content",
    [
        "user,Kite,Barn,Dawn / Ann,5,3, / Bob,4,,2",
        ",Kite,Barn,Dawn / Ann,5,3,0 / Bob,4,0,2",
        PIVOTED,
        PIVOTED.reset_index(),
        PIVOTED.rename_axis(index=None, columns=None),
        LONG.pivot(index="user", columns="item"),
    ],
)
def test_wide_tables(read, content):
    assert rows(read(content, **suggested(read, content, "--layout wide")[0])) == WIDE


def test_a_bare_matrix_is_numbered_by_its_index(read):
    matrix = pd.DataFrame([[5, 3, None], [4, None, 2]])
    option = suggested(read, matrix, "--layout wide")[0]
    assert rows(read(matrix, **option)) == [[*"00", 5], [*"01", 3], [*"10", 4], [*"12", 2]]


@pytest.mark.parametrize(
    "content",
    [
        "0 10 11 12 13 / 1 10 14",
        "0,10,11,12,13 / 1,10,14,,",
        "user,items / 0,10|11|12|13 / 1,10|14",
        "0\t10 11 12 13 / 1\t10 14",
        'user,items / 0,"[10, 11, 12, 13]" / 1,"[10, 14]"',
        pd.DataFrame({"user": [0, 1], "items": [[10, 11, 12, 13], [10, 14]]}),
    ],
)
def test_lists_of_items(read, content):
    assert {"layout": "lists"} in suggested(read, content, "--layout lists")
    pairs = [f"{user}:{item}" for user, item, _ in rows(read(content, layout="lists"))]
    assert pairs == ["0:10", "0:11", "0:12", "0:13", "1:10", "1:14"]


def test_a_matrixs_stored_zeros_are_no_interactions(read):
    matrix = sparse.csr_array(([1.0, 0.0, 1.0], ([0, 0, 1], [0, 1, 1])))
    assert rows(read(matrix)) == rows(read(matrix, implicit=True)) == [[*"00", 1], [*"11", 1]]


@pytest.mark.parametrize("mark", ["-1", "0", "99"])
def test_a_mark_for_unrated(read, mark):
    content = f"user_id,anime_id,rating / 1,20,{mark} / 2,20,{mark} / 3,20,9 / 4,24,9 / 4,20,8"
    assert f"--unrated {mark}" in read(content).notes[-1]
    ratings = read(content, unrated=mark)
    assert (len(ratings), ratings.item_means.tolist(), ratings.scale.low) == (5, [8.5, 9], 8)


@pytest.mark.parametrize("values", [[-1, 1], [0, 1], [0, 1, 2, 3], [-2, -1, 1, 2], [1, 4, 5]])
def test_ordinary_scales_get_no_note(read, values):
    frame = pd.DataFrame({"user": "u", "item": range(len(values)), "rating": values})
    assert "--unrated" not in "".join(read(frame).notes)


def test_quotes_as_other_programs_write_them(read):
    escaped = read('"u";"0028";"The \\"Red\\" Barn"', columns="user,item,title")
    assert escaped.titles["title"].to_dict() == {"0028": 'The "Red" Barn'}
    assert len(read('u1\t"heroes\t3 / u2\tkite\t4 / u3\tmix 12"\t5')) == 3


@pytest.mark.parametrize("stray", [b"\xff", b"\xe9", b"\x81"])
def test_one_stray_byte_spoils_no_other_name(read, stray):
    with pytest.raises(DataError, match="line 3: a byte is not text in utf-8"):
        read("user,item\nJosé,a\nAnn,b".encode() + stray + b"\n")


def test_a_named_index_is_a_column(read, tmp_path):
    summed = LONG.groupby(["user", "item"]).sum()
    items = pd.DataFrame({"title": ["One", "Two"]}, pd.RangeIndex(1, 3, name="id"))
    summed.to_parquet(tmp_path / "summed")
    items.to_parquet(tmp_path / "titles")
    for source in (summed, summed["rating"], tmp_path / "summed"):
        assert rows(read(source)) == WIDE
    for source in (items, tmp_path / "titles"):
        assert read("u,1", items=source).catalogues["Item"].title.to_dict() == {
            "1": "One",
            "2": "Two",
        }


@pytest.mark.parametrize(
    ("items", "key"),
    [
        ('{"main_category": "Beauty", "title": "Soap", "parent_asin": "B01"}', "'parent_asin'"),
        ("id,code,title / 1,B01,Soap / 2,B02,Comb", "'code'"),
        ("Soap,B01 / Comb,B02", "column 2"),
    ],
)
def test_a_catalogues_key_holds_the_rated_ids(read, items, key):
    ratings = read("user_id,parent_asin / u,B01", items=items)
    assert ratings.catalogues["Item"].loc["B01", "title"] == "Soap"
    assert f"items keyed by {key}" in ratings.notes


def test_chance_matches_do_not_move_the_key(read):
    ratings = read("u,1 / u,2", items="sku,stock / 8,1 / 9,2")
    assert ratings.catalogues["Item"].index.tolist() == ["8", "9"]
    with pytest.raises(DataError, match=r"No column .* known item"):
        read("u,1 / u,2", items="kind,title / Beauty,Soap")


def test_many_rows_of_an_item_keep_all_their_values(read):
    tags = "userId,movieId,tag,year / 7,1,funny,1990 / 8,1,dark,1990 / 9,1,funny, / 7,2,slow,1991"
    assert read("u,1", items=tags).catalogues["Item"].to_dict("index") == {
        "1": {"tag": "funny|dark", "year": "1990"},
        "2": {"tag": "slow", "year": "1991"},
    }
