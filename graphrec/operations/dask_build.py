"""Running a recipe on a Dask cluster: every worker holds the ratings and takes blocks of nodes."""

import os
import pickle
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice, pairwise
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from graphrec import progress
from graphrec.core.edges import EDGE_TYPES, Edges, ids_of
from graphrec.core.ratings import Block, Ratings
from graphrec.errors import GraphrecError, HubWarning, StoreError, UsageError, missing_extra
from graphrec.kernels.arrays import row_numbers
from graphrec.methods import Method

try:
    import distributed
except ImportError:
    raise missing_extra("Building on a cluster", "dask") from None

RATINGS_PER_FILE = 5_000_000
# Each block repeats the recipe's set-up, so there are few: enough to balance and to stream.
BLOCKS_PER_WORKER = 3
_MOST_NODES_PER_BLOCK = 50_000
_WAIT_SECONDS = 10
_working = Lock()


@contextmanager
def recipe_on(
    scheduler: Any, staging: str | os.PathLike[str] | None
) -> Iterator[Callable[[Method, Ratings], Iterable[Edges]]]:
    """`scheduler` is an address or a Client. `staging` is a folder that every worker can read."""
    with ExitStack() as cleanup:
        try:
            folder = Path(
                cleanup.enter_context(tempfile.TemporaryDirectory("", "graphrec-", staging))
            )
            if staging is not None:  # Workers may run as another user.
                folder.chmod(Path(staging).stat().st_mode & 0o2755 | 0o700)
        except OSError as error:
            raise UsageError(
                f"Cannot write in {staging}: {error.strerror}. Check --staging."
            ) from error
        try:
            client = scheduler
            if isinstance(scheduler, str):
                client = cleanup.enter_context(
                    distributed.Client(scheduler, timeout=_WAIT_SECONDS, set_as_default=False)
                )
            client.wait_for_workers(1, timeout=_WAIT_SECONDS)
        except (OSError, ValueError) as error:
            raise StoreError(
                f"No Dask scheduler with a worker answers at {scheduler}. Start them, or check --scheduler."
            ) from error
        yield partial(_edges, client, folder.resolve())
        client.run(_forget, on_error="ignore")


def _edges(client: Any, folder: Path, method: Method, ratings: Ratings) -> Iterator[Edges]:
    scored = EDGE_TYPES[method.for_data(ratings).scoring().edge_type]
    if scored.source == "Cluster":  # One pass over the ratings: nothing to share out.
        yield from method.edges(ratings)
        return
    if not any(folder.iterdir()):
        _stage(ratings, folder)
    nodes, workers = len(ids_of(ratings, scored.source)), max(len(client.nthreads()), 1)
    count = min(max(BLOCKS_PER_WORKER * workers, -(-nodes // _MOST_NODES_PER_BLOCK)), nodes)
    blocks = pairwise(np.linspace(0, nodes, count + 1).astype(int).tolist())
    submitted = (client.submit(_block, folder, method, *block, pure=False) for block in blocks)
    # Few blocks are ahead of the store, so finished edges never pile up in the workers.
    running = distributed.as_completed(islice(submitted, 2 * workers), loop=client.loop)
    with progress.task("Building on the cluster", count) as done:
        for future in running:
            edge_sets, doubts = _result(future)
            running.update(list(islice(submitted, 1)))
            for doubt in doubts:
                warnings.warn(doubt, stacklevel=1)
            yield from edge_sets
            done(1)


def _result(future: Any) -> Any:
    try:
        return future.result()
    except GraphrecError:
        raise
    except Exception as error:
        raise StoreError(
            f"The cluster failed ({type(error).__name__}: {error}). The old model stands. Each worker "
            "needs this version of graphrec, memory for the ratings, and to read --staging."
        ) from error


def _stage(ratings: Ratings, folder: Path) -> None:
    """Write the entries as Parquet files of whole users, and events and the rest beside them."""
    starts, items, values = ratings.seen
    cuts = np.searchsorted(starts, np.arange(0, starts[-1], RATINGS_PER_FILE))
    with progress.task("Staging the ratings"):
        for part, (first, last) in enumerate(pairwise([*np.unique(cuts), len(starts) - 1])):
            entries = slice(starts[first], starts[last])
            users = row_numbers(starts[first : last + 1]) + np.uint32(first)
            rows = pd.DataFrame({"user": users, "item": items[entries], "value": values[entries]})
            if ratings.times is not None:
                rows["time"] = ratings.times[entries]
            rows.to_parquet(folder / f"ratings-{part}.parquet")
        rest = replace(ratings, seen=ratings.emptied().seen._replace(starts=starts), times=None)
        (folder / "rest.pickle").write_bytes(pickle.dumps(rest))
        for path in folder.iterdir():
            path.chmod(folder.stat().st_mode & 0o644)


@lru_cache(maxsize=1)
def _staged(folder: Path) -> Ratings:
    rest: Ratings = pickle.loads((folder / "rest.pickle").read_bytes())
    blocks = map(_read_block, folder.glob("ratings-*.parquet"))
    whole = Ratings.from_blocks(rest.users, rest.items, blocks, np.diff(rest.seen.starts))
    return replace(rest, seen=whole.seen, times=whole.times)


def _read_block(path: Path) -> Block:
    columns = {name: cells.to_numpy() for name, cells in pd.read_parquet(path).items()}
    return Block(columns["user"], columns["item"], columns["value"], columns.get("time"))


def _forget() -> None:
    _staged.cache_clear()


def _block(folder: Path, method: Method, first: int, last: int) -> tuple[list[Edges], list[Any]]:
    """In a worker: the edges that some nodes keep, and what the recipe warned of."""
    # One block at a time, as the kernels use every core themselves.
    with (
        _working,
        warnings.catch_warnings(record=True, action="always", category=HubWarning) as caught,
    ):
        ratings = _staged(folder)
        label = EDGE_TYPES[method.for_data(ratings).scoring().edge_type].source
        edge_sets = method.edges(ratings, ids_of(ratings, label)[first:last])
    # Every block makes all the edges at clusters, so only the first block's are wanted.
    wanted = [edges for edges in edge_sets if first == 0 or edges.type.source == edges.type.target]
    return wanted, [doubt.message for doubt in caught if first == 0]
