"""Sensitivity to the prior and to the likelihood, by power-scaling (Kallioinen et al. 2024)."""

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import softmax

from bayesmove.arrays import FloatArray

SENSITIVE = 0.05
_POWERS = (0.99, 1.01)


def power_sensitivity(values: FloatArray, log_density: FloatArray) -> FloatArray:
    """How fast each column's posterior moves as a density is raised to a power near one."""
    if np.ptp(log_density) < 1e-9:
        return np.zeros(values.shape[1])
    # So slight a power needs no smoothing of the weights.
    lower, upper = (softmax((power - 1) * log_density) for power in _POWERS)
    draws, lower, upper = np.broadcast_arrays(values.T[:, None], lower, upper)
    return array_stats.power_scale_sense(draws, lower, upper, *_POWERS)
