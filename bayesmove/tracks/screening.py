"""Finding the fixes that are not positions, from the track itself."""

from collections import Counter
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.tracks.resolution import find_cell
from bayesmove.tracks.samples import changes

# What loggers and trackers write for "no position".
_NINES = [
    sign * (10**n - less) for sign in (1, -1) for n in range(2, 10) for less in (1, 0.1, 0.01)
]
MARKERS = np.array([0, -1, 2**15 - 1, -(2**15), 2**16 - 1, 2**31 - 1, -(2**31), *_NINES], float)
# How improbable the jumps to a marker must be. Simulations do start at the origin.
_UNLIKELY, _UNLIKELY_AT_START = 1e-2, 1e-4
# A spike is this many times anything else, and ends within this share of its length from its start.
_FAR_BEYOND, _RETURNS_WITHIN = 10, 0.25
_LEAST_OTHER_STEPS = 10
# More trips than this are a habit.
_MOST_SPIKES, _MOST_SHARE_OF_SPIKES = 3, 0.02
# A track that is straighter than this was drawn that way.
_MOST_SHARE_FILLED = 1 / 3
# Under a speed limit, a cut is preferred to the loss of more fixes than this.
_FIXES_FOR_A_CUT = 3.5


@dataclass(frozen=True)
class Screening:
    """The options of `read_tracks` that concern doubtful fixes."""

    max_speed: float | None = None
    keep_all: bool = False

    def __post_init__(self) -> None:
        speed = self.max_speed
        if speed is not None and not (isinstance(speed, Real) and speed > 0):
            raise InputError(f"--max-speed is {speed!r}, but it must be a number above 0.")


def distances(start: FloatArray, end: FloatArray) -> FloatArray:
    return np.sqrt(np.square(end - start).sum(axis=0))


def paces(lengths: FloatArray, durations: FloatArray) -> FloatArray:
    """Lengths for one usual interval, so that the way covered in a long gap is no jump."""
    usual = np.median(durations[durations > 0]) if (durations > 0).any() else 1.0
    return lengths / np.fmax(durations / usual, 1)


def chance_of(lengths: FloatArray, others: FloatArray) -> FloatArray:
    """That of steps so long, if the others have a power-law tail of unknown exponent."""
    others = others[others > 0]
    n_tail = min(len(others) - 1, max(10, int(np.sqrt(len(others)))))
    if n_tail < 2:
        return np.ones_like(lengths)
    others = np.sort(others)
    least = others[-n_tail - 1]
    # Equal steps would make the least excess seem impossible.
    spread = max(np.log(others[-n_tail:] / least).sum(), 0.05 * n_tail)
    n_as_long = len(others) - np.searchsorted(others, np.minimum(lengths, least))
    return (
        n_as_long / len(others) * (1 + np.log(np.maximum(lengths / least, 1)) / spread) ** -n_tail
    )


def placeholders(given: FloatArray, point: FloatArray, starts: BoolArray) -> BoolArray:
    """Fixes at a marker such as 0,0, which the animal would have had to jump to.

    `given` is the position as it was read, and `point` the same in units of length.
    """
    is_marker = given[0] == given[1]
    is_marker[is_marker] = np.isin(given[0, is_marker], MARKERS)
    is_found = np.zeros(len(starts), bool)
    if not is_marker.any():
        return is_found
    burst = np.cumsum(starts)
    real = point[:, ~is_marker]
    others = distances(real[:, :-1], real[:, 1:])[np.diff(burst[~is_marker]) == 0]
    lengths = distances(point[:, :-1], point[:, 1:])
    for marker in np.unique(given[0, is_marker]):
        is_there = is_marker & (given[0] == marker)
        stay = np.cumsum(changes(is_there) | starts)
        is_opening = is_there & np.isin(stay, stay[starts])
        for where, level in ((is_there & ~is_opening, _UNLIKELY), (is_opening, _UNLIKELY_AT_START)):
            jumps = lengths[(where[1:] | where[:-1]) & changes(is_marker)[1:] & ~starts[1:]]
            level = _UNLIKELY if is_found[is_there].any() else level
            if len(jumps) and np.median(chance_of(jumps, others)) < level:
                is_found |= where
    return is_found


