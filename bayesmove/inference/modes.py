"""The modes of a posterior, from which both samplers start."""

from typing import NamedTuple

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference.density import LogDensity
from bayesmove.inference.optimise import covariance_root, curvature, optimise

# No prior is wider than this on the sampler's scale, so no posterior should start out wider.
_WIDEST = 3.0


class Mode(NamedTuple):
    position: FloatArray
    root: FloatArray  # of the covariance of the normal approximation there
    log_mass: float


def find_modes(density: LogDensity, starts: FloatArray) -> list[Mode]:
    """The modes above rows of positions, the most massive first: the highest may be a sliver."""
    modes: list[Mode] = []
    log_densities: list[float] = []
    # A start outside a prior's support, or on its edge, moves inside.
    for start in np.nan_to_num(starts, nan=0.0, posinf=5.0, neginf=-5.0):
        position, log_density = optimise(density, start, tolerance=1e-13)
        if (
            np.isfinite(log_density)
            and not np.isclose(log_densities, log_density, rtol=0, atol=1e-3).any()
        ):
            root = covariance_root(curvature(density, position), _WIDEST)
            modes.append(Mode(position, root, log_density + np.linalg.slogdet(root)[1]))
            log_densities.append(log_density)
    if not modes:
        raise FitError("the posterior density is not finite at any starting point")
    return sorted(modes, key=lambda mode: -mode.log_mass)
