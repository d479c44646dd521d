"""Where the embedded engine is absent or does not load, the rest works and says what to install."""

import subprocess
import sys
import tomllib

import numba
import pytest
from packaging.requirements import Requirement

from graphrec.kernels.threads import thread_count
from tests.conftest import ROOT, only_neo4j

# An entry of None in sys.modules makes that import fail.
ABSENT = "import sys; sys.modules['ladybug'] = None\n"
NO_OPENSSL = """
import sys
class Loader:
    def find_spec(self, name, *_):
        if name == "ladybug._lbug":
            raise ImportError("libssl.so.3: cannot open shared object file")
sys.meta_path.insert(0, Loader())
"""
USE = """
import graphrec
from graphrec import sample
print(len(graphrec.method("popular").fit(sample.RATINGS).recommend("Ann", 2)))
from graphrec.cli import main
main(["load", str(sample.RATINGS)])
"""


def run(code, folder):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=folder)


@pytest.mark.parametrize(
    ("fault", "advice"), [(ABSENT, "Python 3.11 to 3.14"), (NO_OPENSSL, "needs OpenSSL 3")]
)
def test_without_the_engine_models_in_memory_work_and_files_are_refused(fault, advice, tmp_path):
    done = run(fault + USE, tmp_path)
    assert (done.returncode, done.stdout) == (1, "2\n")
    assert advice in done.stderr and "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []


@only_neo4j
def test_neo4j_needs_neither_the_engine_nor_file_locks(graph, tmp_path):
    done = run(f"{ABSENT}sys.modules['fcntl'] = None\n{USE}", tmp_path)
    assert done.returncode == 0, done.stderr
    assert len(graph.ratings()) == 118


@pytest.mark.parametrize(
    ("platform", "kernel", "python", "expected"),
    [
        ("linux", "#45-Ubuntu SMP", "3.14", True),
        ("linux", "#45-Ubuntu SMP", "3.15", False),
        ("darwin", "Darwin Kernel Version 24.1.0: Thu Oct 10", "3.13", True),
        ("darwin", "Darwin Kernel Version 23.6.0: Mon Jul 29", "3.13", False),
        ("win32", "10.0.22631", "3.13", False),
    ],
)
def test_the_engine_is_required_only_where_it_runs(platform, kernel, python, expected):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (engine,) = (one for one in map(Requirement, project["dependencies"]) if one.name == "ladybug")
    where = {"sys_platform": platform, "platform_version": kernel, "python_version": python}
    assert engine.marker.evaluate(where) == expected


def test_kernels_keep_to_the_cpu_limit_unless_told_otherwise(monkeypatch):
    """joblib takes the least of this variable, the affinity and the container's quota."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    assert thread_count() == 1
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 77)
    assert thread_count() == 77
