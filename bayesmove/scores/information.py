"""Information criteria, and the weights that follow from any score."""

from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats
from scipy.optimize import minimize
from scipy.special import softmax

from bayesmove.arrays import FloatArray

_LEAST_SERIES = 20
_BOOTSTRAP_SIZE = 1000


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


def sum_and_serial_error(pointwise: FloatArray, count: FloatArray) -> tuple[float, float]:
    """The same for a sequence, with the error widened by any serial correlation."""
    total, error = sum_and_error(pointwise, count)
    series = pointwise[count > 0]
    if len(series) < _LEAST_SERIES or not error:
        return total, error
    effective = array_stats.ess((series / np.abs(series).max())[None], method="mean")
    return total, error * float(np.sqrt(np.fmax(len(series) / effective, 1)))


def stacking_weights(pointwise: FloatArray, count: FloatArray) -> FloatArray:
    """The mixture of the models (rows) that predicts best (Yao et al. 2018)."""
    # Relative to each observation's best model, so that a far outlier does not underflow in all.
    densities, shares = np.exp(pointwise - pointwise.max(axis=0)), count / count.sum()

    def cost(weights: FloatArray) -> tuple[float, FloatArray]:
        mixed = weights @ densities
        # With the last term, the weights sum to one at the minimum, without a constraint.
        return float(weights.sum() - shares @ np.log(mixed)), 1 - densities @ (shares / mixed)

    start = np.full(len(pointwise), 1 / len(pointwise))
    limits = {"ftol": 1e-15, "gtol": 1e-10}
    optimum = minimize(cost, start, jac=True, bounds=[(1e-12, 1)] * len(start), options=limits).x
    return optimum / optimum.sum()


def bootstrap_weights(
    pointwise: FloatArray, count: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Weights ∝ exp(elpd), averaged over a Bayesian bootstrap of the observations."""
    totals = []
    for _ in range(_BOOTSTRAP_SIZE):
        shares = rng.standard_gamma(count)
        totals.append(pointwise @ shares * (count.sum() / shares.sum()))
    return softmax(totals, axis=1).mean(axis=0)
