"""The G-test and the Kolmogorov–Smirnov test of a model's lengths.

Neither statistic has its textbook distribution once parameters are estimated or values are binned
or censored, so both are referred to a parametric bootstrap.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc, stdtr, xlogy

from bayesmove.arrays import FloatArray
from bayesmove.checks.replicates import replicate
from bayesmove.checks.residuals import ranks
from bayesmove.inference.search import refit
from bayesmove.models.candidate import Candidate
from bayesmove.models.distribution import Distribution
from bayesmove.models.predictions import is_one_law, survival
from bayesmove.symbolic import Point

# Each test's part of the 1% level; the predictive checks have the rest.
LEVEL_OF_EACH = 0.004
_LEAST_EXPECTED = 5
# Besag and Clifford's sequential test: stop once this many replicates are as extreme.
_ENOUGH_EXCEEDANCES, _MOST_REPLICATES = 6, 100
# Below this, the textbook p-value, which errs on the high side, settles the matter.
_HOPELESS = 1e-5
_MOST_SIMULATED = 2_000_000


@dataclass(frozen=True)
class Goodness:
    """Tests of the lengths at the maximum-likelihood point.

    Attributes:
        ks_distance: The largest difference between the observed and the fitted survival.
        n_replicates: The size of the bootstrap; 0 if the p-values are the textbook upper bounds.
        place: The G-test's cell that is furthest from its expected count, in words.
        observed, expected: That cell's counts.
    """

    g_statistic: float
    g_df: int
    g_p_value: float
    ks_distance: float
    ks_p_value: float
    n_replicates: int
    place: str
    observed: float
    expected: float

    @property
    def passes(self) -> bool:
        return min(self.g_p_value, self.ks_p_value) >= LEVEL_OF_EACH


def goodness_of_fit(
    candidate: Candidate, values: FloatArray, rng: np.random.Generator
) -> Goodness | None:
    """Test the lengths under the fit `values`. None if the data are too few for a test."""
    point, n = candidate.layout.as_point(values), candidate.observations.n
    cells = _Cells(candidate, point)
    edges = cells.edges(point)
    if len(edges) - 2 <= candidate.pooled.n_length_parameters:
        return None
    observed, deviances, distance = cells.compare(candidate, point)
    statistics = np.array([deviances.sum(), distance])
    # Estimation, bins and censoring can only shrink the statistics, so these are upper bounds.
    p_values = np.array(
        [chdtrc(len(edges) - 2, statistics[0]), min(2 * np.exp(-2 * n * distance**2), 1)]
    )
    n_replicates = 0
    if can_bootstrap(candidate) and p_values.min() > _HOPELESS and n <= _MOST_SIMULATED:
        replicates = _bootstrap(candidate, values, cells, statistics, rng)
        n_replicates = len(replicates)
        # On these scales the two statistics are close to normal.
        scales: tuple[Any, ...] = (np.cbrt, lambda distances: np.log(distances + 1e-12))
        p_values = np.array(
            [_p_value(f(replicates[:, i]), f(statistics[i])) for i, f in enumerate(scales)]
        )

    worst = int(deviances.argmax())
    return Goodness(
        g_statistic=float(statistics[0]),
        g_df=max(len(edges) - 2 - candidate.n_length_parameters, 0),
        g_p_value=float(p_values[0]),
        ks_distance=distance,
        ks_p_value=float(p_values[1]),
        n_replicates=n_replicates,
        place=cells.place(1 - edges[worst + 1], 1 - edges[worst]),
        observed=float(observed[worst]),
        expected=float(n * (edges[worst + 1] - edges[worst])),
    )


def can_bootstrap(candidate: Candidate) -> bool:
    """Each replicate is refitted, which for every animal or latent variable would take too long."""
    return not (candidate.groups or candidate.layout.has_latent)


class _Cells:
    """Cells of nearly equal probability, as ranges of survival probability."""

    def __init__(self, candidate: Candidate, point: Point) -> None:
        n, support = candidate.observations.n, candidate.observations.support
        self.candidate = candidate
        self.law = (
            Distribution.at(candidate.model, support, point) if is_one_law(candidate) else None
        )
        self.even = np.linspace(0, 1, max(int(min(2 * n**0.4, n / _LEAST_EXPECTED)), 1) + 1)
        self.ends = (
            self._on_bin_edges(self.law, point, n) if self.law and support.is_binned else None
        )

    def _on_bin_edges(self, law: Distribution, point: Point, n: int) -> FloatArray:
        """The length at which each cell ends, falling. Cells that are too small are joined."""
        support = law.support
        values = law.quantile(1 - self.even[1:-1])
        # Both edges of each bin are candidates, so that a crowded bin is a cell of its own.
        ends = np.unique([support.left(values), support.right(values)])[::-1]
        ends = ends[ends <= (support.edges[-1] if support.edges else np.inf)]
        beyond = np.nan_to_num(survival(self.candidate, ends, point))
        least, reached, kept = max(_LEAST_EXPECTED / n, self.even[1] / 2), 0.0, []
        for end, edge in zip(ends, beyond, strict=True):
            if edge - reached >= least and 1 - edge >= least:
                reached = edge
                kept.append(end)
        return np.array(kept)

    def edges(self, point: Point) -> FloatArray:
        if self.ends is None:
            return self.even
        return np.concatenate([[0], survival(self.candidate, self.ends, point), [1]])

    def compare(self, candidate: Candidate, point: Point) -> tuple[FloatArray, FloatArray, float]:
        """Each cell's count and its part of G, and the KS distance."""
        corners, shares = ranks(candidate, point).cumulative()
        edges, n = self.edges(point), candidate.observations.n
        below = np.concatenate([[0], np.interp(edges[1:-1], corners, shares), [1]])
        observed = n * np.maximum(np.diff(below), 0)
        expected = n * np.maximum(np.diff(edges), 1e-300)
        deviances = 2 * (xlogy(observed, observed / expected) - observed + expected)
        return observed, deviances, float(np.abs(shares - corners).max())

    def place(self, low: float, high: float) -> str:
        """A range of the distribution function, in words."""
        if self.law is None:
            return f"between percentiles {100 * low:.3g} and {100 * high:.3g} of the forecasts"
        first, last = self.law.quantile([low + 1e-9, high - 1e-9 * (high < 1)])
        if first == last:
            return f"at {first:.5g}"
        return f"from {first:.5g} " + ("up" if np.isinf(last) else f"to {last:.5g}")


