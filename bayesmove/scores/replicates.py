"""Data sets simulated from a fitted model, and observed as the real one was."""

from dataclasses import replace

import numpy as np

from bayesmove.models.base import Model, Point
from bayesmove.observations.empirical import Tally
from bayesmove.observations.observations import Observations


def replicate(
    model: Model, point: Point, observations: Observations, rng: np.random.Generator
) -> Observations:
    """The same number of lengths, with the same bins, gaps, segments and pattern of censoring."""
    support, starts = observations.support, observations.starts_segment
    restarts = np.ones(observations.n, bool) if starts is None else starts
    length, angle = model.simulate(point, support, restarts, rng)
    if width := support.bin_width:
        length = np.clip(np.floor(length / width + 0.5) * width, support.xmin, support.xmax)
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
    return replace(
        observations,
        length=distinct.real.copy(),
        angle=np.full(len(count), np.nan),
        count=count.astype(float),
        censored=distinct.imag > 0,
    )
