"""From a sample and the user's options to the observations that are scored."""

from collections import Counter
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.observations.observations import ABOVE, BELOW, CONDITIONED, Extent, Observations
from bayesmove.observations.streams import ANGLE, LENGTH, Stream
from bayesmove.observations.support import Support, detect_bin_width, snap, to_bins
from bayesmove.tracks.samples import Steps, Values

MOST_ROWS = 2_000_000
_ZERO = "zero"
# Steps that are equal on the ground differ by about this much once computed from coordinates.
_SAME_LENGTH = 1e-6


def select(
    sample: Values | Steps,
    *,
    xmin: float | None = None,
    xmax: float | Literal["max"] | None = None,
    bin_width: float | None = None,
    angles: str = "fitted",
    scale: float | None = None,
    zero_mass: bool = False,
    is_tail: bool = False,
) -> Observations:
    """Apply bins and bounds once, so that every model sees the same data on the same support.

    `is_tail` says that `xmin` was searched for, and asks for lengths alone.
    """
    lengths = _Lengths(sample)
    lengths.drop(np.isnan(lengths.values), "missing")
    lengths.require_some("There are no values to fit. Give at least a few lengths or durations.")
    if isinstance(sample, Values) and sample.edges:
        if bin_width is not None or zero_mass:
            raise InputError("These values come in bins. Leave out bin_width and zero_mass.")
        support = lengths.within_edges(sample.edges, xmin, xmax)
    else:
        lengths.bin(bin_width)
        # Zero is a value like any other only as the first bin of whole-number data.
        if zero_mass or not (xmin == 0 and lengths.bin_width and isinstance(sample, Values)):
            lengths.drop(lengths.values == 0, _ZERO)
            lengths.require_some("Every length is zero, so there is nothing to fit.")
        low = lengths.bin_width if zero_mass and xmin == 0 else xmin
        support = lengths.bound(low, xmax, from_data=is_tail or xmin is None)
        if zero_mass and not is_tail:
            lengths.score_zeros()
    lengths.require_spread()
    scale = scale or lengths.median()

    if isinstance(sample, Steps) and not (lengths.is_cut or is_tail):
        observations = _as_sequence(sample, lengths, support, angles, scale)
    else:
        observations = _as_distinct_values(sample, lengths, support, scale)
    if len(observations) > MOST_ROWS:
        raise InputError(
            f"There are {len(observations):,} steps or distinct values, and the limit is "
            f"{MOST_ROWS:,}. Subsample, or set bin_width or a higher xmin."
        )
    return observations


class _Lengths:
    """The lengths while they are narrowed down, with a tally of what is dropped."""

    def __init__(self, sample: Values | Steps) -> None:
        self.sample = sample
        self.values, self.count, self.censored = sample.lengths, sample.count, sample.censored
        self.bin_width = sample.bin_width if isinstance(sample, Values) else 0.0
        self.kept = self.count > 0
        self.left_out = Counter(sample.left_out)
        self.notes = list(sample.notes)
        self.is_cut = False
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

    def bound(
        self, xmin: float | None, xmax: float | Literal["max"] | None, from_data: bool
    ) -> Support:
        width = self.bin_width or 0.0
        smallest, largest = self.values[self.kept].min(), self.values[self.kept].max()
        low = float(smallest if xmin is None else xmin)
        high = float(largest) if isinstance(xmax, str) else xmax
        if width:
            low = snap(low, width, up=True)
            high = None if high is None else snap(high, width, up=False)
        self.is_cut = self.drop(self.values < low - width / 2, BELOW)
        self.require_some(
            f"xmin={low:g} is above all the data, whose largest value is {largest:g}. Lower it."
        )
        if high is not None:
            self.is_cut |= self.drop(self.values > high + width / 2, ABOVE)
            self.drop(self.censored & (self.values >= high + width / 2), "censored at xmax")
            self.require_some(f"No value lies between xmin={low:g} and xmax={high:g}. Widen them.")
        if from_data and not width:
            self.require_spread()
            # A bound taken from the data cannot also be predicted: a mixture would gain without
            # limit by putting a spike on it.
            tolerance = _SAME_LENGTH * min(low, largest - low)
            is_smallest = self.kept & (self.values <= low + tolerance)
            low = float(self.values[is_smallest].max())
            self.drop(is_smallest, CONDITIONED)
        return Support(low, None if high is None else float(high), width)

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
        code = self.reasons.index(_ZERO) if _ZERO in self.reasons else -1
        self.zeros = (self.fate == code) & ~self.censored
        self.fate[self.zeros] = 0
        self.left_out[_ZERO] -= int(self.count[self.zeros].sum())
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
            **rows,
        )

    def median(self) -> float:
        positive = self.kept & (self.values > 0)
        weights = self.count[positive]
        return float(
            np.quantile(self.values[positive], 0.5, weights=weights, method="inverted_cdf")
        )


