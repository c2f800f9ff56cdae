"""Rough estimates from which the search for a maximum starts."""

import numpy as np

from bayesmove.arrays import BoolArray
from bayesmove.observations.observations import Observations


def guess_rate(observations: Observations, rows: BoolArray | None = None) -> float:
    """The reciprocal of the mean distance above the lower bound, among some rows."""
    chosen = observations.has_length if rows is None else rows & observations.has_length
    if not chosen.any():
        return guess_rate(observations)
    excess = observations.length[chosen] - observations.support.lower
    mean = np.average(excess, weights=observations.count[chosen])
    return float(1 / mean) if mean > 0 else guess_rate(observations)


def guess_exponent(observations: Observations) -> float:
    """Hill's estimate of a power law's exponent."""
    logs = np.log1p(observations.excess / observations.support.lower)
    return float(1 + 1 / np.average(logs, weights=observations.count[observations.has_length]))


def guess_kappa(observations: Observations, rows: BoolArray | None = None) -> float:
    """Banerjee's approximation to the concentration, among some rows."""
    chosen = observations.has_angle if rows is None else rows & observations.has_angle
    if not chosen.any():
        return 0.0
    mean = np.clip(np.cos(observations.angle[chosen]).mean(), -1 + 1e-7, 1 - 1e-7)
    return float(mean * (2 - mean**2) / (1 - mean**2))
