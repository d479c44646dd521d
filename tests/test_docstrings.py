"""The examples in docstrings run, in a folder with the sample's files and on the demo graph."""

import doctest
import inspect
import pkgutil
import shutil
from importlib import import_module

import pandas as pd
import pytest

import graphrec
from graphrec import sample
from graphrec.methods import METHODS

MODULES = [found.name for found in pkgutil.walk_packages(graphrec.__path__, "graphrec.")]
EXAMPLES = [
    test
    for name in MODULES
    if name != "graphrec.__main__"
    for test in doctest.DocTestFinder().find(import_module(name))
    if test.examples
]


@pytest.fixture(scope="module")
def demo_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("docstrings") / "demo.db"
    with graphrec.connect(path) as graph:
        sample.install(graph)
    return path


@pytest.mark.parametrize("test", EXAMPLES, ids=lambda test: test.name.removeprefix("graphrec."))
def test_example(test, demo_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in sample.RATINGS.parent.glob("*.csv"):
        shutil.copy(path, tmp_path)
    with graphrec.connect(shutil.copy(demo_file, tmp_path / "graphrec.db")) as graph:
        test.globs = {"graphrec": graphrec, "pd": pd, "graph": graph}
        runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
        assert runner.run(test).failed == 0


def test_public_functions_and_methods_have_an_example():
    functions = [getattr(graphrec, name) for name in graphrec.__all__]
    of_a_graph = [
        member
        for name, member in inspect.getmembers(graphrec.Graph)
        if name[0] != "_" and name != "close"
    ]
    public = [*filter(inspect.isfunction, functions + of_a_graph), *METHODS.values()]
    assert [one.__qualname__ for one in public if ">>>" not in (one.__doc__ or "")] == []
