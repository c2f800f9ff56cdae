"""Where the tail starts: the cut-off search of Clauset, Shalizi and Newman (2009).

Each distinct value is a candidate. The one chosen brings the fitted power law closest to the data
above it, in Kolmogorov–Smirnov distance. The search uses the power law's closed forms, since it
fits once for every candidate.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from bayesmove.arrays import FloatArray
from bayesmove.errors import InputError
from bayesmove.observations.empirical import Tally
from bayesmove.observations.observations import CONDITIONED, Observations
from bayesmove.observations.support import Support
from bayesmove.simulate.lengths import power_law_lengths

# A handful of values, or of bins, would fit any curve.
LEAST_VALUES, LEAST_DISTINCT = 10, 5
_MOST_RESAMPLED = 20_000_000
# Bins narrower than this in log x enter the likelihood equation through a series.
_NARROW = 0.02
_kernel = njit(cache=True, nogil=True, error_model="numpy")


@dataclass(frozen=True)
class Cutoff:
    """The search's result. The last three fields need a bootstrap.

    Attributes:
        n_tail: The number of values from `xmin` up.
        xmin_interval, mu_interval: 95% of the results on resampled data.
        p_value: The share of synthetic data sets, with a true power-law tail, that fit worse,
            counting the real one among them.
    """

    xmin: float
    mu: float
    ks_distance: float
    n_tail: int
    xmin_interval: tuple[float, float] | None = None
    mu_interval: tuple[float, float] | None = None
    p_value: float | None = None


def search_cutoff(tally: Tally, support: Support, below: float = np.inf) -> Cutoff | None:
    """The best cut-off under `below`, or None if the values are too few."""
    is_seen = (tally.ended + tally.censored > 0) & (support.left(tally.values) > 0)
    tally = Tally(*(column[is_seen] for column in tally))
    within = tally.ended * (tally.values <= below)
    ended_above, distinct_above = (np.cumsum(counts[::-1])[::-1] for counts in (within, within > 0))
    n_candidates = int(((ended_above > LEAST_VALUES) & (distinct_above >= LEAST_DISTINCT)).sum())
    if not n_candidates:
        return None
    left, reaching = support.left(tally.values), tally.reaching
    logs, spans = np.log(left / left[0]), np.log1p((support.right(tally.values) - left) / left)
    # Σ log(x / candidate) over the values above, built from gaps so that nothing cancels.
    excess = np.cumsum((np.diff(logs) * reaching[1:])[::-1])[::-1]
    slopes = _slopes(excess[:n_candidates], spans, tally.ended)
    best, distance = _closest(slopes, logs, spans, tally.survival())
    xmin = tally.values[best] if support.bin_width else left[best]
    return Cutoff(float(xmin), float(1 + slopes[best]), distance, int(reaching[best]))


@_kernel
def _slopes(excess: FloatArray, spans: FloatArray, ended: FloatArray) -> FloatArray:
    """Each candidate's maximum-likelihood s = mu − 1, from Σ span / (e^(s span) − 1) = excess."""
    n_wide = int((spans > _NARROW).sum())
    moments = np.zeros(4)
    slopes = np.empty(len(excess))
    for i in range(len(spans) - 1, -1, -1):
        if i >= n_wide:
            for which, power in enumerate((0, 1, 2, 4)):
                moments[which] += ended[i] * spans[i] ** power
        if i >= len(excess):
            continue
        total, spread = moments[0], moments[1]
        for j in range(i, n_wide):
            total, spread = total + ended[j], spread + ended[j] * spans[j]
        slope = total / (excess[i] + spread / 2)
        for _ in range(50 if spans[i] else 0):
            side = moments[0] / slope - moments[1] / 2 + slope * moments[2] / 12
            side -= slope**3 * moments[3] / 720
            fall = moments[0] / slope**2
            for j in range(i, n_wide):
                term = spans[j] / np.expm1(slope * spans[j])
                side, fall = side + ended[j] * term, fall + ended[j] * term * (term + spans[j])
            step = (side - excess[i]) / fall
            slope += step
            if abs(step) < 1e-12 * slope:
                break
        slopes[i] = slope
    return slopes