class Spikes(NamedTuple):
    is_far: BoolArray
    is_mild: BoolArray


def spikes(point: FloatArray, time: FloatArray, starts: BoolArray, animal: IntArray) -> Spikes:
    """Out-and-back trips to one place, judged against all else that the same animal does.

    What cannot be told from a true flight is only mild: a trip to several places, or a far end.
    """
    lengths = distances(point[:, :-1], point[:, 1:])
    pace = np.where(starts[1:], np.nan, paces(lengths, np.diff(time)))
    out, back, is_to_one_place = _trips(point, np.where(starts[1:], np.nan, lengths))
    (moves,) = np.nonzero(pace != 0)
    is_break = np.concatenate([[True], starts[moves + 1], [True]])
    opens, is_end = np.zeros((2, len(pace)), bool)
    opens[moves], is_end[moves] = is_break[:-2], (is_break[:-2] | is_break[2:]) & ~is_break[1:-1]
    # No doubtful step may hide another.
    rest = np.where((pace > 0) & ~is_end & ~_covered(out, back + 1, len(pace)), pace, np.nan)
    by_animal, owner = pd.Series(rest).groupby(animal[1:]), animal[back]
    fastest = by_animal.max().where(by_animal.count() >= _LEAST_OTHER_STEPS)
    size = np.minimum(pace[out], pace[back])
    is_far = size > _FAR_BEYOND * fastest[owner].to_numpy()
    n_fixes, is_spike = np.bincount(animal), is_far & is_to_one_place
    n_far = np.bincount(animal, _covered(out[is_far] + 1, back[is_far] + 1, len(time)))
    is_rare = (n_far <= np.maximum(_MOST_SPIKES, _MOST_SHARE_OF_SPIKES * n_fixes))[owner]
    is_dropped = _covered(out[is_spike & is_rare] + 1, back[is_spike & is_rare] + 1, len(time))
    # No animal comes back to the very same coordinates again and again.
    for place, n_visits in Counter(map(tuple, point[:, back[is_spike]].T)).items():
        if n_visits > 1:
            is_dropped |= (point == np.array(place)[:, None]).all(axis=0)

    is_mild = np.zeros(len(back), bool)
    for name in np.unique(owner[size > 2 * by_animal.mean().where(fastest > 0)[owner].to_numpy()]):
        own = rest[slice(*np.searchsorted(animal[1:], [name, name + 1]))]
        trips = slice(*np.searchsorted(owner, [name, name + 1]))
        is_mild[trips] = size[trips] > 2 * np.quantile(own[own > 0], 0.99)
    is_mild &= is_to_one_place | is_far
    is_named = _covered(out[is_mild] + 1, back[is_mild] + 1, len(time))
    (ends,) = np.nonzero(is_end)
    ends = ends[pace[ends] > _FAR_BEYOND * fastest[animal[ends + 1]].to_numpy()]
    is_named[np.where(opens[ends], ends, ends + 1)] = True
    return Spikes(
        is_dropped, is_named & ~is_dropped & ~np.roll(is_dropped, 1) & ~np.roll(is_dropped, -1)
    )


def _trips(point: FloatArray, lengths: FloatArray) -> tuple[IntArray, IntArray, BoolArray]:
    """The steps out and back of each trip to one place or two, in order, and which it is."""
    # Equal fixes in a row are one visit.
    (moves,) = np.nonzero(lengths != 0)
    sizes = lengths[moves]
    found = []
    for n_places in (1, 2):
        first, last = sizes[:-n_places], sizes[n_places:]
        shorter = np.minimum(first, last)
        if n_places == 1:
            may_return = abs(first - last) < _RETURNS_WITHIN * first
        else:
            may_return = shorter > 3 * np.nanmedian(np.append(sizes, 0))
        (at,) = np.nonzero(may_return & np.isfinite(sizes[1 : len(first) + 1]))
        out, back = moves[at], moves[at + n_places]
        returns = distances(point[:, out], point[:, back + 1]) < _RETURNS_WITHIN * shorter[at]
        found.append(np.array([out, back, np.full(len(at), n_places)])[:, returns])
    out, back, places = np.hstack(found)
    order = np.argsort(back, kind="stable")
    return out[order], back[order], places[order] == 1


