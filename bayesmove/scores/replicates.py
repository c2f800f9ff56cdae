"""Data sets simulated from a fitted model, and observed as the real one was."""

from dataclasses import replace

import numpy as np

from bayesmove.models.base import Model, Point
from bayesmove.models.distribution import Distribution
from bayesmove.observations.empirical import Tally
from bayesmove.observations.observations import Observations
from bayesmove.observations.support import to_bins

_MOST_BINS = 5000


def replicate(
    model: Model, point: Point, observations: Observations, rng: np.random.Generator
) -> Observations:
    """The same number of lengths, with the same bins, gaps, segments and pattern of censoring."""
    support, starts = observations.support, observations.starts_segment
    is_histogram = starts is None and support.bin_width and not observations.censored.any()
    if (
        is_histogram
        and observations.n > _MOST_BINS
        and (found := _histogram(model, point, observations, rng))
    ):
        return _as_values(observations, *found)
    restarts = np.ones(observations.n, bool) if starts is None else starts
    length, angle = model.simulate(point, support, restarts, rng)
    if width := support.bin_width:
        length = np.clip(to_bins(length, width), support.xmin, support.xmax)
    if starts is not None:
        return replace(
            observations,
            length=np.where(observations.has_length, length, np.nan),
            angle=np.where(observations.has_angle, angle, np.nan),
        )
    censored = np.zeros(len(length), bool)
    if observations.censored.any():
        tally = Tally.of(observations)
        which = np.searchsorted(1 - tally.still_watched()[1:], rng.random(len(length)), "right")
        stops = np.append(tally.values, np.inf)[which]
        censored = length >= stops - width / 2
        length = np.where(censored, stops, length)
    distinct, count = np.unique(length + 1j * censored, return_counts=True)
    return _as_values(observations, distinct, count)


def _histogram(
    model: Model, point: Point, observations: Observations, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray] | None:
    """Values and counts, at a cost that does not grow with n. None if they need too many bins."""
    support, n = observations.support, observations.n
    values = support.xmin + support.bin_width * np.arange(_MOST_BINS)
    values = values[values < support.upper]
    edges = np.minimum(values + support.bin_width / 2, support.upper)
    beyond = np.clip(np.nan_to_num(model.survival(edges, support, point)), 0, 1)
    beyond = np.minimum.accumulate(beyond)
    if n * beyond[-1] > _MOST_BINS:
        return None
    *count, n_further = rng.multinomial(n, -np.diff(beyond, prepend=1, append=0))
    further = np.empty(0)
    if n_further:
        further = Distribution(model, support, point).quantile(
            1 - beyond[-1] * rng.uniform(1e-9, 1, n_further)
        )
    values, counts = np.append(values, further), np.append(count, np.ones(n_further))
    return values[counts > 0], counts[counts > 0]


def _as_values(observations: Observations, distinct: np.ndarray, count: np.ndarray) -> Observations:
    """An imaginary part marks a censored value."""
    return replace(
        observations,
        length=distinct.real.copy(),
        angle=np.full(len(count), np.nan),
        count=count.astype(float),
        censored=distinct.imag > 0,
    )