def _bootstrap(
    candidate: Candidate,
    values: FloatArray,
    cells: _Cells,
    statistics: FloatArray,
    rng: np.random.Generator,
) -> FloatArray:
    replicates: list[list[float]] = []
    exceedances = np.zeros(2)
    while len(replicates) < _MOST_REPLICATES and exceedances.min() < _ENOUGH_EXCEEDANCES:
        synthetic = candidate.on(replicate(candidate, candidate.layout.as_point(values), rng))
        _, deviances, distance = cells.compare(
            synthetic, candidate.layout.as_point(refit(synthetic, values))
        )
        replicates.append([deviances.sum(), distance])
        exceedances += replicates[-1] >= statistics * (1 - 1e-9)
    return np.array(replicates)


def _p_value(replicates: FloatArray, statistic: float) -> float:
    as_extreme = np.flatnonzero(replicates >= statistic - 1e-9)
    if len(as_extreme) >= _ENOUGH_EXCEEDANCES:
        return len(as_extreme) / len(replicates)
    return min(
        float(beyond_replicates(replicates, statistic)), _ENOUGH_EXCEEDANCES / len(replicates)
    )


def beyond_replicates(replicates: FloatArray, statistic: float) -> float:
    """P(one more replicate ≥ statistic) if they are normal, so it can be below 1/count."""
    n = len(replicates)
    spread = max(replicates.std(ddof=1), 1e-12) * np.sqrt(1 + 1 / n)
    return float(stdtr(n - 1, (replicates.mean() - statistic) / spread))
