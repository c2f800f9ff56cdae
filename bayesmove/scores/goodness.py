"""The G-test of a model's lengths: the absolute check."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy
from scipy.stats import chi2

from bayesmove.arrays import FloatArray
from bayesmove.models.base import Model, Point
from bayesmove.models.data import Bounds
from bayesmove.models.distribution import Distribution
from bayesmove.observations.observations import Observations

LEVEL = 0.01
_LEAST_EXPECTED = 5


@dataclass(frozen=True)
class GTest:
    """A G-test on cells of nearly equal probability.

    Attributes:
        gap: The largest difference between the observed and the fitted survival, as a share.
        place: The cell that is furthest from its expected count, in words.
        observed: That cell's count.
        expected: The count that the model expects there.
    """

    statistic: float
    df: int
    p_value: float
    gap: float
    place: str
    observed: float
    expected: float

    @property
    def passes(self) -> bool:
        return self.p_value >= LEVEL


def g_test(model: Model, point: Point, observations: Observations) -> GTest | None:
    """Test the lengths at the maximum-likelihood point. None if the data are too few for a test.

    Under the model each length's survival probability, given the earlier steps, is uniform.
    """
    support, n = observations.support, observations.n
    parameters = model.length_parameters(Bounds.of(support))
    lengths = Distribution(model, support, {each.name: point[each.name] for each in parameters})
    edges = np.linspace(0, 1, max(int(min(2 * n**0.4, n / _LEAST_EXPECTED)), 1) + 1)
    if support.bin_width and not model.has_memory:
        edges = _on_bin_edges(edges, lengths, n)
    df = len(edges) - 2 - sum(each.n_free for each in parameters)
    if df < 1:
        return None

    observed = _count_cells(edges, *_survival_ranges(model, point, observations))
    expected = n * np.diff(edges)
    deviances = 2 * (xlogy(observed, observed / expected) - observed + expected)
    worst = int(deviances.argmax())
    low, high = 1 - edges[worst + 1], 1 - edges[worst]
    if model.has_memory:
        place = f"between percentiles {100 * low:.3g} and {100 * high:.3g} of the forecasts"
    else:
        first, last = lengths.quantile([low + 1e-9, high - 1e-9 * (high < 1)])
        place = f"from {first:.4g} " + ("up" if np.isinf(last) else f"to {last:.4g}")
        place = f"at {first:.4g}" if first == last else place
    return GTest(
        statistic=float(deviances.sum()),
        df=df,
        p_value=float(chi2.sf(deviances.sum(), df)),
        gap=float(np.abs(np.cumsum(observed - expected)).max() / n),
        place=place,
        observed=float(observed[worst]),
        expected=float(expected[worst]),
    )


def _on_bin_edges(edges: FloatArray, lengths: Distribution, n: int) -> FloatArray:
    """Move cell edges to the ends of bins, and join cells that become too small."""
    values = lengths.quantile(1 - edges[1:-1])
    # Each value's two edges are candidates, so that a crowded bin is a cell of its own.
    candidates = np.concatenate([values, values - lengths.support.bin_width])
    snapped = np.exp(lengths.logsf(np.unique(candidates)))[::-1]
    least = max(_LEAST_EXPECTED / n, edges[1] / 2)
    kept = [0.0]
    for edge in snapped:
        if edge - kept[-1] >= least and 1 - edge >= least:
            kept.append(edge)
    return np.array([*kept, 1.0])


def _survival_ranges(
    model: Model, point: Point, observations: Observations
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The range in which each length's survival probability lies, and the length's count."""
    support, scored = observations.support, observations.has_length
    left = np.where(scored, observations.length, support.xmin) - support.bin_width / 2
    high = low = model.forecast_survival(left, point, observations)
    if support.bin_width:
        right = np.minimum(left + support.bin_width, support.upper)
        low = model.forecast_survival(right, point, observations)
    low = np.where(observations.censored, 0.0, low)
    # At the upper bound the survival is 0, whose logarithm a mixture cannot add up.
    low, high = (np.clip(np.nan_to_num(each[scored]), 0, 1) for each in (low, high))
    return low, high, observations.count[scored]


def _count_cells(
    edges: FloatArray, low: FloatArray, high: FloatArray, count: FloatArray
) -> FloatArray:
    """Counts between the edges. A range that spans several cells is shared among them."""
    first, last = np.searchsorted(edges[1:-1], [low, high])
    spans = first < last
    observed = np.bincount(first[~spans], count[~spans], len(edges) - 1)
    low, high, count = low[spans], high[spans], count[spans]
    below = [count @ np.clip((edge - low) / (high - low), 0, 1) for edge in edges]
    return observed + np.maximum(np.diff(below), 0)
