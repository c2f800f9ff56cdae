"""Data sets simulated from a fitted model, and observed as the real one was."""

from dataclasses import replace

import numpy as np

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.models.candidate import Candidate
from bayesmove.models.distribution import Distribution
from bayesmove.models.predictions import blurred, is_one_law, simulate, survival
from bayesmove.observations.empirical import as_recorded
from bayesmove.observations.observations import Observations
from bayesmove.observations.select import distinct
from bayesmove.observations.streams import ANGLE, LENGTH
from bayesmove.symbolic import Point
from bayesmove.tracks.samples import has_no_turn

_MOST_BINS = 5000


def replicate(
    candidate: Candidate, point: Point, rng: np.random.Generator, *, by_animal: bool = False
) -> Observations:
    """The same number of lengths, with the same bins, gaps, segments and pattern of censoring.

    With `by_animal`, values that are apart by animal stay so.
    """
    real = candidate.observations
    if not by_animal and (histogram := _histogram(candidate, point, rng)):
        return histogram
    drawn = simulate(candidate, point, rng)
    drawn[LENGTH], censored = as_recorded(drawn[LENGTH], real, rng)
    if real.starts_segment is not None:
        return _as_steps(real, blurred(drawn, real, drawn[LENGTH], rng), real.starts_segment)
    # Lengths were drawn row by row, so each keeps its row's animal and item.
    rows = np.repeat(np.arange(len(real)), real.scored_count.astype(int))
    if candidate.model.lengths[0].varies_by_item:
        return _as_values(real, rows, drawn[LENGTH], censored, np.ones(len(rows)))
    firsts = (
        [rows[0] for rows in real.animal_rows.values()] if candidate.animals or by_animal else [0]
    )
    kept, counts = [], []
    for part in np.split(np.arange(len(rows)), np.searchsorted(rows, firsts[1:])):
        first, which = distinct(drawn[LENGTH][part], censored[part])
        kept.append(part[first])
        counts.append(np.bincount(which))
    chosen = np.concatenate(kept)
    return _as_values(
        real, rows[chosen], drawn[LENGTH][chosen], censored[chosen], np.concatenate(counts)
    )


def _as_steps(real: Observations, drawn: dict[str, FloatArray], starts: BoolArray) -> Observations:
    is_seen = {name: stream.is_scored for name, stream in real.streams.items()}
    if real.has_zero_mass and ANGLE in is_seen:
        # A zero hides the turns into and out of it: the replicate's own zeros, not the real ones.
        was_hidden = has_no_turn(real.is_zero, starts) & is_seen[LENGTH] & ~starts
        is_seen[ANGLE] = (is_seen[ANGLE] | was_hidden) & ~has_no_turn(drawn[LENGTH] == 0, starts)
    return real.with_steps({name: np.where(is_seen[name], drawn[name], np.nan) for name in drawn})


def _histogram(candidate: Candidate, point: Point, rng: np.random.Generator) -> Observations | None:
    """A replicate of many binned values, at a cost that does not grow with their number."""
    real = candidate.observations
    support, n = real.support, real.n
    is_plain = is_one_law(candidate) and not (real.has_zero_mass or real.censored.any())
    if not (is_plain and real.starts_segment is None and support.bin_width and n > _MOST_BINS):
        return None
    values = support.xmin + support.bin_width * np.arange(_MOST_BINS)
    values = values[values < support.upper]
    edges = np.minimum(values + support.bin_width / 2, support.upper)
    beyond = np.minimum.accumulate(np.clip(np.nan_to_num(survival(candidate, edges, point)), 0, 1))
    if n * beyond[-1] > _MOST_BINS:
        return None
    *count, n_further = rng.multinomial(n, -np.diff(beyond, prepend=1, append=0))
    if n_further:
        shares = 1 - beyond[-1] * rng.uniform(1e-9, 1, n_further)
        values = np.append(
            values, Distribution.at(candidate.model, support, point).quantile(shares)
        )
    counts = np.append(count, np.ones(n_further))
    rows = np.zeros((counts > 0).sum(), np.int64)
    return _as_values(real, rows, values[counts > 0], rows > 0, counts[counts > 0])


def _as_values(
    real: Observations, rows: IntArray, values: FloatArray, censored: BoolArray, count: np.ndarray
) -> Observations:
    """Each value takes the place of one of `rows`."""
    lengths = real.streams[LENGTH]
    lengths = replace(
        lengths, values=values, censored=None if lengths.censored is None else censored
    )
    return replace(real.rows(rows), streams={LENGTH: lengths}, count=count.astype(float))
