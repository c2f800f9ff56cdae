"""The gamma distribution."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayesmove.arrays import BoolArray
from bayesmove.laws.formulas import above_zero, gauss_legendre
from bayesmove.laws.guesses import guess_rate, log_moments
from bayesmove.laws.length import SHAPE_PRIOR, LengthLaw
from bayesmove.observations.observations import Observations
from bayesmove.problem.domains import Above
from bayesmove.problem.parameters import Parameter, Prior
from bayesmove.symbolic import Point, Tensor

_MEAN = Parameter(
    "mean",
    Above(unit=1),
    Prior.of("mean / scale", pm.LogNormal, 0, 3),
)
_SHAPE = Parameter("shape", Above(reach=(1e-6, 1e5), collapses=(False, True)), SHAPE_PRIOR)
# Integration stops where the integrand has fallen by this many powers of e.
_NEGLIGIBLE = 36.0
# The exponential factor acts within this distance, in log x, of the integrand's top.
_NEAR = 12.0
_NODES, _WEIGHTS = gauss_legendre(32)


class Gamma(LengthLaw):
    """Density ∝ x^(shape - 1) exp(-shape x / mean) on the support.

    `mean` is that of the whole distribution, before bounds cut it. The integral is taken by
    quadrature in log x, since library forms underflow in the tail and are slow to differentiate.
    """

    name = "gamma"
    description = "a gamma"
    special_cases = frozenset({"exponential"})
    lowest_bound = "zero"
    size = ("mean", True)

    def parameters(self, *, is_bounded: bool, is_component: bool) -> list[Parameter]:
        domain = replace(_MEAN.domain, collapses=(is_component, False))
        return [replace(_MEAN, domain=domain), _SHAPE]

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        excess = 1 / guess_rate(observations, rows)
        spread = log_moments(observations, rows)[1]
        yield {"mean": observations.support.lower + excess, "shape": spread**-2 + 0.4}
        yield {"mean": excess, "shape": 1.0}

    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        mean, shape = point["mean"], point["shape"]
        return (shape - 1) * pt.log(x) - shape / mean * x - shape * (pt.log(mean) - 1)

    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        mean, shape = point["mean"], point["shape"]
        # In u = log(x / top) the integrand falls from its top as shape u − decay (e^u − 1).
        top = pt.maximum(mean, left)
        top = disconnected_grad(top if width is None else pt.minimum(top, left + width))
        decay = shape * top / mean
        first = pt.switch(left > 0, pt.log(above_zero(left) / top), -np.inf)
        last = np.inf if width is None else pt.log1p((left - top + width) / top)
        start = pt.maximum(first, -_reach_down(shape, decay))
        end = pt.minimum(last, _reach_up(shape, decay))
        start, end = disconnected_grad(start), disconnected_grad(end)
        edges = pt.stack(
            pt.broadcast_arrays(pt.maximum(start, -_NEAR), 0.0, pt.maximum(end - 6, end / 2), end),
            -1,
        )
        lows = pt.concatenate([pt.shape_padright(start + 0 * end), edges[..., :-1]], -1)
        spans = pt.shape_padright(edges - lows)
        u = pt.shape_padright(lows) + spans * _NODES
        logs = pt.shape_padright(shape, 2) * u - pt.shape_padright(decay, 2) * pt.expm1(u)
        total = pt.sum(spans * _WEIGHTS * pt.exp(logs), axis=(-2, -1))
        return self.log_kernel(top, lower, point) + pt.log(top) + pt.log(total)


def _reach_up(shape: Tensor, decay: Tensor) -> Tensor:
    """A u above 0 by which the integrand is negligible, if its top is at 0 or below."""
    by_curvature = pt.sqrt(2 * _NEGLIGIBLE / decay)
    by_slope = _NEGLIGIBLE / pt.maximum(decay - shape, 1e-300)
    return pt.minimum(pt.minimum(by_curvature, by_slope), pt.log(8 + 2 * _NEGLIGIBLE / decay))


def _reach_down(shape: Tensor, decay: Tensor) -> Tensor:
    """The same below 0."""
    by_curvature = _NEGLIGIBLE / shape + pt.sqrt(2 * _NEGLIGIBLE / shape)
    return pt.minimum(by_curvature, _NEGLIGIBLE / pt.maximum(shape - decay, 1e-300))


LAW = Gamma()
