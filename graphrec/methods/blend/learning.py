"""Learning how much each kind of evidence is worth, from events that were held out."""

from collections.abc import Iterable

import numpy as np

from graphrec.methods.blend.activity import Activity
from graphrec.methods.blend.evidence import Likeness, gather
from graphrec.methods.blend.examples import Named, Trial
from graphrec.methods.blend.features import FEATURES, weighted_sum
from graphrec.methods.blend.holdout import hold_out
from graphrec.methods.blend.optimiser import Examples, best_multipliers
from graphrec.rules.blend_votes import SPANS

FEWEST_QUERIES = 50  # With fewer, the priors stand.
_MOST_TRIALS, _EVENTS_IN_TRIALS = 3, 1_400_000  # Small data is held out from several times.
_MOST_OWN = 150
_MOST_FOR_NEW_ITEMS = 15.0

_OF_ITEMS = {"popular": 0.1, "converts": 0.5, "sales of 20 days": 0.4, "trend of 20 days": 1.5}
PRIORS = {
    **{
        f"{vote}: {name}": float(multiplier)
        for name, feature in FEATURES.items()
        for vote, multiplier in zip(SPANS, feature.prior, strict=True)
        if multiplier
    },
    **{f"{kind}: {name}": x for kind in ("demand", "again") for name, x in _OF_ITEMS.items()},
    "own share": 0.5,
    "own: any": 3.0,
    "own: times": 3.0,
    "own: within 20": 2.0,
    "own: within 150 days": 2.0,
}


def learn(activity: Activity, horizon: int, keep: int, hub: int) -> dict[str, float]:
    """The multipliers by name, and the facts about the data that questions need. 0 is left out."""
    gains, implicit = activity.type_gains(), activity.ratings.scale.implicit
    learned = PRIORS | {f"gain of {name}": gain for name, gain in gains.items()}
    learned |= {f"own: type {name}": 5 * gain for name, gain in gains.items()}
    learned |= {"orders": activity.has_orders, "now": activity.now}
    learned |= {"any rating": activity.any_rating}
    trials = _trials(activity, horizon, keep, hub, learned)
    learned |= _solved((trial.for_new_items() for trial in trials), learned, signed=())
    if implicit:
        own = (trial.for_own_items(learned) for trial in trials)
        learned |= _solved(own, learned, signed=("own:", "again:"))
        # An item with no loop, such as one that came after the build, counts as a typical one.
        again = weighted_sum(activity.repeat_features(), learned, "again")
        learned["again"] = float(again[activity.log.items].sum()) / max(len(activity.log), 1)
        learned["own: any"] += learned["again"]
    else:  # A rating is not given again, so a rated item keeps the score of its edges.
        learned = {name: x for name, x in learned.items() if not name.startswith(("own", "again"))}
        learned["own share"] = 1.0
    _keep_within_bounds(learned, activity)
    return {
        name: float(f"{value:.6g}" if name != "now" else value)
        for name, value in learned.items()
        if value
    }


def _keep_within_bounds(learned: dict[str, float], activity: Activity) -> None:
    """Set the multipliers about which held-out events say too little."""
    # Few held-out events are of new items. Such an item must be reachable, yet not flood lists.
    for vote in SPANS:
        name, least = f"{vote}: alike, new target", 1.0 * (vote == "overall")
        learned[name] = float(np.clip(learned.get(name, 0.0), least, _MOST_FOR_NEW_ITEMS))
    if not activity.timeline:  # Events that come later have times, and count for more.
        for name in FEATURES:
            learned[f"lasting: {name}"] = learned.get(f"overall: {name}", 0.0) / 3
            learned[f"latest: {name}"] = learned[f"recent: {name}"] = 0.0
    elif not (activity.ratings.scale.implicit or activity.any_rating):
        # Random hold-outs understate what today's ratings say.
        for name in (name for name in FEATURES if "together" in name):
            least = learned.get(f"overall: {name}", 0.0) / 2
            learned[f"recent: {name}"] = max(learned.get(f"recent: {name}", 0.0), least)


def _trials(
    activity: Activity, horizon: int, keep: int, hub: int, prior: dict[str, float]
) -> list[Trial]:
    likeness, trials = Likeness.of(activity.ratings), []
    lengths = np.bincount(activity.log.users, minlength=1)
    own_places = int(np.clip(np.quantile(lengths, 0.99), 1, _MOST_OWN))
    for turn in range(np.clip(_EVENTS_IN_TRIALS // (len(activity.log) + 1), 1, _MOST_TRIALS)):
        past, targets = hold_out(activity, horizon, likeness is not None, turn)
        if len(np.unique(targets >> 32)) < FEWEST_QUERIES:
            break
        evidence = gather(past, likeness, keep, hub, np.ones(past.size, bool))
        trials.append(Trial(past, evidence, targets, prior, own_places))
    return trials


def _solved(
    parts: Iterable[Named | None], prior: dict[str, float], signed: tuple[str, ...]
) -> dict[str, float]:
    """The best multipliers. Only those whose names start with one of `signed` may be negative."""
    found = list(filter(None, parts))
    names = found[0][0] if found else ()
    alike = [examples for its_names, examples in found if its_names == names]
    if sum(len(examples.credits) for examples in alike) < FEWEST_QUERIES:
        return {}
    multipliers = best_multipliers(
        Examples(*map(np.concatenate, zip(*alike, strict=True))) if alike[1:] else alike[0],
        np.array([prior.get(name, 0.0) for name in names]),
        np.array([not name.startswith(signed) for name in names]),
    )
    return dict(zip(names, multipliers.tolist(), strict=True))
