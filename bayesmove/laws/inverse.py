"""Inverting a survival function numerically: quickly for simulation, or to full precision."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import elementwise

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.observations.support import Support

_CHUNK = 20_000


def tabulated_inverse(
    survival_at: Callable[[FloatArray], FloatArray], survival: FloatArray, support: Support
) -> FloatArray:
    """Good to about 1e-4 in probability, which is ample for checks."""

    def length(logs: FloatArray) -> FloatArray:
        return support.lower + 1 / (np.exp(-logs) + 1 / (support.upper - support.lower))

    def log_hazards(logs: FloatArray) -> tuple[FloatArray, FloatArray]:
        # The log of the cumulative hazard is nearly straight against log(x - lower).
        beyond = np.clip(np.nan_to_num(survival_at(length(logs))), 1e-300, 1 - 1e-16)
        return np.maximum.accumulate(np.log(-np.log(beyond))), logs

    wanted = np.log(-np.log(np.minimum(survival, 1 - 1e-16)))
    far = 2 ** np.arange(5.5, 9.5, 0.5)
    near = far[:0] if support.lower else -far[::-1]
    coarse = np.log(abs(support.lower) or 1.0) + np.concatenate([near, np.arange(-25, 40), far])
    low, high = np.interp([wanted.min(), wanted.max()], *log_hazards(coarse))
    return length(np.interp(wanted, *log_hazards(np.linspace(low - 1, high + 1, 300))))


def exact_inverse(
    log_survival_at: Callable[[FloatArray, IntArray], FloatArray],
    survival: FloatArray,
    support: Support,
) -> FloatArray:
    """Each item of `survival` may have a law of its own: the function is also given the index."""
    lower, upper = support.lower, support.upper

    def length(log_distance: FloatArray) -> FloatArray:
        return np.minimum(lower + np.exp(log_distance), upper)

    def miss(log_distance: FloatArray, index: np.ndarray) -> FloatArray:
        index = index.astype(int)
        logs = log_survival_at(length(log_distance), index)
        # On a log(-log) scale exponential tails are straight lines, so few steps are needed.
        hazard = np.clip(np.nan_to_num(-logs, nan=1e300), 1e-300, 1e300)
        return np.log(hazard) - np.log(-np.log(survival[index]))

    x = np.where(survival == 1, lower, upper)
    inner = np.flatnonzero((survival > 0) & (survival < 1))
    bracket = (-700.0, min(np.log(upper - lower) + 1e-9, 700.0))
    for start in range(0, len(inner), _CHUNK):
        index = inner[start : start + _CHUNK]
        root = elementwise.find_root(miss, bracket, args=(index,), tolerances={"xatol": 1e-13})
        x[index] = length(root.x)
    return x
