"""Running a kernel over blocks of rows on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numba
import numpy as np

from graphrec import progress
from graphrec.kernels.arrays import Integers

Result = TypeVar("Result")

# About 2 ms of inner-loop steps: long enough to hide a task's set-up, short enough to balance.
BLOCK_STEPS = 4_000_000


def thread_count() -> int:
    """`NUMBA_NUM_THREADS` if it is set, or else the cores that a container's CPU limit allows."""
    stated: int = numba.config.NUMBA_NUM_THREADS
    if "NUMBA_NUM_THREADS" in os.environ or stated != numba.config.NUMBA_DEFAULT_NUM_THREADS:
        return stated
    import joblib  # Slow to import, and small jobs never get here.

    return int(joblib.cpu_count())


def over_blocks(
    run: Callable[[int, int], Result], steps: Integers, width: int, description: str
) -> Iterator[Result]:
    """Yield `run(first, last)` for consecutive blocks of rows, in order.

    `steps` estimates each row's cost, and `width` is the size of a block's scratch arrays.
    """
    if not len(steps):
        return
    spent = np.cumsum(steps + 1)
    block = spent // max(BLOCK_STEPS, 20 * width)
    bounds = [0, *(np.flatnonzero(np.diff(block)) + 1).tolist(), len(steps)]
    if len(bounds) == 2:  # Starting a thread would take longer.
        with progress.task(description, 1):
            yield run(0, len(steps))
        return
    threads = thread_count()
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool, progress.task(description, len(bounds) - 1) as done:
        for first, last in pairwise(bounds):
            running.append(pool.submit(run, first, last))
            # A short queue bounds the memory of unread results, and the wait after Ctrl-C.
            while len(running) > (0 if last == len(steps) else 2 * threads):
                yield running.popleft().result()
                done(1)


def run_blocks(
    run: Callable[[int, int], None], steps: Integers, width: int, description: str
) -> None:
    """`over_blocks`, for a function that writes its results in place."""
    deque(over_blocks(run, steps, width, description), maxlen=0)
