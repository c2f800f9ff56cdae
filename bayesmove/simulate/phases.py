"""The hidden phases of a composite walk."""

import numpy as np
from numba import njit

from bayesmove.arrays import BoolArray, FloatArray, IntArray


def draw_phases(
    transitions: FloatArray, start: FloatArray, restarts: BoolArray, rng: np.random.Generator
) -> IntArray:
    """A Markov chain, drawn from `start` at `restarts`. A third axis has a matrix for each step."""
    return _follow(
        np.atleast_3d(transitions).copy(), start.copy(), restarts, rng.random(len(restarts))
    )


@njit(cache=True)
def _follow(
    transitions: FloatArray, start: FloatArray, restarts: BoolArray, chances: FloatArray
) -> IntArray:
    phases = np.zeros(len(chances), np.int64)
    for t, chance in enumerate(chances):
        is_first = t == 0 or restarts[t]
        before = phases[t] = 0 if is_first else phases[t - 1]
        row = start if is_first else transitions[before, :, (t - 1) % transitions.shape[2]]
        for state in range(len(start)):
            if state != before:
                chance -= row[state]
                if chance < 0:
                    phases[t] = state
                    break
    return phases
