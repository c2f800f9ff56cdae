"""Seeded simulators of planar walks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bayesmove.arrays import FloatArray, IntArray


def two_phases(n_steps: int, switch: Sequence[float], rng: np.random.Generator) -> IntArray:
    """A stationary two-state chain that leaves state i with probability `switch[i]` a step."""
    first = int(rng.random() < switch[0] / (switch[0] + switch[1]))
    states = (first + np.arange(n_steps)) % 2
    stays = np.minimum(rng.geometric(np.asarray(switch)[states]), n_steps)
    needed = np.searchsorted(np.cumsum(stays), n_steps) + 1
    return np.repeat(states[:needed], stays[:needed])[:n_steps]


def turns(kappa: Any, n_steps: int, rng: np.random.Generator) -> FloatArray:
    """Von Mises turning angles. Negative kappa centres them on π."""
    return rng.vonmises(np.where(np.asarray(kappa) < 0, np.pi, 0.0), np.abs(kappa), n_steps)
