"""The modes of a posterior, from which both samplers start."""

from typing import NamedTuple

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference.compiled import Density
from bayesmove.inference.search import climb, covariance_root, curvature

# No prior is wider than this on the sampler's scale, so no posterior should start out wider.
_WIDEST = 3.0


class Mode(NamedTuple):
    position: FloatArray
    root: FloatArray  # of the covariance of the normal approximation there
    log_mass: float


def find_modes(density: Density, starts: FloatArray) -> list[Mode]:
    """The modes above rows of positions, the most massive first: the highest may be a sliver."""
    modes: list[Mode] = []
    heights: list[float] = []
    # A start outside a prior's support, or on its edge, moves inside.
    for start in np.nan_to_num(starts, nan=0.0, posinf=5.0, neginf=-5.0):
        position, height = climb(density, start, tolerance=1e-13)
        if np.isfinite(height) and not np.isclose(heights, height, rtol=0, atol=1e-3).any():
            root = covariance_root(curvature(density, position), _WIDEST)
            modes.append(Mode(position, root, height + np.linalg.slogdet(root)[1]))
            heights.append(height)
    if not modes:
        raise FitError("the posterior density is not finite at any starting point")
    return sorted(modes, key=lambda mode: -mode.log_mass)
