"""Mean squared displacement (MSD) and root mean square fluctuation (RMSFD)."""

from dataclasses import dataclass, field
from itertools import pairwise
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.movement.lagged import all_pairs, separate_pairs
from bayesmove.tracks.geometry import cartesian, position_of
from bayesmove.tracks.samples import changes
from bayesmove.tracks.tracks import MOST_FIXES, Tracks

type Statistic = Literal["msd", "rmsfd"]

_BLOCKS = 16
# Blocks are close to independent for lags up to this share of their length.
_LAG_SHARE_OF_BLOCK = 1 / 4
_ENOUGH_ANIMALS = 8
# Each band of lags gets windows of its own size.
_BAND_RATIO = 64


class Slope(NamedTuple):
    """A least-squares line on log–log axes: statistic ≈ coefficient × lag^slope."""

    statistic: str
    first_lag: float
    last_lag: float
    slope: float
    se: float
    coefficient: float


@dataclass(frozen=True, eq=False)
class Displacement:
    """Displacement statistics, pooled over animals.

    Attributes:
        table: For each lag, in units of time: pairs, msd, msd_se, rmsfd and rmsfd_se. A lag with
            no pairs has NaN, and so has an error that the track is too short to give.
    """

    table: pd.DataFrame
    time_unit: str
    _without_each_block: dict[str, FloatArray] = field(repr=False)

    def spread(self, n_rows: int) -> pd.DataFrame:
        """Up to so many rows of the table, evenly spaced in log lag."""
        rows = np.unique(np.geomspace(1, len(self.table), n_rows).round().astype(int))
        return self.table.iloc[rows - 1]

    def slope(self, first_lag: float, last_lag: float, statistic: Statistic = "msd") -> Slope:
        """The line through every lag in a range that has pairs, with a jackknife error."""
        if statistic not in self._without_each_block:
            raise InputError(f"The statistic is {statistic!r}. Choose msd or rmsfd.")
        lag, values = self.table["lag"].to_numpy(), self.table[statistic].to_numpy()
        is_inside = (lag >= first_lag * (1 - 1e-6)) & (lag <= last_lag * (1 + 1e-6))
        rows = np.flatnonzero(is_inside & (values > 0))
        if len(rows) < 2:
            raise InputError(
                f"A slope needs two lags with displacements from {first_lag:g} to {last_lag:g}. "
                f"Lags run from {lag[0]:g} to {lag[-1]:g} ({self.time_unit})."
            )
        x = np.log(lag[rows])
        contrast = (x - x.mean()) / ((x - x.mean()) ** 2).sum()
        slope, error = float(contrast @ np.log(values[rows])), np.nan
        replicates = self._without_each_block[statistic]
        if rows[-1] < replicates.shape[1]:
            with np.errstate(all="ignore"):
                error = float(_jackknife(np.log(replicates[:, rows]) @ contrast))
        coefficient = float(np.exp(np.log(values[rows]).mean() - slope * x.mean()))
        return Slope(
            statistic, float(lag[rows[0]]), float(lag[rows[-1]]), slope, error, coefficient
        )


