"""Whether differences between animals account for a heavy tail, or for runs of like steps.

Pooling animals that differ gives both (Petrovskii, Mashanova and Jansen 2011). Each is measured
twice, ignoring the animals and then within each, by statistics that need no fit.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.observations.observations import Observations

_DIFFER = 0.01
# In standard errors.
_CLEAR = 3.0


class AnimalEffects(NamedTuple):
    """What is left of the pooled pattern within animals.

    Attributes:
        p_alike: Of Kruskal and Wallis's test that the animals' lengths and turns are alike.
        explain_heavy_tail: They differ, and only pooled are lengths more spread than exponential.
        explain_runs: They differ, and only pooled does a step resemble the one before.
    """

    p_alike: float
    explain_heavy_tail: bool
    explain_runs: bool

    @property
    def differ(self) -> bool:
        return self.p_alike < _DIFFER


def animal_effects(observations: Observations) -> AnimalEffects | None:
    """None unless several animals have several lengths each."""
    apart = observations.animals_apart()
    if apart.sample.animals is None:
        return None
    # Lengths of no known animal have the code -1, and count as one more.
    animal, scored = apart.sample.animals.codes[apart.index].astype(np.int64) + 1, apart.has_length
    if (np.bincount(animal[scored], apart.count[scored]) > 1).sum() < 2:
        return None
    measures = [apart.length, np.cos(apart.angle)] if apart.n_angles else [apart.length]
    p_values = [_kruskal_wallis(measure, apart.count, animal) for measure in measures]
    everyone = np.zeros(len(animal), np.int64)

    pooled, within = (
        _overdispersion(apart.excess, apart.count[scored], groups[scored])
        for groups in (everyone, animal)
    )
    explain_heavy_tail = p_values[0] < _DIFFER and pooled > _CLEAR > within

    p_alike, explain_runs = min(min(p_values) * len(p_values), 1), False
    if apart.starts_segment is not None and p_alike < _DIFFER:
        pooled, within = (
            max(_serial(measure, apart.starts_segment, groups) for measure in measures)
            for groups in (everyone, animal)
        )
        explain_runs = within < min(_CLEAR, pooled / 2)
    return AnimalEffects(p_alike, bool(explain_heavy_tail), bool(explain_runs))


def _kruskal_wallis(values: FloatArray, count: FloatArray, animal: IntArray) -> float:
    """SciPy's takes no counts."""
    known = np.isfinite(values)
    count = count[known]
    animal = animal[known]
    which = np.unique(values[known], return_inverse=True)[1]
    tied = np.bincount(which, count)
    rank = (np.cumsum(tied) - (tied + count.sum()) / 2)[which]
    sizes, totals = np.bincount(animal, count), np.bincount(animal, count * rank)
    between = (totals[sizes > 0] ** 2 / sizes[sizes > 0]).sum()
    if (sizes > 0).sum() < 2 or len(tied) < 2:
        return 1.0
    return float(chdtrc((sizes > 0).sum() - 1, (count.sum() - 1) * between / (count @ rank**2)))


def _overdispersion(excess: FloatArray, count: FloatArray, group: IntArray) -> float:
    """Greenwood's statistic, summed over groups, in standard errors above an exponential's."""
    n, total, squares = (np.bincount(group, count * excess**power) for power in range(3))
    usable = (n > 1) & (total > 0)
    n, greenwood = n[usable], squares[usable] / total[usable] ** 2
    variance = 4 * (n - 1) / ((n + 1) ** 2 * (n + 2) * (n + 3))
    return float(n**2 @ (greenwood - 2 / (n + 1)) / np.sqrt(n**4 @ variance))


def _serial(values: FloatArray, starts_segment: BoolArray, group: IntArray) -> float:
    """The correlation of successive ranks within groups, in standard errors from a shuffle's."""
    by_group = pd.Series(values).groupby(group)
    n = by_group.transform("count").to_numpy()
    rank = by_group.rank().to_numpy() - (n + 1) / 2
    variance = pd.Series(rank**2).groupby(group).transform("mean").to_numpy()
    with np.errstate(all="ignore"):
        products = (rank * np.roll(rank, 1) / variance + 1 / (n - 1))[~starts_segment]
    products = products[np.isfinite(products)]
    return float(abs(products.sum()) / np.sqrt(max(len(products), 1)))
