"""The range and resolution of the values, and how a resolution is recognised."""

from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from bayesmove.arrays import FloatArray

# How far from a whole number of bins a value may lie, in bins.
_FLOAT_NOISE = 1e-6
_PRINTED_NOISE = 0.02
# With fewer distinct values than this, a loose fit to a grid could be chance.
_ENOUGH_FOR_LOOSE_FIT = 8
_MOST_BINS = 1e12


@dataclass(frozen=True)
class Support:
    """`xmin` and `xmax` are the extreme values allowed; `bin_width` is 0 for continuous values.

    Unequal bins have `edges` in its place. Their bounds are edges and their values are middles;
    whatever lies past the last edge is censored, in a bin as wide as the one before.

    `cells` are bins among continuous values, where a grid or equal steps make those repeat.
    `floor` is the length below which a grid records a zero.
    """

    xmin: float
    xmax: float | None = None
    bin_width: float = 0.0
    edges: tuple[float, ...] = field(default=(), repr=False)
    cells: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    floor: float = field(default=0.0, repr=False)

    @property
    def is_binned(self) -> bool:
        return bool(self.bin_width or self.edges or self.cells)

    def left(self, x: Any) -> Any:
        """Where the bin of each value starts."""
        if self.cells:
            return self._end_of_cell(x, 0)
        return self._all_edges[self._bin(x)] if self.edges else x - self.bin_width / 2

    def right(self, x: Any) -> Any:
        if self.cells:
            return self._end_of_cell(x, 1)
        return self._all_edges[self._bin(x) + 1] if self.edges else x + self.bin_width / 2

    def _end_of_cell(self, x: Any, side: int) -> Any:
        ends = np.array(self.cells).T
        ends = ends[:, np.maximum(np.searchsorted(ends[0], x, "right") - 1, 0)]
        return np.where((ends[0] <= x) & (x < ends[1]), ends[side], x)[()]

    def to_bins(self, x: FloatArray) -> FloatArray:
        """The values that stand for lengths within the bounds."""
        if self.edges or self.cells:
            return (self.left(x) + self.right(x)) / 2
        return np.clip(to_bins(x, self.bin_width), self.xmin, self.xmax) if self.bin_width else x

    def value_at(self, quantile: FloatArray) -> FloatArray:
        """The smallest possible value whose bin reaches a quantile of the unbinned lengths."""
        if self.bin_width:
            quantile = np.ceil(quantile / self.bin_width - 0.5 - 1e-9) * self.bin_width + 0.0
        return np.clip(quantile, self.least, np.inf if self.xmax is None else self.xmax)

    @cached_property
    def _all_edges(self) -> FloatArray:
        return np.array(
            self.edges if self.xmax else (*self.edges, 2 * self.edges[-1] - self.edges[-2])
        )

    def _bin(self, x: Any) -> Any:
        return np.searchsorted(self._all_edges[1:-1], x, "right")

    @property
    def lower(self) -> float:
        return self.least - self.bin_width / 2

    @property
    def least(self) -> float:
        """The smallest possible value."""
        return max(self.xmin, self.floor)

    @property
    def upper(self) -> float:
        return np.inf if self.xmax is None else self.xmax + self.bin_width / 2


def detect_bin_width(values: FloatArray, counts: FloatArray) -> float:
    """The largest spacing of which all values are multiples, if values repeat; otherwise 0."""
    distinct = np.unique(values[values > 0])
    if len(distinct) < 2 or distinct[-1] > distinct[0] * _MOST_BINS:
        return 0.0
    width = _exact_spacing(distinct)
    loose = _rounded_spacing(distinct)
    if loose > 2 * width:
        width = loose
    if not width or len(np.unique(np.round(values / width))) == counts.sum():
        return 0.0
    return float(f"{width:.12g}")


def to_bins(values: FloatArray, bin_width: float) -> FloatArray:
    """The middle of each value's bin."""
    return np.floor(values / bin_width + 0.5) * bin_width


def snap(bound: float, bin_width: float, *, up: bool) -> float:
    """The nearest multiple of the bin width at or inside a bound."""
    bins = bound / bin_width
    whole = np.ceil(bins - _PRINTED_NOISE) if up else np.floor(bins + _PRINTED_NOISE)
    return float(f"{whole * bin_width + 0.0:.15g}")


def _exact_spacing(distinct: FloatArray) -> float:
    """A greatest common divisor that forgives floating-point error, in any units."""
    width = distinct[0]
    while distinct[-1] / width < _MOST_BINS:
        bins = distinct / width
        is_off = np.abs(bins - np.round(bins)) > _FLOAT_NOISE + 1e-14 * bins
        if not is_off.any():
            return float(distinct[-1] / np.round(bins[-1]))
        first = bins[is_off.argmax()]
        parts = Fraction(first).limit_denominator(1_000_000).denominator
        if parts == 1 or abs(first * parts - round(first * parts)) > 1e-13 * first * parts + 1e-8:
            break
        width /= parts
    return 0.0


def _rounded_spacing(distinct: FloatArray) -> float:
    """The spacing of values that were rounded for print, as 1/30 s is to 0.033, 0.067, 0.1."""
    if len(distinct) < _ENOUGH_FOR_LOOSE_FIT:
        return 0.0
    gaps = np.diff(distinct)
    width = gaps[gaps > distinct[0] * 1e-6].min(initial=distinct[0])
    # Each value sharpens the estimate enough to place the next.
    for value in distinct:
        bins = np.round(value / width)
        if abs(value / width - bins) > 0.25:
            return 0.0
        width = value / bins
    all_bins = distinct / width
    return float(width) if np.abs(all_bins - np.round(all_bins)).max() < _PRINTED_NOISE else 0.0
