"""Narrowing lengths down to those that are scored, by bins, grids and bounds."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.errors import InputError
from bayesmove.observations.grid import (
    FINEST_LENGTH,
    recurring,
    ring_edges,
)
from bayesmove.observations.observations import ABOVE, BELOW, CONDITIONED, Extent, Observations
from bayesmove.observations.streams import LENGTH, Stream
from bayesmove.observations.support import Support, detect_bin_width, snap, to_bins
from bayesmove.tracks.resolution import Cell
from bayesmove.tracks.samples import Steps, Values

ZERO = "zero"
# Steps that are equal on the ground differ by about this much once computed from coordinates.
_SAME_LENGTH = 1e-6


class Lengths:
    """The lengths while they are narrowed down, with a tally of what is dropped."""

    def __init__(self, sample: Values | Steps) -> None:
        self.sample = sample
        self.values, self.count, self.censored = sample.lengths, sample.count, sample.censored
        self.bin_width = sample.bin_width if isinstance(sample, Values) else 0.0
        self.kept = self.count > 0
        self.left_out = Counter(sample.left_out)
        self.notes = list(sample.notes)
        self.is_cut = False
        self.cell: Cell = ()
        self.rings, self.is_exact = np.empty(0), True
        self.zeros: BoolArray | None = None
        self.reasons = ["scored"]
        self.fate = np.zeros(len(sample), np.int8)

    @property
    def n_animals(self) -> int:
        animals = self.sample.animals
        return 1 if animals is None else len(animals[self.kept].unique())

    def drop(self, where: BoolArray, reason: str) -> bool:
        dropped = int(self.count[where & self.kept].sum())
        if dropped:
            self.left_out[reason] += dropped
            self.fate[where & self.kept] = len(self.reasons)
            self.reasons.append(reason)
            self.kept &= ~where
        return dropped > 0

    def require_some(self, message: str) -> None:
        if not self.kept.any():
            raise InputError(f"{self.sample.source}: {message}" if self.sample.source else message)

    def bin(self, asked: float | None) -> None:
        width = self.bin_width if asked is None else asked
        if width is None:
            # Observation can stop at any moment, so censored values say nothing of the grid.
            exact = self.kept & ~self.censored
            width = detect_bin_width(self.values[exact], self.count[exact])
            if width:
                self.notes.append(
                    f"Values repeat and are all multiples of {width:g}, so they are treated as "
                    "bins of that width (bin_width=0 treats them as continuous)."
                )
        self.bin_width = float(width)
        if width:
            rounded = to_bins(self.values, width)
            moved = self.count[self.kept & (np.abs(rounded - self.values) > 0.05 * width)].sum()
            if moved:
                self.notes.append(f"{moved:,.0f} values were rounded to a multiple of {width:g}.")
            self.values = rounded

    def on_grid(self, cell: Cell, is_exact: bool) -> None:
        """`is_exact` takes even equal steps as continuous."""
        self.cell, self.is_exact = cell, is_exact or not isinstance(self.sample, Steps)
        if cell and not self.bin_width:
            rings = ring_edges(cell)
            self.values = np.where(self.values < rings[0], 0.0, self.values)
            if ((self.values > 0) & (self.values < rings[-1])).any():
                self.rings = rings

    def bound(
        self,
        xmin: float | None,
        xmax: float | Literal["max"] | None,
        from_data: bool,
        may_be_equal: bool,
    ) -> Support:
        """With `may_be_equal` there is more to fit than the lengths, so they need not differ."""
        width, rings = self.bin_width or 0.0, self.rings
        smallest, largest = self.values[self.kept].min(), self.values[self.kept].max()
        low = float(smallest if xmin is None else xmin)
        high = float(largest) if isinstance(xmax, str) else xmax
        if width:
            low = snap(low, width, up=True)
            high = None if high is None else snap(high, width, up=False)
        if is_in_ring := bool(len(rings) and low < rings[-1]):
            low = low and _edge_near(rings[rings <= low] if xmin is None else rings, low)
            if xmin is None and (cleared := self._clear_of_a_floor(low)) > low:
                low = cleared
                self.drop(self.values < low, "too near the shortest step for the grid to resolve")
        if high is not None and len(rings) and high < rings[-1]:
            high = _edge_near(rings[rings > high] if xmax == "max" else rings, high)
        self.is_cut = self.drop(self.values < low - width / 2, BELOW)
        self.require_some(
            f"xmin={low:g} is above all the data, whose largest value is {largest:g}. Lower it."
        )
        if high is not None:
            self.is_cut |= self.drop(self.values > high + width / 2, ABOVE)
            self.drop(self.censored & (self.values >= high + width / 2), "censored at xmax")
            self.require_some(f"No value lies between xmin={low:g} and xmax={high:g}. Widen them.")
        may_be_equal &= not (self.is_cut or self.is_exact or width)
        may_be_equal &= from_data or low < float(smallest)
        if from_data and not (width or is_in_ring):
            if may_be_equal and largest < smallest * (1 + FINEST_LENGTH / 2):
                low = float(smallest * (1 - FINEST_LENGTH / 2))
            else:
                low = self._conditioned(low, largest)
        support = Support(low, None if high is None else float(high), width)
        support = self._with_cells(support, is_in_ring, 0.0 if from_data else low)
        if support.cells:
            self.values = support.to_bins(self.values)
        if not (may_be_equal and support.cells):
            self.require_spread()
        return support

    def _clear_of_a_floor(self, low: float) -> float:
        """Above the smear that rounding makes of a sharp lower limit, such as a power law's.

        Such a limit shows as next to no zeros, and a density that peaks at once and then falls.
        """
        edges, kept = self.rings[self.rings >= low], self.values[self.kept]
        density, side = np.histogram(kept, edges)[0] / np.diff(edges), max(self.cell)
        peak = (edges[:-1] + np.diff(edges) / 2)[density.argmax()]
        is_sharp = self.left_out[ZERO] < 0.25 * density.max() * self.rings[0] - 3
        cleared = _edge_near(edges, peak + side)
        is_spared = (kept >= cleared).sum() >= max(30, len(kept) / 4)
        return cleared if is_sharp and is_spared and peak < kept.min() + 2 * side else low

    def _conditioned(self, low: float, largest: float) -> float:
        """A bound taken from the data cannot also be predicted: a spike on it would gain all."""
        self.require_spread()
        is_smallest = self.kept & (self.values <= low + _SAME_LENGTH * min(low, largest - low))
        self.drop(is_smallest, CONDITIONED)
        return float(self.values[is_smallest].max())

    def _with_cells(self, support: Support, is_in_ring: bool, origin: float) -> Support:
        if support.bin_width:
            return support
        values, start, cells = self.values[self.kept], support.xmin, []
        if is_in_ring:
            cells = list(pairwise(self.rings[self.rings >= start].tolist()))
            support = replace(support, floor=float(self.rings[0]))
        elif self.cell and values.min() < start + max(self.cell):
            # Steps of so many cells differ only a little, and could make a spike at the bound.
            cells = [(start, start + max(self.cell))]
        start = cells[-1][1] if cells else start
        if not self.is_exact and (equal := recurring(values[values >= start], origin)):
            # A sliver below the first would be room for a spike.
            near = start * (1 + FINEST_LENGTH / 10)
            cells += [(start if left < near else left, right) for left, right in equal]
            self.notes.append(
                f"Many steps are equal, and are taken as known to {FINEST_LENGTH:.0%} of their "
                "length."
            )
        # The longest step may be the upper bound, and must still lie inside its cell.
        upper = float(np.nextafter(support.upper, np.inf))
        inside = ((left, min(right, upper)) for left, right in cells if left < support.upper)
        return replace(support, cells=tuple(inside))

    def within_edges(
        self, edges: tuple[float, ...], xmin: float | None, xmax: float | Literal["max"] | None
    ) -> Support:
        if xmax == "max":
            if (self.kept & self.censored).any():
                raise InputError("The last bin is open, so no value is largest. Give xmax an edge.")
            xmax = Support(edges[0], edges=edges).right(self.values[self.kept].max())
        low = min(edge for edge in edges if edge > 0) if xmin is None else xmin
        inside = tuple(e for e in edges if e >= low and (xmax is None or e <= float(xmax)))
        if len(inside) < 3:
            raise InputError("Fewer than two whole bins lie between xmin and xmax. Widen them.")
        self.is_cut = self.drop(self.values < inside[0], BELOW)
        if xmax is not None:
            self.is_cut |= self.drop(self.values > inside[-1], ABOVE)
        return Support(inside[0], None if xmax is None else inside[-1], edges=inside)

    def score_zeros(self) -> None:
        if self.left_out[BELOW]:
            raise InputError("A mass at zero describes the whole range. Leave out xmin, or give 0.")
        code = self.reasons.index(ZERO) if ZERO in self.reasons else -1
        self.zeros = (self.fate == code) & ~self.censored
        self.fate[self.zeros] = 0
        self.left_out[ZERO] -= int(self.count[self.zeros].sum())
        self.left_out = +self.left_out

    def require_spread(self) -> None:
        exact = self.values[self.kept & ~self.censored]
        if not len(exact):
            raise InputError("Every value is censored. At least two must have been seen to end.")
        if np.ptp(exact) <= 1e-9 * exact.max():
            n = self.count[self.kept & ~self.censored].sum()
            which = f"All {n:,.0f} values left to fit are equal" if n > 1 else "One value is left"
            raise InputError(
                f"{which} ({exact[0]:g}), which is too few distinct values to fit a distribution. "
                "Give more data or wider bounds."
            )

    @property
    def is_scored(self) -> BoolArray:
        return self.kept if self.zeros is None else self.kept | self.zeros

    def observations(self, streams: dict[str, Stream], scale: float, **rows: Any) -> Observations:
        """`rows` are the fields of `Observations` that tie its rows to the sample."""
        return Observations(
            streams=streams,
            extent=Extent.of(streams[LENGTH], scale),
            n_animals=self.n_animals,
            sample=self.sample,
            fate=pd.Categorical.from_codes(self.fate, self.reasons),
            left_out=dict(self.left_out),
            notes=self.notes,
            cell=self.cell,
            **rows,
        )

    def median(self) -> float:
        positive = self.kept & (self.values > 0)
        weights = self.count[positive]
        return float(
            np.quantile(self.values[positive], 0.5, weights=weights, method="inverted_cdf")
        )


def _edge_near(edges: FloatArray, length: float) -> float:
    return float(edges[abs(edges - length).argmin()])
