"""Timing whole processes."""

import subprocess
import sys
import time
from typing import NamedTuple

import numpy as np

from benchmarks.common import spell_time

# A child's peak memory starts from its parent's, so each reports its own as it ends.
_REPORT = (
    "import atexit, sys; atexit.register(lambda: print("
    "open('/proc/self/status').read().split('VmHWM:')[1].split()[0], file=sys.stderr))\n"
)
# Prints the seconds spent in each stage that is announced, as JSON.
STAGES = """
import atexit, collections, contextlib, json, time
from graphrec import progress
stages = collections.Counter()
@contextlib.contextmanager
def timed(name, _total):
    start = time.perf_counter()
    yield lambda _: None
    stages[name] += time.perf_counter() - start
shown = progress.shown_on(timed)
shown.__enter__()
atexit.register(lambda: print(json.dumps(stages)))
"""


class Run(NamedTuple):
    seconds: float
    megabytes: int
    output: str

    def __str__(self):
        size = (
            f"{self.megabytes} MB" if self.megabytes < 1024 else f"{self.megabytes / 1024:.1f} GB"
        )
        return f"{spell_time(self.seconds)}, {size}"


def python(code, *arguments, rounds=1, env=None):
    """The median time, and the last round's peak memory and output."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        command = [sys.executable, "-c", _REPORT + code, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=env)
        times.append(time.perf_counter() - start)
        assert done.returncode == 0, done.stderr
    return Run(np.median(times), int(done.stderr.split()[-1]) >> 10, done.stdout)


def command(*arguments, **options):
    return python("from graphrec.cli import main; main()", *arguments, **options)
