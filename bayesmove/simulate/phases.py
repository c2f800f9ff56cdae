"""The hidden phases of a composite walk."""

from collections.abc import Sequence

import numpy as np

from bayesmove.arrays import BoolArray, IntArray


def two_phases(switch: Sequence[float], restarts: BoolArray, rng: np.random.Generator) -> IntArray:
    """A chain that leaves state i with probability `switch[i]`, and is stationary at `restarts`."""
    chance = rng.random(len(restarts))
    stationary = chance < switch[0] / (switch[0] + switch[1])
    from_0 = np.where(restarts, stationary, chance < switch[0])
    from_1 = np.where(restarts, stationary, chance >= switch[1])
    # Each step keeps the state, flips it, or sets it whatever it was; so no loop is needed.
    flips = np.cumsum(from_0 & ~from_1)
    last_set = np.maximum.accumulate(np.where(from_0 == from_1, np.arange(len(chance)), 0))
    return (from_0[last_set] + flips - flips[last_set]) % 2
