"""Ratings as a similarity wants them centred."""

import numpy as np

from graphrec.core.ratings import Ratings
from graphrec.kernels.arrays import Floats
from graphrec.kernels.similarities import Similarity


def centred_values(ratings: Ratings, side: str, similarity: Similarity) -> Floats:
    """The values of `by_user`, for comparing users or items."""
    rated, low, high = ratings.by_user, ratings.scale.low, ratings.scale.high
    if similarity.centre is None:
        return rated.values
    if similarity.centre == "midpoint":
        centred = rated.values - (low + high) / 2
    elif (similarity.centre == "own mean") == (side == "user"):
        centred = rated.values - np.repeat(ratings.user_means, ratings.user_counts)
    else:
        centred = rated.values - ratings.item_means[rated.indices]
    # What is left of a rating equal to its mean must not pass for a direction.
    noise = 1e-12 * max(abs(low), abs(high))
    centred[(centred < noise) & (centred > -noise)] = 0.0
    return centred
