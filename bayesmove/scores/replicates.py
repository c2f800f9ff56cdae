"""Data sets simulated from a fitted model, and observed as the real one was."""

from dataclasses import replace

import numpy as np

from bayesmove.models.base import Model, Point
from bayesmove.models.distribution import Distribution
from bayesmove.observations.empirical import Tally
from bayesmove.observations.observations import Observations

_MOST_BINS = 5000


def replicate(
    model: Model,
    point: Point,
    observations: Observations,
    rng: np.random.Generator,
    *,
    by_animal: bool = False,
) -> Observations:
    """The same number of lengths, with the same bins, gaps, segments and pattern of censoring.

    With `by_animal`, values that are apart by animal stay so.
    """
    support, starts = observations.support, observations.starts_segment
    is_histogram = starts is None and support.bin_width and not observations.censored.any()
    is_plain = model.is_one_law and observations.zeros is None and not by_animal
    if (
        is_histogram
        and is_plain
        and observations.n > _MOST_BINS
        and (found := _histogram(model, point, observations, rng))
    ):
        values, count = found
        return _as_values(observations, np.zeros(len(count), np.int64), values + 0j, count)
    length, angle = model.simulate(point, observations, rng)
    is_zero = (length == 0) & (observations.zeros is not None)
    length = np.where(is_zero, np.nan, support.to_bins(length))
    if starts is not None:
        is_seen = observations.has_length | observations.is_zero
        # A zero hides the turns into and out of it: the replicate's own zeros, not the real ones.
        hidden, hides = (x | (np.roll(x, 1) & ~starts) for x in (observations.is_zero, is_zero))
        could_turn = observations.has_angle | (
            hidden & is_seen & ~starts & bool(observations.n_angles)
        )
        return replace(
            observations,
            length=np.where(is_seen, length, np.nan),
            angle=np.where(could_turn & ~hides, angle, np.nan),
            zeros=None if observations.zeros is None else is_seen & is_zero,
        )
    censored = length > (support.edges[-1] if support.edges else np.inf)
    if observations.censored.any() and not support.edges:
        tally = Tally.of(observations)
        which = np.searchsorted(1 - tally.still_watched()[1:], rng.random(len(length)), "right")
        stops = np.append(tally.values, np.inf)[which]
        censored = length >= stops - support.bin_width / 2
        length = np.where(censored, stops, length)
    # Lengths were drawn row by row, so each keeps its animal.
    rows = np.repeat(np.arange(len(observations.count)), observations.scored_count.astype(int))
    firsts = (
        [own[0] for own in observations.animal_rows.values()] if model.animals or by_animal else [0]
    )
    parts = np.split(
        np.where(is_zero, 0, length) + 1j * censored, np.searchsorted(rows, firsts[1:])
    )
    distinct, counts = zip(*(np.unique(each, return_counts=True) for each in parts), strict=True)
    places = np.repeat(firsts, [len(each) for each in counts])
    return _as_values(observations, places, np.concatenate(distinct), np.concatenate(counts))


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
        further = Distribution.at(model, support, point).quantile(
            1 - beyond[-1] * rng.uniform(1e-9, 1, n_further)
        )
    values, counts = np.append(values, further), np.append(count, np.ones(n_further))
    return values[counts > 0], counts[counts > 0]


def _as_values(
    observations: Observations, rows: np.ndarray, distinct: np.ndarray, count: np.ndarray
) -> Observations:
    """Each value takes the place of one of `rows`. An imaginary part marks a censored one."""
    zeros = None if observations.zeros is None else distinct == 0
    return replace(
        observations.rows(rows),
        length=distinct.real.copy() if zeros is None else np.where(zeros, np.nan, distinct.real),
        count=count.astype(float),
        censored=distinct.imag > 0,
        zeros=zeros,
    )
