"""The G-test and the Kolmogorov–Smirnov test of a model's lengths.

Neither statistic has its textbook distribution once parameters are estimated or values are binned
or censored, so both are referred to a parametric bootstrap.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc, stdtr, xlogy

from bayesmove.arrays import FloatArray
from bayesmove.inference.compiled import Compiled
from bayesmove.inference.search import Surface, climb
from bayesmove.models.base import Model, Point
from bayesmove.models.data import Bounds
from bayesmove.models.distribution import Distribution
from bayesmove.models.layout import Layout
from bayesmove.observations.observations import Observations
from bayesmove.scores.replicates import replicate
from bayesmove.scores.residuals import ranks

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
    layout: Layout, values: FloatArray, observations: Observations, rng: np.random.Generator
) -> Goodness | None:
    """Test the lengths under the fit `values`. None if the data are too few for a test.

    The bootstrap needs a compiled model. Any other gets the textbook p-values.
    """
    model, point, n = layout.model, layout.as_point(values), observations.n
    parameters = model.length_parameters(Bounds.of(observations.support))
    law = Distribution.at(model, observations.support, point)
    cells = _Cells(law, n)
    edges = cells.edges(point)
    df = len(edges) - 2 - sum(each.n_free for each in parameters)
    if df < 1:
        return None
    observed, deviances, distance = cells.compare(model, point, observations)
    found = np.array([deviances.sum(), distance])
    # Estimation, bins and censoring can only shrink the statistics, so these are upper bounds.
    p_values = np.array(
        [chdtrc(len(edges) - 2, found[0]), min(2 * np.exp(-2 * n * distance**2), 1)]
    )
    n_replicates = 0
    if isinstance(layout, Compiled) and p_values.min() > _HOPELESS and n <= _MOST_SIMULATED:
        replicates = _bootstrap(layout, values, observations, cells, found, rng)
        n_replicates = len(replicates)
        # On these scales the two statistics are close to normal.
        scales: tuple[Any, ...] = (np.cbrt, lambda distances: np.log(distances + 1e-12))
        p_values = np.array(
            [_p_value(f(replicates[:, i]), f(found[i])) for i, f in enumerate(scales)]
        )

    worst = int(deviances.argmax())
    return Goodness(
        g_statistic=float(found[0]),
        g_df=df,
        g_p_value=float(p_values[0]),
        ks_distance=distance,
        ks_p_value=float(p_values[1]),
        n_replicates=n_replicates,
        place=_place(law, 1 - edges[worst + 1], 1 - edges[worst]),
        observed=float(observed[worst]),
        expected=float(n * (edges[worst + 1] - edges[worst])),
    )


class _Cells:
    """Cells of nearly equal probability, as ranges of survival probability."""

    def __init__(self, law: Distribution, n: int) -> None:
        self.law = law
        self.even = np.linspace(0, 1, max(int(min(2 * n**0.4, n / _LEAST_EXPECTED)), 1) + 1)
        self.ends = (
            self._on_bin_edges(n) if law.support.is_binned and law.model.is_one_law else None
        )

    def _on_bin_edges(self, n: int) -> FloatArray:
        """The length at which each cell ends, falling. Cells that are too small are joined."""
        law, support = self.law, self.law.support
        values = law.quantile(1 - self.even[1:-1])
        # Both edges of each bin are candidates, so that a crowded bin is a cell of its own.
        ends = np.unique([support.left(values), support.right(values)])[::-1]
        ends = ends[ends <= (support.edges[-1] if support.edges else np.inf)]
        beyond = np.nan_to_num(law.model.survival(ends, support, law.parameters))
        least, reached, kept = max(_LEAST_EXPECTED / n, self.even[1] / 2), 0.0, []
        for end, edge in zip(ends, beyond, strict=True):
            if edge - reached >= least and 1 - edge >= least:
                reached = edge
                kept.append(end)
        return np.array(kept)

    def edges(self, point: Point) -> FloatArray:
        if self.ends is None:
            return self.even
        return np.concatenate(
            [[0], self.law.model.survival(self.ends, self.law.support, point), [1]]
        )

    def compare(
        self, model: Model, point: Point, observations: Observations
    ) -> tuple[FloatArray, FloatArray, float]:
        """Each cell's count and its part of G, and the KS distance."""
        corners, shares = ranks(model, point, observations).cumulative()
        edges = self.edges(point)
        below = np.concatenate([[0], np.interp(edges[1:-1], corners, shares), [1]])
        observed = observations.n * np.maximum(np.diff(below), 0)
        expected = observations.n * np.maximum(np.diff(edges), 1e-300)
        deviances = 2 * (xlogy(observed, observed / expected) - observed + expected)
        return observed, deviances, float(np.abs(shares - corners).max())


def _bootstrap(
    compiled: Compiled,
    values: FloatArray,
    observations: Observations,
    cells: _Cells,
    found: FloatArray,
    rng: np.random.Generator,
) -> FloatArray:
    replicates: list[list[float]] = []
    exceedances = np.zeros(2)
    while len(replicates) < _MOST_REPLICATES and exceedances.min() < _ENOUGH_EXCEEDANCES:
        synthetic = replicate(compiled.model, compiled.as_point(values), observations, rng)
        surface = Surface(compiled, observations, synthetic)
        refit = climb(surface, surface.to_coordinates(values), surface.box, tolerance=1e-7)[0]
        point = compiled.as_point(surface.to_values(refit))
        _, deviances, distance = cells.compare(compiled.model, point, synthetic)
        replicates.append([deviances.sum(), distance])
        exceedances += replicates[-1] >= found * (1 - 1e-9)
    return np.array(replicates)


def _p_value(replicates: FloatArray, found: float) -> float:
    as_extreme = np.flatnonzero(replicates >= found - 1e-9)
    if len(as_extreme) >= _ENOUGH_EXCEEDANCES:
        return len(as_extreme) / len(replicates)
    return min(float(beyond_replicates(replicates, found)), _ENOUGH_EXCEEDANCES / len(replicates))


def beyond_replicates(replicates: FloatArray, found: float) -> float:
    """P(one more replicate ≥ found) if they are normal, which reaches further than their count."""
    n = len(replicates)
    spread = max(replicates.std(ddof=1), 1e-12) * np.sqrt(1 + 1 / n)
    return float(stdtr(n - 1, (replicates.mean() - found) / spread))


def _place(law: Distribution, low: float, high: float) -> str:
    if not law.model.is_one_law:
        return f"between percentiles {100 * low:.3g} and {100 * high:.3g} of the forecasts"
    first, last = law.quantile([low + 1e-9, high - 1e-9 * (high < 1)])
    if first == last:
        return f"at {first:.5g}"
    return f"from {first:.5g} " + ("up" if np.isinf(last) else f"to {last:.5g}")
