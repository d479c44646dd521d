"""Ratings as a similarity wants them centred."""

import numpy as np

from graphrec.data.ratings import Ratings
from graphrec.kernels.arrays import Floats
from graphrec.kernels.similarities import Similarity


def centred_values(ratings: Ratings, side: str, similarity: Similarity) -> Floats:
    """The values of `by_item` for comparing users, or of `by_user` for comparing items."""
    features = ratings.by_item if side == "user" else ratings.by_user
    if similarity.centre is None:
        return features.values
    means = (ratings.user_means, ratings.item_means)
    own_means, feature_means = means if side == "user" else means[::-1]
    low, high = ratings.scale.low, ratings.scale.high
    if similarity.centre == "own mean":
        centred = features.values - own_means[features.indices]
    elif similarity.centre == "feature mean":
        centred = features.values - np.repeat(feature_means, np.diff(features.starts))
    else:
        centred = features.values - (low + high) / 2
    # What is left of a rating equal to its mean must not pass for a direction.
    noise = 1e-12 * max(abs(low), abs(high))
    centred[(centred < noise) & (centred > -noise)] = 0.0
    return centred
