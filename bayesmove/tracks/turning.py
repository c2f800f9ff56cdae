"""Turn identification, after Plank, Auger-Méthé and Codling (2013)."""

from typing import Literal

import numpy as np
from numba import njit

from bayesmove.arrays import BoolArray, FloatArray

type TurnMethod = Literal["nonlocal", "local", "autocorrelation"]

METHODS = ("nonlocal", "local", "autocorrelation")


@njit(cache=True)
def find_turns(heading: FloatArray, restarts: BoolArray, cosine: float, method: str) -> BoolArray:
    """Whether there is a turn at the start of each step. A step with no heading is never one."""
    is_turn = np.zeros(len(heading), np.bool_)
    is_local, is_averaged = method == "local", method == "autocorrelation"
    reference, total, n_since = np.nan, 0.0, 0
    for t in range(len(heading)):
        if restarts[t]:
            reference = np.nan
        if np.isnan(heading[t]):
            continue
        agreement = np.cos(heading[t] - reference)
        total, n_since = total + agreement, n_since + 1
        # The margin keeps rounding from deciding a turn of exactly the threshold.
        is_turn[t] = (total / n_since if is_averaged else agreement) < cosine - 1e-12
        if is_turn[t] or is_local or np.isnan(reference):
            reference, total, n_since = heading[t], 0.0, 0
    return is_turn
