"""Local maxima of any log density, and the curvature there."""

import numpy as np
from scipy.optimize import minimize

from bayesmove.arrays import FloatArray
from bayesmove.inference.density import LogDensity


def optimise(
    density: LogDensity, start: FloatArray, box: FloatArray | None = None, tolerance: float = 1e-15
) -> tuple[FloatArray, float]:
    """The local maximum uphill from a start, and the log density there."""
    at_start, gradient = density(start)
    if not (np.isfinite(at_start) and np.isfinite(gradient).all()):
        return start, -np.inf
    # In a box, L-BFGS-B's first step is the gradient itself, which must not be huge.
    unit = max(np.abs(gradient).max(), 1.0)
    wall = 10 * (abs(at_start) + unit)

    def cost(x: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = density(x / np.sqrt(unit))
        if not (at_start - wall < value < np.inf and np.isfinite(gradient).all()):
            # A finite wall, from which the line search can back away.
            return wall - at_start, np.zeros_like(x)
        return -value, -gradient / np.sqrt(unit)

    result = minimize(
        cost,
        start * np.sqrt(unit),
        jac=True,
        method="L-BFGS-B",
        bounds=None if box is None else box * np.sqrt(unit),
        options={"ftol": tolerance, "gtol": 1e-9 / np.sqrt(unit), "maxiter": 500, "maxcor": 20},
    )
    return result.x / np.sqrt(unit), -float(result.fun)


def curvature(density: LogDensity, point: FloatArray) -> FloatArray:
    """Minus the Hessian, from differences of gradients."""
    step = 1e-5
    rows = [density(point - e)[1] - density(point + e)[1] for e in step * np.eye(len(point))]
    matrix = np.nan_to_num(np.array(rows) / (2 * step), posinf=0, neginf=0)
    return (matrix + matrix.T) / 2


def covariance_root(precision: FloatArray, widest: float) -> FloatArray:
    """The symmetric root of the inverse, with no standard deviation above `widest`."""
    eigenvalues, vectors = np.linalg.eigh(precision)
    return (vectors / np.sqrt(np.maximum(eigenvalues, widest**-2))) @ vectors.T
