"""A graph saved by each released format must keep opening, with the answers that it gave then.

Each `N.db.xz` is the sample with every method built, and `N.csv` its lists and predictions.
"""

import lzma
from pathlib import Path

import pandas as pd
import pytest

import graphrec
from graphrec import sample
from graphrec.store.records import FORMAT

FOLDER = Path(__file__).with_name("formats")


def answers(graph):
    frames = []
    for model in sorted(graph.models()["model"]):
        listed = graph.recommend(["Ann", "Zoe"], 2, model=model)
        predicted = graph.predict(pairs=listed, model=model)
        frames.append(listed.assign(model=model, prediction=predicted["prediction"]))
    return pd.concat(frames, ignore_index=True)


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_released_format_opens_answers_and_takes_changes(number, tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(lzma.decompress((FOLDER / f"{number}.db.xz").read_bytes()))
    with graphrec.connect(path) as graph:
        pd.testing.assert_frame_equal(answers(graph), pd.read_csv(FOLDER / f"{number}.csv"))
        assert graph.load(sample.RATINGS).added == 0
        graph.build("item-knn", "trust")
