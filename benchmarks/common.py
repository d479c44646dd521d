"""What the benchmarks share: where the data is, timing, and printing Markdown tables."""

import ctypes
import gc
import os
import platform
import re
import time
from pathlib import Path

import numpy as np

DATA = Path(os.environ.get("GRAPHREC_DATA", Path(__file__).parents[2] / "shared" / "data"))


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def side_by_side(*jobs, rounds=7, warm_up=True):
    """Each job's median time. The jobs take turns, so that a noisy spell hits them alike."""
    for job in jobs if warm_up else ():
        job()
    return np.median([[seconds(job) for job in jobs] for _ in range(rounds)], axis=0).tolist()


def peak_megabytes(job, rounds=3):
    """How far the process's resident memory rises during a job. Linux only."""

    def kilobytes(name):
        return int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1])

    def rise():
        gc.collect()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        before = kilobytes("VmRSS")
        job()
        return (kilobytes("VmHWM") - before) >> 10

    return int(np.median([rise() for _ in range(rounds)]))


def spell_time(elapsed):
    return f"{elapsed:.2f} s" if elapsed >= 1 else f"{elapsed * 1000:.3g} ms"


def heading(*columns):
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def versus(job, peer, theirs, ours):
    """A row under `heading(*VERSUS)`."""
    row(job, peer, spell_time(theirs), spell_time(ours), f"{theirs / ours:.3g}x")


VERSUS = ("Job", "Against", "Theirs", "graphrec", "Ratio")


def machine():
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")


def latencies(job, arguments):
    """The median and 99th percentile over all arguments but the last, and the last one's time."""
    for argument in arguments[: min(20, len(arguments) // 3)]:
        job(argument)
    *usual, _ = (seconds(lambda argument=argument: job(argument)) for argument in arguments)
    (last,) = side_by_side(lambda: job(arguments[-1]), rounds=3, warm_up=False)
    return [spell_time(elapsed) for elapsed in (*np.percentile(usual, [50, 99]), last)]
