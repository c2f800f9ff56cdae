"""The Rayleigh test of uniform turning angles."""

import math
from typing import NamedTuple

import numpy as np

from bayesmove.tracks.samples import Steps
from bayesmove.tracks.tracks import Tracks


class Rayleigh(NamedTuple):
    """`caveat` says why there is no p-value, when there is none."""

    n: int
    resultant_length: float
    mean_angle: float
    p_value: float
    caveat: str | None


def rayleigh(data: Tracks | Steps) -> Rayleigh:
    """Test the pooled turning angles, with Zar's approximation to the p-value."""
    angles = data.angles[np.isfinite(data.angles)]
    n = len(angles)
    if n < 2:
        return Rayleigh(n, np.nan, np.nan, np.nan, "There are too few turning angles.")
    mean = complex(np.cos(angles).mean(), np.sin(angles).mean())
    p_value = min(
        float(np.exp(np.sqrt(1 + 4 * n + 4 * n**2 * (1 - abs(mean) ** 2)) - (1 + 2 * n))), 1.0
    )
    if data.in_space:
        # A turn has no side there, and its cosine is uniform if directions are.
        mean = complex(mean.real)
        p_value = math.erfc(abs(mean) * math.sqrt(1.5 * n))
    caveat = None
    if data.turns_identified:
        p_value = np.nan
        caveat = (
            "Turn identification removes the small turns, so even a Lévy walk's remaining angles "
            "are not uniform, and the test means nothing."
        )
    return Rayleigh(n, abs(mean), float(np.angle(mean)), p_value, caveat)