@_kernel
def _closest(
    slopes: FloatArray, logs: FloatArray, spans: FloatArray, survival: FloatArray
) -> tuple[int, float]:
    """The exact minimum, without visiting every value for every candidate.

    Both curves fall, so the ends of a stretch bound the distance inside it; and a candidate is
    dropped as soon as one value shows it to be worse than the best so far.
    """
    best, least, witness = 0, np.inf, 0
    stretches = np.empty((130, 2), np.int64)
    # A sparse pass first, so that the full one starts with a good candidate to beat.
    for stride in (max(len(slopes) // 64, 1), 1):
        for i in range(0, len(slopes), stride):
            stretches[0, 0], stretches[0, 1] = i, len(logs) - 1
            stretches[1] = max(witness, i)
            n_open, distance = 2, 0.0
            while n_open and distance < least:
                n_open -= 1
                first, last = stretches[n_open]
                fitted_high = np.exp(-slopes[i] * (logs[first] - logs[i]))
                fitted_low = np.exp(-slopes[i] * (logs[last] + spans[last] - logs[i]))
                high, low = survival[first] / survival[i], survival[last + 1] / survival[i]
                at_first, at_last = abs(fitted_high - high), abs(fitted_low - low)
                if max(at_first, at_last) > distance:
                    distance = max(at_first, at_last)
                    witness = first if at_first > at_last else last
                if first < last and max(fitted_high - low, high - fitted_low) > distance:
                    middle = (first + last) // 2
                    stretches[n_open, 0], stretches[n_open, 1] = middle + 1, last
                    stretches[n_open + 1, 0], stretches[n_open + 1, 1] = first, middle
                    n_open += 2
            if distance < least:
                best, least = i, distance
    return best, least


def cutoff_of(
    observations: Observations,
    bootstrap: int = 0,
    seed: int = 0,
    report: Callable[[float], None] = lambda _: None,
    below: float = np.inf,
) -> Cutoff | None:
    """Search a whole range of lengths, and again on `bootstrap` data sets of each kind."""
    tally, support = Tally.of(observations), observations.support
    if not support.is_binned and (n_first := observations.left_out.get(CONDITIONED, 0)):
        # The smallest value is not scored, but it is a candidate like any other.
        first = (support.xmin, n_first, 0)
        tally = Tally(
            *(np.insert(column, 0, item) for column, item in zip(tally, first, strict=True))
        )
    best = search_cutoff(tally, support, below)
    if best is None or not bootstrap:
        return best
    n = int(tally.reaching[0])
    if n > _MOST_RESAMPLED:
        raise InputError(f"The bootstrap takes up to {_MOST_RESAMPLED:,} values. Leave it out.")
    rng = np.random.default_rng(seed)
    shares = np.concatenate([tally.ended, tally.censored]) / n
    resampled, synthetic = [], []
    for done in range(bootstrap):
        report(done / bootstrap)
        counts = rng.multinomial(n, shares).astype(float).reshape(2, -1)
        resampled.append(search_cutoff(Tally(tally.values, *counts), support, below))
        if not tally.censored.any():
            synthetic.append(
                search_cutoff(_with_true_tail(tally, best, support, rng), support, below)
            )
    estimates = [(fit.xmin, fit.mu) for fit in resampled if fit] or [(np.nan, np.nan)]
    low, high = np.quantile(estimates, [0.025, 0.975], axis=0, method="nearest").tolist()
    is_worse = [fit.ks_distance >= best.ks_distance for fit in synthetic if fit]
    return replace(
        best,
        xmin_interval=(low[0], high[0]),
        mu_interval=(low[1], high[1]),
        p_value=(sum(is_worse) + 1) / (len(is_worse) + 1) if is_worse else None,
    )


def _with_true_tail(tally: Tally, fit: Cutoff, support: Support, rng: np.random.Generator) -> Tally:
    """The data below the cut-off resampled, and those above drawn from the fitted power law."""
    is_body, n = tally.values < fit.xmin, int(tally.ended.sum())
    counts = rng.multinomial(n, np.append(tally.ended[is_body], fit.n_tail) / n)
    tail = power_law_lengths(1 - rng.random(counts[-1]), fit.mu, fit.xmin - support.bin_width / 2)
    values, repeats = np.unique(support.to_bins(tail), return_counts=True)
    ended = np.concatenate([counts[:-1], repeats]).astype(np.float64)
    return Tally(np.concatenate([tally.values[is_body], values]), ended, np.zeros(len(ended)))