def _as_sequence(
    steps: Steps, lengths: _Lengths, support: Support, angles: str, scale: float
) -> Observations:
    if steps.turns_identified and angles != "none":
        angles = "none"
        lengths.notes.append("Turn identification distorts the angles, so they are not scored.")
    turns: FloatArray = np.full(len(steps), np.nan) if angles == "none" else steps.angles
    cosines = np.cos(turns[np.isfinite(turns)])
    if len(cosines) and (np.abs(cosines.mean()) > 1 - 1e-12):
        raise InputError(
            "Every turning angle is the same, so no spread of angles can be fitted. "
            "Score lengths alone, with angles='none' (--angles none)."
        )
    zeros = lengths.left_out[_ZERO]
    if zeros > lengths.kept.sum():
        lengths.notes.append(
            f"Most steps are zero: only {lengths.kept.sum():,} of {len(steps):,} lengths "
            f"({lengths.kept.mean():.0%}) are scored, and the result describes those alone."
        )
    values = np.where(lengths.is_scored, lengths.values, np.nan)
    streams = {LENGTH: Stream(values, support=support, has_zero_mass=lengths.zeros is not None)}
    if len(cosines):
        streams[ANGLE] = Stream(turns, law=angles)
    rows = np.arange(len(steps))
    return lengths.observations(
        streams,
        scale,
        count=lengths.count,
        starts_segment=steps.starts_segment,
        index=rows,
        row_of=rows,
    )


def _as_distinct_values(
    sample: Values | Steps, lengths: _Lengths, support: Support, scale: float
) -> Observations:
    if isinstance(sample, Steps):
        lengths.notes.append(
            "The bounds leave steps out, and what remains is not a sequence: "
            "lengths alone are scored, with no hidden Markov model."
        )
    kept = np.flatnonzero(lengths.is_scored)
    first, inverse = distinct(lengths.values[kept], lengths.censored[kept])
    row_of, index = np.full(len(sample), -1), kept[first]
    row_of[kept] = inverse
    censored = lengths.censored[index]
    stream = Stream(
        lengths.values[index],
        support=support,
        # A replicate can reach the open end of a table of bins, even if the data did not.
        censored=censored if censored.any() or support.edges else None,
        has_zero_mass=lengths.zeros is not None,
    )
    count = np.bincount(inverse, lengths.count[kept]).astype(np.float64)
    return lengths.observations(
        {LENGTH: stream}, scale, count=count, starts_segment=None, index=index, row_of=row_of
    )


def distinct(values: FloatArray, censored: BoolArray) -> tuple[IntArray, IntArray]:
    """The first item of each distinct pair, in order of value, and the pair of each item."""
    # Complex numbers sort as pairs, far faster than the rows of a matrix do.
    return np.unique(values + 1j * censored, return_index=True, return_inverse=True)[1:]


def select_like(steps: Steps, fitted: Observations) -> Observations:
    """Other steps, on the support and with the streams of some that were fitted."""
    lengths, support = _Lengths(steps), fitted.support
    lengths.drop(np.isnan(lengths.values), "missing")
    lengths.bin(support.bin_width)
    lengths.drop(lengths.values == 0, _ZERO)
    if fitted.has_zero_mass:
        lengths.score_zeros()
    lengths.drop(lengths.values < support.lower, BELOW)
    lengths.drop(lengths.values > support.upper, ABOVE)
    values = {LENGTH: np.where(lengths.is_scored, lengths.values, np.nan), ANGLE: steps.angles}
    return replace(
        fitted.with_values({name: values[name] for name in fitted.streams}),
        count=lengths.count,
        starts_segment=steps.starts_segment,
        n_animals=lengths.n_animals,
        sample=steps,
        index=np.arange(len(steps)),
        row_of=np.arange(len(steps)),
        fate=pd.Categorical.from_codes(lengths.fate, lengths.reasons),
        left_out=dict(lengths.left_out),
        notes=lengths.notes,
    )
