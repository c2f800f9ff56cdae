"""Laws of lengths that have only a smooth kernel, and are normalised by quadrature."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from scipy.integrate import tanhsinh

from bayesmove.errors import FitError
from bayesmove.laws.formulas import gauss_legendre, log_sum_exp
from bayesmove.laws.law import Bounds
from bayesmove.laws.length import LengthLaw, LowestBound
from bayesmove.observations.observations import Observations
from bayesmove.symbolic import Point, Tensor, evaluate

# The trapezoid rule in v = log((x − left) / left), whose error falls exponentially with its step.
# Below -12 the nodes spread out, and they stop at 10^17 times the bound.
_STEP = 0.125
_GRID = np.arange(-15.5, 40, _STEP)
_NODES = _GRID - np.exp(-12 - _GRID)
_LOG_WEIGHTS = np.log(_STEP * (1 + np.exp(-12 - _GRID)))
_BIN_NODES, _BIN_WEIGHTS = gauss_legendre(16)
# The most that an error of normalisation may add to the whole log-likelihood.
TOLERANCE = 0.01


class NumericalLaw(LengthLaw):
    lowest_bound: LowestBound = "positive"

    def log_kernel_at_nodes(self, nodes: Tensor, point: Point) -> Tensor:
        """The kernel at lengths that have one more axis, at the end, than the point's values."""
        padded = {name: pt.shape_padright(value) for name, value in point.items()}
        return self.log_kernel(nodes, None, padded)

    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        start = pt.shape_padright(left)
        log_reach = pt.log(start) + _NODES
        log_slope = log_reach
        if width is not None:
            # The same nodes, bent so that they close in on the far end too.
            log_width = pt.log(pt.shape_padright(width))
            log_reach = pt.minimum(pt.log(start), log_width) + _NODES - log_width
            log_rest = log_sum_exp([log_reach, 0.0])
            log_slope = log_width + log_reach - 2 * log_rest
            log_reach = log_width + log_reach - log_rest
        logs = self.log_kernel_at_nodes(start + pt.exp(log_reach), point) + log_slope
        total = _log_total(logs + _LOG_WEIGHTS)
        if width is not None:
            return total
        # Past the last node the terms are taken to fall geometrically, as a power law's do.
        fall = pt.minimum(logs[..., -2] - logs[..., -1], 50.0)
        return log_sum_exp([total, logs[..., -1] + np.log(_STEP) - pt.log(pt.expm1(fall))])

    def log_bin_integral(self, left: Tensor, width: Tensor, lower: Tensor, point: Point) -> Tensor:
        span = pt.shape_padright(pt.log1p(width / left))
        logs = pt.shape_padright(pt.log(left)) + span * _BIN_NODES
        kernel = self.log_kernel_at_nodes(pt.exp(logs), point)
        return _log_total(kernel + logs + pt.log(span * _BIN_WEIGHTS))

    def verify(self, point: Point, observations: Observations) -> None:
        """Integrate the density again, adaptively, between quantiles of the lengths."""
        support = observations.support
        bounds = Bounds.of(support)._replace(width=None)
        cuts = np.quantile(observations.length[observations.has_length], np.linspace(0, 1, 41))
        logs = np.log(np.unique([support.lower, *cuts, min(support.upper, cuts[-1] * 1e6)]))

        def density(log_x: Any) -> Any:
            log_density = evaluate(self.log_density, np.exp(log_x).ravel(), bounds, point)
            return np.exp(log_density.reshape(log_x.shape) + log_x)

        total = tanhsinh(density, logs[:-1], logs[1:], atol=1e-13, rtol=1e-11).integral.sum()
        if support.xmax is None:
            total += self.survival(np.exp(logs[-1:]), support, point)[0]
        error = abs(total - 1) * observations.n
        if support.bin_width:
            bins = support.left(support.to_bins(cuts)), support.bin_width, support.lower, point
            quick, careful = (
                evaluate(f, *bins) for f in (self.log_bin_integral, self.log_integral)
            )
            error += abs(quick - careful).mean() * observations.n
        if not error < TOLERANCE:
            raise FitError(
                f"its log-likelihood could be off by {error:.2g}: its kernel is too sharply "
                "peaked, or not smooth, for the numerical normaliser"
            )


def _log_total(logs: Tensor) -> Tensor:
    largest = disconnected_grad(logs.max(axis=-1))
    return largest + pt.log(pt.exp(logs - largest[..., None]).sum(axis=-1))
