"""Information criteria, and the weights that follow from any score."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from bayesmove.arrays import FloatArray


class Criteria(NamedTuple):
    aic: float
    aicc: float
    bic: float


def criteria(loglik: float, n_parameters: int, n: int) -> Criteria:
    aic = 2 * n_parameters - 2 * loglik
    return Criteria(
        aic=aic,
        aicc=aic + 2 * n_parameters * (n_parameters + 1) / (n - n_parameters - 1),
        bic=float(n_parameters * np.log(n) - 2 * loglik),
    )


def weights(log_scores: FloatArray) -> FloatArray:
    """Weights ∝ exp(score). A missing score gets a missing weight."""
    known = np.isfinite(log_scores)
    shares = np.full(len(log_scores), np.nan)
    if known.any():
        shares[known] = softmax(log_scores[known])
    return shares


def sum_and_error(pointwise: FloatArray, count: FloatArray) -> tuple[float, float]:
    """The sum over observations, and its standard error sqrt(n × sample variance)."""
    n, total = count.sum(), float(count @ pointwise)
    # Scaled first, since a hopeless model's terms can overflow when squared.
    deviations = pointwise - total / n
    size = np.abs(deviations[count > 0]).max() or 1.0
    return total, float(size * np.sqrt(n / (n - 1) * (count @ (deviations / size) ** 2)))
