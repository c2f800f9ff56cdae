"""Turn identification, after Plank, Auger-Méthé and Codling (2013)."""

from typing import Literal

import numpy as np
from numba import njit

from bayesmove.arrays import BoolArray, FloatArray

type TurnMethod = Literal["nonlocal", "local", "autocorrelation"]

METHODS = ("nonlocal", "local", "autocorrelation")


@njit(cache=True)
def find_turns(course: FloatArray, restarts: BoolArray, cosine: float, method: str) -> BoolArray:
    """Whether there is a turn at the start of each step, from a row with its unit vector.

    A step with no heading is never one.
    """
    is_turn = np.zeros(len(course), np.bool_)
    is_local, is_averaged = method == "local", method == "autocorrelation"
    reference, total, n_since = -1, 0.0, 0
    for t in range(len(course)):
        if restarts[t]:
            reference = -1
        if np.isnan(course[t, 0]):
            continue
        agreement = (course[t] * course[reference]).sum() if reference >= 0 else np.nan
        total, n_since = total + agreement, n_since + 1
        # The margin keeps rounding from deciding a turn of exactly the threshold.
        is_turn[t] = (total / n_since if is_averaged else agreement) < cosine - 1e-12
        if is_turn[t] or is_local or reference < 0:
            reference, total, n_since = t, 0.0, 0
    return is_turn
