"""The concentration that is left in turns once an error has shortened their mean cosine."""

from functools import cache

import numpy as np
import pytensor.tensor as pt
from numpy.polynomial import polynomial
from scipy.special import ive

from bayesmove.arrays import FloatArray
from bayesmove.symbolic import Tensor

_DEGREE = 8


def share_left(size: Tensor, variances: FloatArray, order: float) -> Tensor:
    """Of a von Mises (`order` ½) or von Mises–Fisher (1) concentration, for each variance.

    With R the mean cosine, it works on the odds R² / (1 − R²), which stay exact near 0 and 1.
    """
    to_odds, to_size = _corrections(order)
    slope = 1 / (order + pt.sqrt(size**2 + (order + 1) ** 2))
    rough = (slope * size) ** 2
    per_square = slope**2 / (1 - rough) * _horner(to_odds, rough)
    lost = -np.expm1(-2 * order * variances)
    per_square *= (1 - lost) / (1 + per_square * size**2 * lost)
    odds = per_square * size**2
    return pt.sqrt(per_square * (1 + odds)) * _horner(to_size, odds / (1 + odds))


@cache
def _corrections(order: float) -> tuple[FloatArray, FloatArray]:
    """Polynomials that take Amos's (1974) bound to the true odds, and those back to the size."""
    size = np.geomspace(0.02, 2000, 400)
    square = (ive(order + 0.5, size) / ive(order - 0.5, size)) ** 2
    rough = (size / (order + np.hypot(size, order + 1))) ** 2
    odds = square / (1 - square)
    return (
        polynomial.polyfit(rough, odds * (1 - rough) / rough, _DEGREE).round(6),
        polynomial.polyfit(square, size / np.sqrt(odds * (1 + odds)), _DEGREE).round(6),
    )


def _horner(coefficients: FloatArray, x: Tensor) -> Tensor:
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total