def _covered(firsts: IntArray, ends: IntArray, n: int) -> BoolArray:
    """Whether each of n places lies in any of the ranges."""
    return (
        np.cumsum(np.bincount(firsts, minlength=n + 1) - np.bincount(ends, minlength=n + 1))[:n] > 0
    )


def filled_in(
    given: FloatArray, time: FloatArray, starts: BoolArray, animal: IntArray
) -> BoolArray:
    """Fixes that someone has interpolated: on time, on the line between their neighbours."""
    is_filled = np.zeros(len(time), bool)
    moves, durations = np.diff(given), np.where(starts[1:], np.nan, np.diff(time))
    velocity, shorter = moves / durations, np.minimum(durations[1:], durations[:-1])
    lengths = distances(given[:, :-1], given[:, 1:])
    strays = distances(velocity[:, :-1], velocity[:, 1:]) * shorter
    is_filled[1:-1] = strays < 1e-6 * lengths[1:]
    cell = find_cell(given[:, ~is_filled], animal[~is_filled])
    side, rounding = max(cell, default=0), 1e-6 * lengths[1:]
    cells = moves[:, is_filled[1:]] / np.array(cell or [np.inf])[:, None]
    is_off_grid = (abs(cells - cells.round()) > 0.2).any(axis=0)
    if is_off_grid.sum() > 2 and is_off_grid.mean() > 0.4:
        # They were not rounded again, so they show at almost any length.
        is_judged = lengths[1:] > 3 * side
        is_judged[is_filled[1:-1]] |= is_off_grid
    else:
        # A step of a few cells often repeats by chance.
        rounding = np.maximum(2.01 * side * np.sqrt(len(given)), rounding)
        is_judged = lengths[1:] > 10 * rounding
    strays = np.where(is_judged, strays, np.nan) / np.fmax(rounding, 1e-300)
    is_filled[1:-1] = strays < 1
    n_nearly = ((strays >= 1) & (strays < 3)).sum()
    if not max(2, 2 * n_nearly) < is_filled.sum() < _MOST_SHARE_FILLED * np.isfinite(strays).sum():
        return np.zeros(len(time), bool)
    # A walker with a speed of its own, and no noise, does go straight.
    speeds = lengths / durations
    stretches = speeds[(is_filled & changes(is_filled))[:-1]]
    usual = np.quantile(stretches, 0.5, method="nearest")
    is_shared = len(stretches) > 2 and (abs(stretches / usual - 1) < 0.01).mean() > 1 / 3
    return is_filled & (not is_shared and usual < 0.99 * np.nanmax(speeds))


@njit(cache=True)
def within_speed(
    point: FloatArray, time: FloatArray, starts: BoolArray, most: float
) -> tuple[BoolArray, BoolArray]:
    """The most fixes that need no higher speed, and those before which the track must be cut."""
    n = len(time)
    kept_to, previous, is_cut = np.zeros(n), np.full(n, -1), np.zeros(n, np.bool_)
    is_kept = np.zeros(n, np.bool_)
    first = best = 0
    for i in range(n):
        if starts[i]:
            first = best = i
        kept_to[i] = 1
        if kept_to[best] - _FIXES_FOR_A_CUT > 0 and best != i:
            kept_to[i], previous[i], is_cut[i] = kept_to[best] + 1 - _FIXES_FOR_A_CUT, best, True
        for j in range(i - 1, max(first, i - 50) - 1, -1):
            if kept_to[j] + 1 > kept_to[i]:
                way = np.sqrt(((point[:, i] - point[:, j]) ** 2).sum())
                if way <= most * (time[i] - time[j]) * (1 + 1e-9):
                    kept_to[i], previous[i], is_cut[i] = kept_to[j] + 1, j, False
        if kept_to[i] > kept_to[best]:
            best = i
        if i == n - 1 or starts[i + 1]:
            while best >= 0:
                is_kept[best], best = True, previous[best]
    return is_kept, is_cut & is_kept
