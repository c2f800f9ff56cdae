"""Finding the sampling interval, and the fixes that lie on it."""

import numpy as np
from numba import njit

from bayesmove.arrays import BoolArray, FloatArray

_MOST_CANDIDATES = 8


def best_interval(times: FloatArray, is_first: BoolArray, tolerance: float) -> float:
    """Among the common gaps between fixes, the one that gives the most steps."""
    candidates = _common_gaps(np.diff(times)[~is_first[1:]], tolerance)
    if len(candidates) == 1:
        return candidates[0]
    return max(candidates, key=lambda interval: thin(times, is_first, interval, tolerance)[1])


def _common_gaps(gaps: FloatArray, tolerance: float) -> list[float]:
    gaps = np.sort(gaps)
    least = len(gaps) / 100
    differences: list[float] = []
    while len(gaps) and len(differences) < _MOST_CANDIDATES:
        centres = gaps[:: len(gaps) // 2000 + 1]
        lows, highs = _window(gaps, centres, tolerance)
        fullest = (highs - lows).argmax()
        # The median of the fullest window, not its centre, which chance may have put at an edge.
        centre = np.median(gaps[lows[fullest] : highs[fullest]])
        low, high = _window(gaps, centre, tolerance)
        if differences and high - low < least:
            break
        differences.append(_roundest(gaps[low:high]) if high > low else float(centres[fullest]))
        if len(differences) == 1 and high - low > 2 * len(gaps) / 3:
            # A longer interval would at best halve these steps, and gain only the other third.
            break
        gaps = np.delete(gaps, slice(min(low, lows[fullest]), max(high, highs[fullest])))
    return differences


def _window(
    gaps: FloatArray, centres: FloatArray | float, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    reach = tolerance + 1e-9
    return np.searchsorted(gaps, centres * (1 - reach)), np.searchsorted(
        gaps, centres * (1 + reach)
    )


def _roundest(gaps: FloatArray) -> float:
    """The mean gap to as few digits as its error allows, so that 3599.98 s is an hour."""
    mean, median = gaps.mean(), np.median(gaps)
    # A gap that recurs exactly is the schedule, unless it is 1/30 s printed as 0.033.
    if np.mean(np.abs(gaps / median - 1) < 1e-6) > (0.2 if abs(mean / median - 1) < 3e-3 else 0.8):
        mean, gaps = median, gaps[:1]
    error = min(max(4 * gaps.std() / np.sqrt(len(gaps)), 1e-7 * mean), 0.02 * mean)
    rounded = (float(f"{mean:.{digits}g}") for digits in range(1, 10))
    return next(candidate for candidate in rounded if abs(candidate - mean) <= error)


@njit(cache=True)
def thin(
    times: FloatArray, is_first: BoolArray, interval: float, tolerance: float
) -> tuple[BoolArray, int]:
    """Which fixes to keep for the most steps of one interval that do not overlap, and how many.

    A fix with no other near it is kept too: it makes no step, but serves for displacements.
    """
    n = len(times)
    reach = interval * (tolerance + 1e-9)
    partner = np.full(n, -1)
    most_from = np.zeros(n + 1, np.int64)
    nearest = n - 1
    for i in range(n - 1, -1, -1):
        most_from[i] = most_from[i + 1]
        if i == n - 1 or is_first[i + 1]:
            nearest = i
            continue
        due = times[i] + interval
        while nearest > i + 1 and abs(times[nearest - 1] - due) <= abs(times[nearest] - due):
            nearest -= 1
        if abs(times[nearest] - due) <= reach and most_from[nearest] + 1 >= most_from[i]:
            partner[i] = nearest
            most_from[i] = most_from[nearest] + 1

    keep = np.zeros(n, np.bool_)
    i = 0
    while i < n:
        if partner[i] >= 0:
            keep[i] = keep[partner[i]] = True
            i = partner[i]
            continue
        clear_before = is_first[i] or times[i] - times[i - 1] > interval + reach
        clear_after = i == n - 1 or is_first[i + 1] or times[i + 1] - times[i] > interval + reach
        keep[i] |= clear_before and clear_after
        i += 1
    return keep, most_from[0]
