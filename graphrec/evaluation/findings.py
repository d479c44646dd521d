"""The results of comparing methods, and what may be concluded from them."""

from dataclasses import dataclass

import pandas as pd

ACTIVITY = ("light", "medium", "heavy")
METRIC_FOR = {"lists": "ndcg", "ratings": "rmse"}
_MOST_NAMED = 4


@dataclass(frozen=True)
class Findings:
    """The figures of a comparison. `Comparison` describes the columns of `results`."""

    results: pd.DataFrame
    data: str
    split: str
    n: int
    activity: dict[str, str]  # Each third's range of training ratings.
    yardsticks: dict[str, str]  # What each of them lists or predicts.
    notes: tuple[str, ...]  # What was tested, in words.

    @property
    def leaders(self) -> dict[str, list[str]]:
        """For "lists" and, on ratings, for "ratings": the best method, then those within the noise."""
        leaders = {}
        for purpose, metric in METRIC_FOR.items():
            results = self.results.set_index("method").dropna(subset=metric)
            gaps = results[f"{metric}_diff"].abs()
            if len(close := gaps[~(gaps > results[f"{metric}_diff_ci"])]):
                leaders[purpose] = close.sort_values(kind="stable").index.tolist()
        return leaders

    @property
    def winners(self) -> dict[str, str]:
        """The best method for each purpose in which it beats every other beyond the noise."""
        return {purpose: names[0] for purpose, names in self.leaders.items() if len(names) == 1}

    def advice(self) -> list[str]:
        """One sentence for each purpose."""
        return [_verdict(purpose, names) for purpose, names in self.leaders.items()]


def _verdict(purpose: str, names: list[str]) -> str:
    if len(names) == 1:
        return f"Best for {purpose}: graphrec build {names[0]}"
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} others"]
    return (
        f"No clear winner for {purpose}: {', '.join(names[:-1])} and {names[-1]} "
        "are within the noise of the best score."
    )
