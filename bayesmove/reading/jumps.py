"""Whether splitting a track by a column removes jumps, as splitting by animal or burst does."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaincc

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.tracks.samples import changes
from bayesmove.tracks.screening import chance_of, distances, paces

_LEAST_ROWS_EACH, _MOST_JUDGED = 3, 50_000
# The shares of rows that lie closer to their label's last row than to the row before. One walker
# gives about a quarter, since that row is further back in time.
_APART, _DOUBTFUL, _ONE_WALKER = 0.85, 0.55, 0.35
_UNLIKELY = 2e-3
# Shorter stretches of rows with no time between them may be one animal's patches.
_LEAST_ROWS_IN_A_BLOCK = 50


class Split(NamedTuple):
    """What a column does to a track. `gain` is by how much it shortens the steps, in logs.

    `is_on_time` says that the unsplit fixes keep one schedule, as one animal's would.
    """

    kind: Literal["interleaved", "blocks", "doubtful", "harmful", "none"]
    gain: float = 0.0
    is_on_time: bool = False


@dataclass(frozen=True)
class Path:
    """Usable fixes in order of animal and time. `rows` are their places in the table."""

    point: FloatArray
    time: FloatArray
    animal: IntArray
    rows: IntArray
    has_times: bool

    @classmethod
    def of(
        cls, point: FloatArray, time: FloatArray | None, animal: IntArray, is_used: BoolArray
    ) -> Path:
        clock = np.arange(len(animal), dtype=float) if time is None else time
        rows = np.flatnonzero(is_used & np.isfinite(clock))
        rows = rows[np.lexsort((clock[rows], animal[rows]))]
        return cls(point[:, rows], clock[rows], animal[rows], rows, time is not None)

    @cached_property
    def is_first(self) -> BoolArray:
        return changes(self.animal)

    @cached_property
    def lengths(self) -> FloatArray:
        """Of the step into each fix."""
        return distances(np.roll(self.point, 1, axis=1), self.point)

    @cached_property
    def durations(self) -> FloatArray:
        return np.where(self.is_first, np.nan, np.diff(self.time, prepend=0))

    def split_by(self, codes: IntArray) -> Split:
        label = codes[self.rows].astype(np.int64) + 1
        is_change = changes(label) & ~self.is_first
        if not is_change.any():
            return Split("none")
        group = pd.factorize(self.animal * (label.max() + 1) + label)[0]
        if len(group) < _LEAST_ROWS_EACH * (group.max() + 1):
            return Split("none")
        order = np.argsort(group, kind="stable")
        last = np.empty(len(group), np.int64)
        last[order] = np.where(changes(group[order]), -1, np.roll(order, 1))
        returns = np.flatnonzero(is_change & (last >= 0))
        if len(returns) < 2:
            return self._at_boundaries(is_change & (last < 0), is_change)
        returns = returns[:: len(returns) // _MOST_JUDGED + 1]
        away = self.time[returns] - self.time[last[returns]]
        old, new = (
            self.lengths[returns],
            distances(self.point[:, last[returns]], self.point[:, returns]),
        )
        closer = np.mean(new < old) + np.mean(new == old) / 2
        gain = np.log((old + 1e-300) / (new + 0.01 * old + 1e-300))
        is_tied = self.durations[returns] == 0
        removes_ties = is_tied.mean() > 1 / 3 and np.mean(away == 0) < is_tied.mean() / 10
        if removes_ties and closer > _ONE_WALKER:
            return Split("interleaved", gain.sum() + 10 * is_tied.sum())
        # An animal that keeps coming back to a site, or to a kind of habitat, was long away.
        usual = np.median((self.time - self.time[last])[last >= 0])
        is_prompt = np.median(away) <= 3 * usual or (usual == 0 and is_tied.any())
        if closer >= _APART and np.median(gain) > np.log(2) and is_prompt and len(returns) > 4:
            # One animal that goes between its roost and a field every day looks the same.
            is_daily = self.has_times and 5 < float(np.median(away)) / 3600 < 25
            is_on_time = is_daily or self._is_on_time(is_change)
            return Split("doubtful" if is_daily else "interleaved", gain.sum(), is_on_time)
        margin = 1 / np.sqrt(len(returns))
        if closer > _DOUBTFUL + margin and is_change.mean() > 0.8:
            return Split("doubtful", is_on_time=True)
        return Split(
            "harmful" if closer < _ONE_WALKER + margin / 2 and not is_tied.any() else "none"
        )

    def _is_on_time(self, where: BoolArray) -> bool:
        usual = np.nanmedian(self.durations)
        return self.has_times and bool(
            np.mean(abs(self.durations[where] - usual) < 0.15 * usual) > 0.7
        )

    def _at_boundaries(self, is_new: BoolArray, is_change: BoolArray) -> Split:
        """Each label has one stretch of rows. Are the steps from one to the next like the rest?"""
        pace = paces(self.lengths, self.durations)
        others = pace[~is_change & ~self.is_first]
        if not is_new.any() or not others.any():
            return Split("none")
        # A gap cuts the track anyway, so there only the animal's name is at stake.
        is_gap = self.durations > 5 * np.nanmedian(self.durations)
        jumps = np.where(is_gap & (self.animal.max() == 0), self.lengths, pace)[is_new]
        surprise = np.minimum(-np.log(chance_of(jumps, others) + 1e-300), 12)
        if surprise.mean() < 3 or gammaincc(len(jumps), surprise.sum()) > _UNLIKELY:
            return Split("none")
        is_apart = np.quantile(jumps, 0.25) > 5 * others.max()
        if self._is_on_time(is_new):
            # The clock runs on, as it would through one animal's flights from patch to patch.
            return Split("doubtful" if is_apart else "none", is_on_time=True)
        is_clear = self.has_times or (is_apart and len(pace) > _LEAST_ROWS_IN_A_BLOCK * len(jumps))
        return Split("blocks" if is_clear else "doubtful", surprise.sum())


def best_split(splits: Mapping[str, Split]) -> str | None:
    """The column that removes the most jumps, or else one that may."""
    for kind in ("interleaved", "blocks", "doubtful"):
        if found := [name for name, split in splits.items() if split.kind == kind]:
            return max(found, key=lambda name: splits[name].gain)
    return None
