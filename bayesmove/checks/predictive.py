"""Posterior predictive checks of the longest length, the turns, and the order of the lengths."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from bayesmove.arrays import FloatArray
from bayesmove.checks.goodness import beyond_replicates
from bayesmove.checks.replicates import replicate
from bayesmove.models.candidate import Candidate
from bayesmove.models.predictions import survival
from bayesmove.observations.empirical import Tally
from bayesmove.observations.observations import Observations
from bayesmove.symbolic import Point, against_rows, points_in, thinned

# Five checks at most share 0.2%, which the tests of lengths leave of the 1% level.
LEVEL_OF_EACH = 0.0004
# With many observations the statistics are so nearly normal that few replicates describe them.
_REPLICATES, _FEW_REPLICATES, _MANY_ROWS = 100, 25, 5000
_LEAST_PAIRS = 10


@dataclass(frozen=True)
class Check:
    """A statistic of the data, the range that holds it in 95% of replicates, and a two-sided p."""

    name: str
    observed: float
    low: float
    high: float
    p_value: float

    @property
    def passes(self) -> bool:
        return self.p_value >= LEVEL_OF_EACH


def predictive_checks(candidate: Candidate, draws: Point, rng: np.random.Generator) -> list[Check]:
    observations = candidate.observations
    draws = thinned(draws, _REPLICATES if len(observations) <= _MANY_ROWS else _FEW_REPLICATES)
    checks = [_longest(candidate, draws)]
    if not (observed := _statistics(observations)):
        return checks
    replicates = [_statistics(replicate(candidate, point, rng)) for point in points_in(draws)]
    for name, statistic in observed.items():
        values = np.array([statistics[name] for statistics in replicates if name in statistics])
        above = beyond_replicates(values, statistic)
        low, high = np.quantile(values, [0.025, 0.975], method="weibull").tolist()
        checks.append(Check(name, statistic, low, high, 2 * min(above, 1 - above)))
    return checks


def _statistics(observations: Observations) -> dict[str, float]:
    statistics = {}
    if observations.n_angles >= _LEAST_PAIRS:
        turn = np.exp(1j * observations.angle[observations.has_angle])
        statistics["mean cosine of turns"] = float(turn.real.mean())
        statistics["mean sine of turns"] = float(turn.imag.mean())
        statistics["mean cosine of doubled turns"] = float((turn**2).real.mean())
    if observations.starts_segment is not None:
        known = observations.has_length
        is_pair = known[1:] & known[:-1] & ~observations.starts_segment[1:]
        if is_pair.sum() >= _LEAST_PAIRS:
            # Ranks, since a heavy tail has no variance.
            rank = np.zeros(len(known))
            rank[known] = rankdata(observations.length[known]) - (known.sum() + 1) / 2
            together = (rank[1:] * rank[:-1])[is_pair].mean()
            statistics["autocorrelation of lengths"] = float(together / (rank[known].var() or 1))
    return statistics


def _longest(candidate: Candidate, draws: Point) -> Check:
    """The longest of n lengths has the distribution F(x)^n, so no simulation is needed."""
    observations = candidate.observations
    support, tally = observations.support, Tally.of(observations)
    longest, watched = tally.values[-1], tally.still_watched()
    ends = np.array([support.left(longest), support.right(longest)])

    def none_reach(edges: FloatArray, still_watched: FloatArray) -> FloatArray:
        inside = np.clip(edges, support.lower, support.upper)
        beyond = np.nan_to_num(survival(candidate, inside, against_rows(draws)))
        with np.errstate(divide="ignore"):
            logs = np.log1p(-np.minimum(beyond * still_watched, 1))
        return np.exp(observations.n * logs).mean(axis=0)

    shorter, no_longer = none_reach(ends, watched[-2:])
    # A bound taken from the data is met by construction.
    p_value = min(2 * no_longer, 1 if ends[1] >= support.upper else 2 * (1 - shorter), 1)
    # Dense near the longest length, and reaching from e^-18 to e^200 times it.
    multiples = np.exp(np.sinh(np.linspace(-4.3, 6.7, 100)) / 2)
    grid = support.lower + (longest - support.lower) * multiples
    below = none_reach(grid, watched[np.searchsorted(tally.values, grid)])
    limits = (
        np.exp(np.interp([0.025, 0.975], below, np.log(grid - support.lower), right=np.inf))
        + support.lower
    )
    low, high = np.minimum(limits, support.upper).tolist()
    return Check("longest length", float(longest), low, high, float(p_value))
