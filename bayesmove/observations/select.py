"""From a sample and the user's options to the observations that are scored."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.observations.grid import are_on_a_lattice, blurs_turns, turn_errors
from bayesmove.observations.narrowing import ZERO, Lengths
from bayesmove.observations.observations import ABOVE, BELOW, Observations
from bayesmove.observations.streams import ANGLE, LENGTH, Stream
from bayesmove.observations.support import Support
from bayesmove.tracks.resolution import Cell
from bayesmove.tracks.samples import Steps, Values, has_no_turn

MOST_ROWS = 2_000_000


def select(
    sample: Values | Steps,
    *,
    xmin: float | None = None,
    xmax: float | Literal["max"] | None = None,
    bin_width: float | None = None,
    resolution: float | None = None,
    angles: str = "fitted",
    scale: float | None = None,
    zero_mass: bool = False,
    is_tail: bool = False,
) -> Observations:
    """Apply bins and bounds once, so that every model sees the same data on the same support.

    `is_tail` says that `xmin` was searched for, and asks for lengths alone.
    """
    lengths = Lengths(sample)
    lengths.drop(np.isnan(lengths.values), "missing")
    lengths.require_some("There are no values to fit. Give at least a few lengths or durations.")
    if isinstance(sample, Values) and sample.edges:
        if bin_width is not None or zero_mass:
            raise InputError("These values come in bins. Leave out bin_width and zero_mass.")
        support = lengths.within_edges(sample.edges, xmin, xmax)
        lengths.require_spread()
    else:
        lengths.bin(bin_width)
        lengths.on_grid(_cell_of(sample, resolution), is_exact=resolution == 0)
        # Zero is a value like any other only as the first bin of whole-number data.
        if zero_mass or not (xmin == 0 and lengths.bin_width and isinstance(sample, Values)):
            lengths.drop(lengths.values == 0, ZERO)
            lengths.require_some("Every length is zero, so there is nothing to fit.")
        low = lengths.bin_width if zero_mass and xmin == 0 else xmin
        has_turns = isinstance(sample, Steps) and np.isfinite(sample.angles).any()
        may_be_equal = bool(has_turns and angles != "none" and not is_tail)
        support = lengths.bound(low, xmax, is_tail or xmin is None, may_be_equal)
        if zero_mass and not is_tail:
            lengths.score_zeros()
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


def _cell_of(sample: Values | Steps, resolution: float | None) -> Cell:
    if not resolution:
        return sample.cell if resolution is None else ()
    if not isinstance(sample, Steps):
        raise InputError("resolution is that of a track's positions. For values, give bin_width.")
    cell = sample.cell_at(resolution)
    if (sample.lengths[sample.lengths > 0] < min(cell) / 2).mean() > 0.9:
        unit = "degrees" if sample.is_geographic else "the coordinates' unit"
        raise InputError(
            f"resolution is {resolution:g}, which is coarser than nearly every step. Give it in "
            f"{unit}, or leave it out."
        )
    return cell


def _turns(steps: Steps, lengths: Lengths) -> FloatArray:
    """A grid may have made further steps zero."""
    is_lost = has_no_turn(lengths.values == 0, steps.starts_segment)
    return np.where(is_lost, np.nan, steps.angles) if lengths.cell else steps.angles


def _as_sequence(
    steps: Steps, lengths: Lengths, support: Support, angles: str, scale: float
) -> Observations:
    if steps.turns_identified and angles != "none":
        angles = "none"
        lengths.notes.append("Turn identification distorts the angles, so they are not scored.")
    turns: FloatArray = np.full(len(steps), np.nan) if angles == "none" else _turns(steps, lengths)
    if not lengths.is_exact and are_on_a_lattice(turns):
        turns = np.full(len(steps), np.nan)
        lengths.notes.append(
            "Turns take only a few values, as on a lattice, so they are not scored."
        )
    cosines = np.cos(turns[np.isfinite(turns)])
    if len(cosines) and (np.abs(cosines.mean()) > 1 - 1e-12):
        raise InputError(
            "Every turning angle is the same, so no spread of angles can be fitted. "
            "Score lengths alone, with angles='none' (--angles none)."
        )
    zeros = lengths.left_out[ZERO]
    if zeros > lengths.kept.sum():
        lengths.notes.append(
            f"Most steps are zero: only {lengths.kept.sum():,} of {len(steps):,} lengths "
            f"({lengths.kept.mean():.0%}) are scored, and the result describes those alone."
        )
    values = np.where(lengths.is_scored, lengths.values, np.nan)
    streams = {LENGTH: Stream(values, support=support, has_zero_mass=lengths.zeros is not None)}
    if len(cosines):
        errors = turn_errors(values, lengths.cell, support.lower) if lengths.cell else None
        is_blurred = errors is not None and blurs_turns(errors[np.isfinite(turns)])
        streams[ANGLE] = Stream(turns, law=angles, errors=errors if is_blurred else None)
        if (abs(cosines) > 1 - 1e-12).sum() > 2 and not is_blurred:
            lengths.notes.append(
                "Some turns are exactly straight. No model is sharper than about 0.2°, so any κ "
                "above 100,000 means straight."
            )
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
    sample: Values | Steps, lengths: Lengths, support: Support, scale: float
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
    lengths, support = Lengths(steps), fitted.support
    lengths.drop(np.isnan(lengths.values), "missing")
    lengths.bin(support.bin_width)
    lengths.on_grid(fitted.cell, is_exact=True)
    lengths.drop(lengths.values == 0, ZERO)
    if fitted.has_zero_mass:
        lengths.score_zeros()
    lengths.drop(lengths.values < support.lower, BELOW)
    lengths.drop(lengths.values > support.upper, ABOVE)
    binned = support.to_bins(lengths.values) if support.cells else lengths.values
    values = {LENGTH: np.where(lengths.is_scored, binned, np.nan), ANGLE: _turns(steps, lengths)}
    return replace(
        fitted.with_steps({name: values[name] for name in fitted.streams}),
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
