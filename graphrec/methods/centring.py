"""Ratings, centred as a similarity needs them."""

import numpy as np

from graphrec.core.ratings import Ratings
from graphrec.kernels.arrays import Floats, row_sums
from graphrec.kernels.similarities import Similarity
from graphrec.methods.biases import Biases, fit_biases


def centred_values(
    ratings: Ratings, side: str, similarity: Similarity, biases: Biases | None = None
) -> Floats:
    """The values of `by_user`, for comparing users or items. `biases` saves fitting them again."""
    rated, low, high = ratings.by_user, ratings.scale.low, ratings.scale.high
    if similarity.centre is None:
        return rated.values
    if similarity.centre == "midpoint":
        centred = rated.values - (low + high) / 2
    elif similarity.centre == "baseline":
        centred = rated.values - (biases or fit_biases(ratings)).items[rated.indices]
        means = row_sums(rated._replace(values=centred)) / np.maximum(ratings.user_counts, 1)
        centred -= np.repeat(means, ratings.user_counts)
    elif (similarity.centre == "own mean") == (side == "user"):
        centred = rated.values - np.repeat(ratings.user_means, ratings.user_counts)
    else:
        centred = rated.values - ratings.item_means[rated.indices]
    # A rating equal to its mean leaves rounding error, which a cosine would scale up to 1.
    noise = 1e-12 * max(abs(low), abs(high))
    centred[(centred < noise) & (centred > -noise)] = 0.0
    return centred
