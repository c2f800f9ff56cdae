"""The χ² test of whether groups share one distribution of lengths or durations."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from bayesmove.errors import InputError
from bayesmove.tracks.samples import Sample, Values

_LEAST_EXPECTED = 5
_MOST_CLASSES = 100


class Homogeneity(NamedTuple):
    """`counts` has a row for each class, named by its smallest value, and a column a group."""

    statistic: float
    df: int
    p_value: float
    n_left_out: int
    counts: pd.DataFrame

    def __str__(self) -> str:
        return (
            f"Test that the {self.counts.shape[1]} groups share one distribution: "
            f"χ² = {self.statistic:.1f}, {self.df} d.f., p = {self.p_value:.2g} "
            f"({self.n_left_out:,} missing, censored or out of range left out). "
            "It takes the values as independent."
        )


def homogeneity(
    groups: Mapping[str, Sample | ArrayLike], xmin: float = 0.0, xmax: float = np.inf
) -> Homogeneity:
    """Compare the groups' values from `xmin` to `xmax`, inclusive.

    Neighbouring values are pooled until every group expects at least five in each class.
    """
    parts, n_left_out = {}, 0
    for name, group in groups.items():
        sample = group if isinstance(group, Sample) else Values(group)
        values, count = sample.lengths, sample.count
        kept = (values >= xmin * (1 - 1e-9)) & (values <= xmax * (1 + 1e-9))
        kept &= ~sample.censored
        n_left_out += int(count[~kept].sum())
        if not count[kept].sum():
            raise InputError(f"Group {name} has no complete value from {xmin:g} to {xmax:g}.")
        # Single precision, so that 0.1 + 0.2 and 0.3 fall in one class.
        parts[name] = pd.Series(count[kept]).groupby(values[kept].astype(np.float32)).sum()
    if len(parts) < 2:
        raise InputError("The test of homogeneity needs at least two groups.")
    counts = pd.DataFrame(parts).sort_index().fillna(0)
    sizes, reached = counts.sum().to_numpy(), counts.sum(axis=1).cumsum().to_numpy()
    least = _LEAST_EXPECTED * sizes.sum() / sizes.min()
    if len(counts) > sizes.sum() / 2:
        # Continuous values would give ever more classes, and a test with ever less power.
        least = max(least, sizes.sum() / _MOST_CLASSES)
    starts, used = [0], 0.0
    while (last := int(np.searchsorted(reached, used + least))) < len(reached):
        used = reached[last]
        if reached[-1] - used < least:
            break
        starts.append(last + 1)
    if len(starts) < 2:
        raise InputError("The groups are too small for a test of homogeneity. Pool or drop some.")
    observed = np.add.reduceat(counts.to_numpy(), starts)
    expected = np.outer(observed.sum(axis=1), sizes) / sizes.sum()
    statistic = float(((observed - expected) ** 2 / expected).sum())
    df = (len(starts) - 1) * (len(sizes) - 1)
    table = pd.DataFrame(observed.astype(int), counts.index[starts], counts.columns)
    return Homogeneity(statistic, df, float(chdtrc(df, statistic)), n_left_out, table)
