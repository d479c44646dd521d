"""python -m benchmarks.search: /search over HTTP on 500,000 titled items and as many users."""

import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import graphrec
from benchmarks.common import heading, row, seconds, side_by_side, spell_time
from tests.serving import served

SIZE = 500_000


def invented_titles(count):
    """Four long-tailed words and a year each."""
    random = np.random.default_rng(0)
    syllables = np.array(
        [a + b for a in "bdfgklmnprstvz" for b in ("a", "e", "i", "o", "un", "ar")]
    )
    words = pd.Series(map("".join, random.choice(syllables, (60_000, 3))))
    parts = [words.take((len(words) ** random.random(count)).astype(int) - 1) for _ in range(4)]
    names = pd.Series(map(" ".join, zip(*parts, strict=True))).str.title()
    return names + " (" + pd.Series(random.integers(1920, 2026, count)).astype(str) + ")"


def main():
    titles, ids = invented_titles(SIZE), np.arange(SIZE)
    title = titles[123_456][:-7]
    texts = {
        "One letter": "b",
        "The commonest word": titles.str.split().str[0].mode()[0],
        "A whole title": title,
        "A mistyped title": title[:4] + title[5:],
        "An id": "123456",
    }
    with tempfile.TemporaryDirectory() as folder:
        with graphrec.connect(Path(folder) / "graph.db") as graph:
            log = pd.DataFrame({"user": ids, "item": ids})
            graph.load(log, items=pd.DataFrame({"id": ids, "title": titles}))
        with served(env=os.environ | {"GRAPHREC_DB": graph.address}) as client:

            def search(text):
                assert client.get("search", params={"text": text}).json()

            def megabytes():
                status = Path(f"/proc/{client.process.pid}/status").read_text()
                return f"{int(re.search(r'VmRSS:.*?([0-9]+)', status)[1]) >> 10} MB"

            heading("Search", "Result")
            first = seconds(lambda: [search(text) for text in texts.values()])
            row("The first, which builds the index", spell_time(first))
            times = side_by_side(*(partial(search, text) for text in texts.values()), rounds=21)
            for name, elapsed in zip(texts, times, strict=True):
                row(name, spell_time(elapsed))
            row("The server's memory", megabytes())
            with ThreadPoolExecutor(45) as pool:
                list(pool.map(search, [*texts.values()] * 45))
            row("After 45 at a time", megabytes())


if __name__ == "__main__":
    main()
