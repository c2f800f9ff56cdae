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


def guess_exponent(observations: Observations, rows: BoolArray | None = None) -> float:
    """Hill's estimate of a power law's exponent, among some rows."""
    mean = log_moments(observations, rows)[0] - np.log(observations.support.lower)
    return float(1 + 1 / mean) if mean > 1e-12 else guess_exponent(observations)


def log_moments(observations: Observations, rows: BoolArray | None = None) -> tuple[float, float]:
    """The mean and standard deviation of the log lengths, among some rows."""
    chosen = observations.has_length if rows is None else rows & observations.has_length
    if not chosen.any():
        return log_moments(observations)
    logs, count = np.log(observations.length[chosen]), observations.count[chosen]
    mean = np.average(logs, weights=count)
    spread = np.sqrt(np.average((logs - mean) ** 2, weights=count))
    # A few rows would give a spike, from which no proper peak is reached.
    return float(mean), float(spread if count.sum() > 5 and spread > 0 else 1.0)


def mean_turn(observations: Observations, rows: BoolArray | None = None) -> complex:
    """The mean of exp(iφ) among some rows, kept shorter than one."""
    chosen = observations.has_angle if rows is None else rows & observations.has_angle
    if not chosen.any():
        return 0j
    angles = observations.angle[chosen]
    return complex(np.cos(angles).mean(), np.sin(angles).mean()) * (1 - 1e-7)
