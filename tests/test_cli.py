"""The command line."""

import csv
import io
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import pytest

from graphrec import sample
from graphrec.cli import main
from tests.conftest import only_embedded
from tests.tables import table


def records(result):
    return json.loads(result.stdout)


def process(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, check=True, **options)


def test_demo(graph, cli):
    for _ in range(2):
        assert "Cy rated it 2 -> Bob (6 - r) = 4 -> you (r - 1) = 3" in cli("demo").stdout
    graph.load(table("me: mine=3"))
    assert "other ratings" in cli("demo", code=1).stderr


def test_demo_stays_out_of_the_default_database(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("NEO4J_URI", "meant for another program://")
    cli("demo")
    assert not (tmp_path / "graphrec.db").exists()


def test_from_a_real_file_to_ten_titled_films(cli, data):
    folder = data / "ml-latest-small"
    assert (
        "100,836 ratings"
        in cli("load", folder / "ratings.csv", "--items", folder / "movies.csv").stderr
    )
    cli("build", "predictability")
    listed = pd.DataFrame(records(cli("recommend", 414, "--explain", "--format", "json")))
    rated = pd.read_csv(folder / "ratings.csv", dtype=str).query("userId == '414'")["movieId"]
    assert listed["rank"].tolist() == list(range(1, 11))
    assert listed["title"].str.contains(r"\(\d{4}\)").all() and not listed["item"].isin(rated).any()
    assert listed["because"].str.contains("for you").all()


def test_commands_mirror_the_api(graph, cli, tmp_path):
    sample.install(graph)
    (tmp_path / "pairs.csv").write_text(
        "user,item\nCy,void-patrol\nAnn,iron-creek\nCy,void-patrol\n"
    )
    pairs = [("Cy", "void-patrol"), ("Ann", "iron-creek"), ("Cy", "void-patrol")]
    for arguments, expected in [
        ("recommend Ann ghost -n 3 --explain", graph.recommend(["Ann", "ghost"], 3, explain=True)),
        (
            "recommend --basket cold-orbit,void-patrol",
            graph.recommend(basket=["cold-orbit", "void-patrol"]),
        ),
        (
            "recommend Ann --allow iron-creek,small-change --deny iron-creek",
            graph.recommend("Ann", allow="small-change"),
        ),
        ("recommend --all --model user-knn", graph.recommend(model="user-knn")),
        ("predict Ann iron-creek", graph.predict("Ann", "iron-creek")),
        ("predict --pairs pairs.csv", graph.predict(pairs=pairs)),
        (
            "explain Ann iron-creek --of prediction",
            graph.explain("Ann", "iron-creek", of="prediction"),
        ),
        ("path Ann Dee", graph.path("Ann", "Dee")),
        ("path Ann Eli --model user-knn", graph.path("Ann", "Eli", model="user-knn")),
        ("similar --item cold-orbit", graph.similar(item="cold-orbit")),
        ("similar --user Ann -n 2", graph.similar(user="Ann", n=2)),
        ("info", graph.info()),
    ]:
        words = arguments.split()
        assert len(expected) and cli(*words).stdout
        from_json = pd.DataFrame(records(cli(*words, "--format", "json"))).astype(expected.dtypes)
        pd.testing.assert_frame_equal(from_json, expected)
        cli(*words, "--output", "rows.csv")
        from_csv = pd.read_csv(tmp_path / "rows.csv", dtype=expected.dtypes.to_dict())
        pd.testing.assert_frame_equal(from_csv, expected.replace("", None).astype(expected.dtypes))


@only_embedded
@pytest.mark.parametrize(
    ("arguments", "code", "advice"),
    [
        ("load absent.csv", 1, "Check the path"),
        ("build predictabilty", 2, "Did you mean predictability"),
        ("build item-knn:shrink=-1", 2, "from 0 up"),
        ("recommend Ann --model nope", 1, "Choose from"),
        ("recommend Ann -n 0", 2, "from 1 up"),
        ("similar --item zz", 1, "no item 'zz'"),
        ("recommend Ann --output absent/rows.csv", 2, "Cannot write"),
        ("predict Ann", 2, "a user and an item"),
        ("similar", 2, "one item or one user"),
        ("query oops", 1, "OOPS"),
        ("cypher wy", 2, "Did you mean why"),
        ("cypher why -p n=many", 2, "like 25"),
        ("--db absent/graph.db build", 1, "no folder"),
    ],
)
def test_mistakes_get_one_line(graph, cli, arguments, code, advice):
    sample.install(graph)
    result = cli(*arguments.split(), code=code)
    (line,) = result.stderr.splitlines()
    assert advice in line and result.stdout == ""
    assert len(graph.models()) == len(sample.METHODS)


def options_of(command, words=()):
    for option in command.params:
        if isinstance(option, click.Option) and not option.is_flag and not option.multiple:
            yield [*words, option.opts[0], "1", option.opts[-1], "2"]
    for name, inner in getattr(command, "commands", {}).items():
        yield from options_of(inner, [*words, name])


def test_no_repeated_option_is_ignored(cli, tmp_path):
    repeats = [*options_of(main), ["query", "RETURN $a", "-p", "a=1", "--param=a=2"]]
    repeats.append(["slot", "set", "cart", "--spread", "--no-spread"])
    assert len(repeats) > 50
    for arguments in repeats:
        assert "Give it once" in cli(*arguments, code=2).stderr
    assert list(tmp_path.iterdir()) == []


@only_embedded
def test_a_query_that_changes_ratings_makes_models_stale(graph, cli):
    graph.load(sample.RATINGS)
    graph.build("popular")
    cli("query", "--write", "MATCH (:User {id: 'Ann'})-[r:RATED]->() DELETE r")
    assert graph.models()["stale"].all()


def test_trace_prints_the_statements_beside_the_answer(graph, cli):
    graph.load(sample.RATINGS)
    graph.build("item-knn")
    traced, plain = cli("--trace", "recommend", "Ann"), cli("recommend", "Ann")
    assert "SIMILAR_ITEM" in traced.stderr and "// $user = 'Ann'" in traced.stderr
    assert (plain.stdout, plain.stderr) == (traced.stdout, "")


@only_embedded
def test_drop_and_forget_ask_first(graph, cli):
    sample.install(graph)
    cli("forget", "--user", "Dee", input="n\n", code=1)
    assert "Dee" in graph.ratings().users
    cli("forget", "--user", "Dee", "--yes")
    assert "Dee" not in graph.ratings().users
    cli("drop", "user-knn", input="n\n", code=1)
    cli("drop", "--all", code=1)
    assert "user-knn" in graph.models()["model"].tolist()
    cli("drop", "user-knn", input="y\n")
    assert "user-knn" not in graph.models()["model"].tolist()
    cli("drop", "--all", "--yes")
    assert not Path(graph.address).exists()


@only_embedded
def test_text_stays_text_in_terminals_and_spreadsheets(graph, cli):
    titles = {"-1": "=SUM(A1)", "@b": "\x1b[31m[bold]red[/bold]\nx"}
    graph.load(
        table("u1: a; u2: a, -1, @b"), items=pd.DataFrame(titles.items(), columns=["id", "title"])
    )
    graph.build()
    assert "\\x1b[31m[bold]red[/bold]\\n" in cli("recommend", "u1").stdout
    rows = list(csv.DictReader(io.StringIO(cli("recommend", "u1", "--format", "csv").stdout)))
    assert [row["item"] for row in rows] == ["-1", "'@b"] and rows[0]["title"] == "'=SUM(A1)"
    assert {
        row["item"]: row["title"] for row in records(cli("recommend", "u1", "--format", "json"))
    } == titles


@only_embedded
def test_text_survives_an_ascii_locale(graph):
    graph.load(table("u1: a; u2: a, 茶, café"))
    graph.build()
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    output = process("-m", "graphrec", "recommend", "u1", env=ascii_only).stdout.decode()
    assert "茶" in output and "café" in output


@only_embedded
def test_help_and_questions_load_no_compiler(graph):
    sample.install(graph)

    def imported(*arguments):
        log = process("-X", "importtime", "-m", "graphrec", *arguments, text=True).stderr
        return {line.split("|")[-1].strip() for line in log.splitlines()}

    assert not imported("--help") & {"numba", "pandas", "numpy"}
    asking = imported("recommend", "Ann", "--explain")
    assert "ladybug" in asking and not asking & {"numba", "neo4j"}


@only_embedded
def test_progress_shows_on_a_terminal_only(graph):
    graph.load(sample.RATINGS)
    build = [sys.executable, "-m", "graphrec", "build", "predictability"]
    assert process(*build[1:]).stderr == b""
    reader, terminal = pty.openpty()
    with subprocess.Popen(
        build, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        shown = b""
        while b"Writing edges" not in shown:
            shown += os.read(reader, 4096)
    os.close(reader)
    assert b"Horting" in shown


@pytest.mark.parametrize("name", main.commands)
def test_every_command_has_help(cli, name):
    assert name == "demo" or f"Example: graphrec {name}" in cli(name, "--help").stdout
