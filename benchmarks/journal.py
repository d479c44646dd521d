"""Live changes on the embedded store: one at a time on a small and a large graph, and in batches.

python -m benchmarks.journal
"""

import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import graphrec
from benchmarks.common import DATA, heading, row, spell_time
from graphrec.core.synthetic import synthetic_ratings

BATCH, BATCHES = 1000, 300


def single_changes(path, clock=time.perf_counter, rounds=15):
    """Medians for a rating, the question after it, and closing, which leaves one file."""
    times = []
    with graphrec.connect(path) as graph:
        for number in range(rounds):
            user = str(1000 + number)
            graph.history(user)
            marks = [clock()]
            for step in (lambda: graph.rate(user, 7, 3), lambda: graph.history(user), graph.close):  # noqa: B023
                step()
                marks.append(clock())
            times.append(np.diff(marks))
    return np.median(times, axis=0)


def batches(path, clock=time.perf_counter):
    """Events a second: the median batch, and all of them up to the first answer that has them."""
    chance, times = random.Random(0), []
    with graphrec.connect(path) as graph:
        ratings = graph.ratings()
        users, items = ratings.users[~ratings.guests].tolist(), ratings.items.tolist()
        made = [[] for _ in range(BATCHES)]
        for batch, events in enumerate(made):
            for order in range(BATCH // 20):
                details = {"user": chance.choice(users), "order": f"{batch}-{order}", "count": 2}
                events += [details | {"item": item} for item in chance.sample(items, 20)]
        first = clock()
        for events in made:
            start = clock()
            graph.add_events(events)
            times.append(clock() - start)
        graph.history(users[0])
        return BATCH / np.median(times), BATCH * BATCHES / (clock() - first)


def concurrent_ratings(path, threads=16, each=200):
    """Ratings a second from many threads, and the processor time of each."""
    with graphrec.connect(path) as graph, ThreadPoolExecutor(threads) as pool:
        graph.rate(1, 1, 3)
        start, used = time.perf_counter(), time.process_time()
        list(pool.map(lambda user: [graph.rate(user, n, 3) for n in range(each)], range(threads)))
        total = threads * each
        return total / (time.perf_counter() - start), (time.process_time() - used) / total


def main():
    with tempfile.TemporaryDirectory() as home:

        def loaded(name, source):
            with graphrec.connect(Path(home, name)) as graph:
                graph.load(source)
            return Path(home, name)

        heading("Graph", "File", "`rate`", "The next question", "Checkpoint")
        for name, source in (
            ("ml-1m", DATA / "ml-1m" / "ratings.csv"),
            ("12M synthetic", synthetic_ratings(12_000_000)),
        ):
            path = loaded(name, source)
            row(name, f"{path.stat().st_size >> 20} MB", *map(spell_time, single_changes(path)))
        heading("Single ratings from 16 threads", "A second", "Processor time of each")
        rate, used = concurrent_ratings(Path(home, "ml-1m"))
        row("ml-1m", f"{rate:,.0f}", spell_time(used))
        heading("Events a second, 1,000 a batch", "Acknowledged on disk", "Sustained and applied")
        rates = batches(loaded("shop", DATA / "online-retail" / "orders.csv.gz"))
        row("Online Retail", *(f"{rate:,.0f}" for rate in rates))


if __name__ == "__main__":
    main()
