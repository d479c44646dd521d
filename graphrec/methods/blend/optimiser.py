"""Finding the multipliers that rank held-out items highest."""

from typing import NamedTuple

import numpy as np
import scipy

from graphrec.core.events import Mask
from graphrec.kernels.arrays import Floats
from graphrec.kernels.blend_learning import Singles, rank_loss

_SPREAD = 0.002  # The cost of the scores' variance. It keeps the smooth ranks smooth.
_PRIOR = 1.0  # The cost of leaving the prior, in each feature's standard deviations.
_MOST_STEPS, _SAMPLE = 25, 800


class Examples(NamedTuple):
    """A row for each query, and a column for each of its candidates."""

    features: Singles  # With a third axis, along which the multipliers apply.
    credits: Singles  # Above 0 for a held-out item.
    stands_for: Singles  # How many items that were not chosen each candidate represents.
    offsets: Singles  # The part of each score that is not to be learned.


def _covariance(features: Singles, weights: Singles) -> Floats:
    """The weighted sum of products about each query's mean, estimated from a sample of them."""
    stride = max(1, len(weights) // _SAMPLE)
    features, weights = features[::stride], weights[::stride]
    shares = weights / (weights.sum(axis=1, keepdims=True) + 1e-20)
    centred = (features - shares[:, None, :] @ features) * np.sqrt(weights * stride)[:, :, None]
    flat = centred.reshape(-1, features.shape[2])
    return np.asarray(flat.T @ flat, float)


def best_multipliers(examples: Examples, prior: Floats, positive: Mask) -> Floats:
    """Minimise `rank_loss` near the prior by Gauss-Newton steps, keeping some from going negative."""
    features, credits, stands_for, offsets = examples
    flat, total = features.reshape(-1, len(prior)), float(credits.sum())
    present = ((stands_for > 0) | (credits > 0)).astype(np.float32)
    units = np.sqrt(np.diag(_covariance(features, present)) / present.sum()) + 1e-6
    present *= offsets == 0  # The distance from the fixed scores is free.
    covariance = _covariance(features, present) / max(present.sum(), 1)
    spread, pull = _SPREAD * total * covariance, _PRIOR * units**2

    def measured(multipliers: Floats) -> tuple[float, Singles, Singles]:
        scores = (flat @ multipliers.astype(np.float32)).reshape(credits.shape) + offsets
        loss, slopes, curvatures = rank_loss(scores, credits, stands_for)
        cost = multipliers @ spread @ multipliers + pull @ (multipliers - prior) ** 2
        return loss + cost / 2, slopes, curvatures

    multipliers, bounds = prior, (np.where(positive, 0, -np.inf), np.inf)
    loss, slopes, curvatures = measured(multipliers)
    for _ in range(_MOST_STEPS):
        gradient = slopes.ravel() @ flat + spread @ multipliers + pull * (multipliers - prior)
        hessian = _covariance(features, curvatures) / 2 + spread + np.diag(pull)
        hessian += np.diag(np.diag(hessian)) * 1e-4
        # In these units the bounded step is a small least-squares problem.
        factor = scipy.linalg.cholesky(hessian / np.outer(units, units))
        right = scipy.linalg.solve_triangular(
            factor, (hessian @ multipliers - gradient) / units, trans="T"
        )
        step = scipy.optimize.lsq_linear(factor, right, bounds, "bvls").x / units - multipliers
        for length in 0.5 ** np.arange(8):
            if (trial := measured(multipliers + length * step))[0] < loss:
                break
        else:
            break
        multipliers, gain = multipliers + length * step, loss - trial[0]
        loss, slopes, curvatures = trial
        if gain < 2e-5 * total:
            break
    return np.where(positive, np.maximum(multipliers, 0), multipliers)
