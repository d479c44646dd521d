"""The docs' examples run. Each page starts in an empty folder with the demo graph as its database.

`console` blocks are commands with their output, `http` blocks requests with their answers,
and `pycon` blocks doctests. `...` stands for
any text. `sh` blocks need Docker, a download or an install, and are not run.
"""

import doctest
import json
import re
import shlex
import shutil

import pytest

import graphrec
from graphrec import sample
from graphrec.cli import main
from graphrec.methods import METHODS
from tests.conftest import ROOT
from tests.serving import served

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def demo_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("docs") / "demo.db"
    with graphrec.connect(path) as graph:
        sample.install(graph, for_library=True)
    return path


@pages
def test_examples(page, cli, demo_file, tmp_path):
    shutil.copy(demo_file, tmp_path / "graphrec.db")
    for path in sample.RATINGS.parent.glob("*.csv"):
        shutil.copy(path, tmp_path)
    for block in blocks(page, "console"):
        for command, expected in re.findall(r"(?m)^\$ graphrec (.*)\n((?:(?!\$ ).*\n)*)", block):
            shown = re.sub("─+", "─", cli(*shlex.split(command, comments=True)).output)
            expected = re.sub("─+", "─", expected) or "..."
            assert doctest.OutputChecker().check_output(expected, shown, LOOSELY), shown
    for block in blocks(page, "http"):
        with served() as client:
            for method, path, body, expected in re.findall(r"(?m)^(\w+) (\S+) ?(.*)\n(.*)", block):
                answer = client.request(method, path, json=json.loads(body or "null")).json()
                assert doctest.OutputChecker().check_output(
                    expected, json.dumps(answer), LOOSELY
                ), answer
    examples = doctest.DocTestParser().get_doctest(
        "\n".join(blocks(page, "pycon")), {}, page.name, None, 0
    )
    assert doctest.DocTestRunner(optionflags=LOOSELY).run(examples).failed == 0


@pages
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link


def test_every_command_and_option_is_in_the_reference():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    for name, command in main.commands.items():
        assert f"`{name}" in reference
        for option in command.params:
            assert (
                any(spelling in reference for spelling in option.opts if "-" in spelling)
                or option.param_type_name == "argument"
            )


@pytest.mark.parametrize("name", METHODS)
def test_every_parameter_is_documented(name):
    text = "".join(
        page.read_text(encoding="utf-8") for page in (ROOT / "docs" / "methods").glob("*.md")
    )
    assert (ROOT / "docs" / "methods" / f"{name}.md").exists()
    assert [key for key in graphrec.method(name).parameters() if f"`{key}" not in text] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(
        r"(?m)^python3 .*pytest$", (ROOT / "README.md").read_text(encoding="utf-8")
    )
    assert command in (ROOT / ".ci" / "run").read_text()
