"""Inverse survival functions, which turn uniform numbers into step lengths."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesmove.arrays import FloatArray


def exponential_lengths(
    survival: FloatArray, rate: ArrayLike, lower: float = 0.0, upper: Any = np.inf
) -> FloatArray:
    """The x with P(X > x) = `survival`, for a density ∝ exp(-rate x) between the bounds."""
    rate = np.asarray(rate, np.float64)
    span = upper - lower
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        # Count from the end where the density is highest, so that nothing overflows.
        share = np.where(rate < 0, 1 - survival, survival)
        decay = np.abs(rate) * span
        log_rest = np.where(
            decay < 1,
            np.log1p((1 - share) * np.expm1(-decay)),
            np.log(share + (1 - share) * np.exp(-decay)),
        )
        distance = np.where(rate == 0, (1 - share) * span, -log_rest / np.abs(rate))
        return np.clip(np.where(rate < 0, upper - distance, lower + distance), lower, upper)


def power_law_lengths(
    survival: FloatArray, mu: ArrayLike, lower: float, upper: float = np.inf
) -> FloatArray:
    """The x with P(X > x) = `survival`, for a density ∝ x^-mu between the bounds."""
    # The logarithm of a power-law variable is exponential with rate mu - 1.
    logs = exponential_lengths(survival, np.asarray(mu) - 1, 0.0, np.log(upper / lower))
    with np.errstate(over="ignore"):
        return np.minimum(lower * np.exp(logs), upper)