def msd(tracks: Tracks, max_lag: float | None = None, *, overlap: bool = True) -> Displacement:
    """MSD and RMSFD at every lag up to `max_lag`, which is in units of time.

    RMSFD is sqrt(MSD − |mean displacement|²). With `overlap=False`, pairs at one lag share no
    time. Errors come from a jackknife over long blocks of time, or over animals if there are many.
    """
    interval = tracks.regular_interval("Displacement statistics")
    fixes = tracks.located().fixes
    position = cartesian(position_of(fixes), tracks.is_geographic)
    tick = fixes["tick"].to_numpy(copy=True)
    run_edges = np.append(np.flatnonzero(changes(fixes["run"])), len(fixes))
    spans = tick[run_edges[1:] - 1] - tick[run_edges[:-1]]
    n_lags = _count_lags(fixes, spans, np.diff(run_edges), max_lag, interval)
    block, n_with_error = _blocks(fixes)
    n_with_error = min(n_with_error, n_lags)
    n_blocks = int(block[-1]) + 1

    ends = {_BAND_RATIO**power for power in range(1, 6)} | {1, n_with_error + 1, n_lags + 1}
    totals, by_block = [], [np.empty((n_blocks, 2 + len(position), 0))]
    for first, end in pairwise(sorted(bound for bound in ends if bound <= n_lags + 1)):
        has_error = first <= n_with_error
        owner, n_owners = (block, n_blocks) if has_error else (np.zeros_like(block), 1)
        if overlap:
            sums = all_pairs(
                position, _clock(tick, run_edges, end), owner, n_owners, range(first, end)
            )
        else:
            sums = separate_pairs(position, tick, run_edges, owner, n_owners, first, end)
        totals.append(sums.sum(axis=0))
        if has_error:
            by_block.append(sums)
    total = np.concatenate(totals, axis=-1)
    replicates = _statistics(total[:, :n_with_error] - np.concatenate(by_block, axis=-1))
    columns = {"lag": np.arange(1, n_lags + 1) * interval, "pairs": total[0].astype(np.int64)}
    for name, values in _statistics(total).items():
        columns[name] = values
        columns[f"{name}_se"] = np.append(
            _jackknife(replicates[name]), [np.nan] * (n_lags - n_with_error)
        )
    return Displacement(pd.DataFrame(columns), tracks.time_unit, replicates)


def _count_lags(
    fixes: pd.DataFrame, spans: IntArray, sizes: IntArray, max_lag: float | None, interval: float
) -> int:
    if max_lag is None:
        # A run that is mostly gaps would cost as much as its gaps are long.
        ticks = fixes["tick"].groupby(fixes["segment"])
        return int(
            max((ticks.last() - ticks.first()).max(), spans[spans <= 4 * sizes].max(initial=1))
        )
    if not (isinstance(max_lag, Real) and max_lag >= interval * (1 - 1e-6)):
        raise InputError(
            f"max_lag is {max_lag!r}, but it must be at least the interval, {interval:g}."
        )
    n_lags = int(min(max_lag / interval + 1e-6, spans.max()))
    if n_lags > MOST_FIXES:
        raise InputError(f"That is over {MOST_FIXES:,} lags, the limit. Lower max_lag (--max-lag).")
    return n_lags


def _clock(tick: IntArray, run_edges: IntArray, end_lag: int) -> IntArray:
    """Ticks in which every gap that no pair can span, as between runs, is `end_lag` long."""
    gaps = np.minimum(np.diff(tick, prepend=tick[0]), end_lag)
    gaps[run_edges[1:-1]] = end_lag
    return np.cumsum(gaps)


def _blocks(fixes: pd.DataFrame) -> tuple[IntArray, int]:
    """Each fix's block, and the longest lag for which blocks give an error."""
    index = np.arange(len(fixes))
    firsts = np.flatnonzero(changes(fixes["animal"].cat.codes))
    sizes = np.diff(firsts, append=len(fixes))
    if len(firsts) >= _ENOUGH_ANIMALS and sizes.max() <= len(fixes) / 4:
        n_blocks = min(len(firsts), 2 * _BLOCKS)
        block = np.repeat(np.arange(len(firsts)) * n_blocks // len(firsts), sizes)
        return block, int(np.sort(sizes)[-_ENOUGH_ANIMALS]) - 1
    return index * _BLOCKS // len(fixes), int(len(fixes) / _BLOCKS * _LAG_SHARE_OF_BLOCK)


def _statistics(sums: FloatArray) -> dict[str, FloatArray]:
    pairs = np.where(sums[..., :1, :] > 0, sums[..., :1, :], np.nan)
    means = sums[..., 1:, :] / pairs
    squared = np.maximum(means[..., 0, :], 0)
    variance = squared - (means[..., 1:, :] ** 2).sum(axis=-2)
    # What is left of a straight, steady track is rounding.
    return {"msd": squared, "rmsfd": np.sqrt(variance * (variance > 1e-11 * squared) + 0.0)}


def _jackknife(replicates: FloatArray) -> FloatArray:
    deviations = replicates - replicates.mean(axis=0)
    return np.sqrt((len(replicates) - 1) * (deviations**2).mean(axis=0))
