"""Ways to sort observations into components, each a start for the search for a maximum."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.observations.observations import Observations

_SHARES = (0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99)
# A component may serve only the few most extreme observations.
_FEW = (1, 3)
_MOST_WAYS = 60


def partitions(observations: Observations, n_groups: int) -> Iterator[IntArray]:
    """Label the rows by thresholds on length, and on the size of the turn."""
    yield from by_thresholds(observations.length, observations.count, n_groups)
    if observations.angles != "none":
        yield from by_thresholds(np.cos(observations.angle), observations.count, n_groups)


def by_thresholds(
    measure: FloatArray,
    count: FloatArray,
    n_groups: int,
    shares: tuple[float, ...] = _SHARES,
    few: tuple[int, ...] = _FEW,
) -> Iterator[IntArray]:
    """Every way to cut a measure at some of its quantiles. A missing measure gets label -1."""
    known: BoolArray = np.isfinite(measure)
    if not known.any():
        return
    distinct = np.unique(measure[known])
    quantiles = np.quantile(measure[known], shares, weights=count[known], method="inverted_cdf")
    extremes = [distinct[i] for n in few if n < len(distinct) for i in (n - 1, -n - 1)]
    thresholds = np.unique([*quantiles, *extremes])
    ways = list(combinations(thresholds[thresholds < distinct[-1]], n_groups - 1))
    for cuts in ways[:: len(ways) // _MOST_WAYS + 1]:
        yield np.where(known, np.searchsorted(cuts, measure), -1)
