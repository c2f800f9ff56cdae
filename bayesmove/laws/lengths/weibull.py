"""The Weibull, or stretched exponential."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.laws.formulas import above_zero, softplus_inverse
from bayesmove.laws.guesses import guess_exponent, guess_rate, log_moments
from bayesmove.laws.length import RATE_PARAMETER, SHAPE_PRIOR, LengthLaw
from bayesmove.observations.observations import Observations
from bayesmove.problem.domains import Above
from bayesmove.problem.parameters import Parameter
from bayesmove.problem.problem import Anchors
from bayesmove.simulate.lengths import exponential_lengths
from bayesmove.symbolic import Point, Tensor

# At the smallest shape it is close to a power law, with a rate that floats can barely hold.
_LEAST_SHAPE = 0.02
_SHAPE = Parameter(
    "shape", Above(reach=(_LEAST_SHAPE, 200.0), collapses=(False, True)), SHAPE_PRIOR
)
_ANY_RATE = replace(RATE_PARAMETER, domain=Above(unit=-1, reach=(1e-30, 1e200)))


class Weibull(LengthLaw):
    """P(X > x) ∝ exp(-(rate x)^shape) on the support. The usual scale parameter is 1 / `rate`."""

    name = "weibull"
    description = "a Weibull (stretched exponential)"
    special_cases = frozenset({"exponential", "power_law"})
    lowest_bound = "zero"

    def parameters(self, *, is_bounded: bool, is_component: bool) -> list[Parameter]:
        return [RATE_PARAMETER if is_component else _ANY_RATE, _SHAPE]

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        mean, spread = log_moments(observations, rows)
        shape = np.pi / np.sqrt(6) / spread
        yield {"rate": np.exp(-mean - np.euler_gamma / shape), "shape": shape}
        yield {"rate": guess_rate(observations, rows), "shape": 1.0}
        if lower := observations.support.lower:
            # Towards the power law's limit, which a search along the ridge would be slow to reach.
            slope = guess_exponent(observations, rows) - 1
            for shape in (0.2, _LEAST_SHAPE):
                log_rate = min(np.log(slope / shape) / shape, 400)
                yield {"rate": np.exp(log_rate) / lower, "shape": shape}

    def from_straight(self, position: Point, anchors: Anchors) -> tuple[Point, Tensor]:
        # The data fix the mean of log(x / lower), which is close to
        # excess = log(1 + 1 / H) / shape, with H the cumulative hazard at the bound.
        excess, shape = pt.softplus(position["rate"]), pt.exp(position["shape"])
        log_share = pt.log(-pt.expm1(-shape * excess))
        rate = -excess - log_share / shape - anchors.log_lower
        return position | {"rate": rate}, -log_share - pt.softplus(-position["rate"])

    def to_straight(self, linked: Point, anchors: Anchors) -> Point:
        shape = pt.exp(linked["shape"])
        log_hazard = shape * (linked["rate"] + anchors.log_lower)
        return linked | {"rate": softplus_inverse(pt.softplus(-log_hazard) / shape)}

    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        log_hazard = _log_hazard(x, point)
        return pt.log(point["shape"]) - pt.log(x) + log_hazard - pt.exp(log_hazard)

    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        beyond = pt.switch(left > 0, -pt.exp(_log_hazard(above_zero(left), point)), 0.0)
        if width is None:
            return beyond
        right = left + width
        share = -pt.expm1(-point["shape"] * pt.log1p(width / above_zero(left)))
        # Past this, nothing of the mass is left out, and the gradient would overflow.
        inside = pt.minimum(
            _log_hazard(right, point) + pt.log(pt.switch(left > 0, share, 1.0)), 5.0
        )
        return beyond + pt.log(-pt.expm1(-pt.exp(inside)))

    def inverse_survival(
        self, survival: FloatArray, lower: float, upper: float, point: Point
    ) -> FloatArray:
        rate, shape = point["rate"], point["shape"]
        with np.errstate(all="ignore"):
            first, last = ((rate * bound) ** shape for bound in (lower, upper))
            hazard = first + exponential_lengths(survival, 1.0, 0.0, last - first)
            return np.clip(np.exp(np.log(hazard) / shape - np.log(rate)), lower, upper)


def _log_hazard(x: Tensor, point: Point) -> Tensor:
    """Of the cumulative hazard."""
    return point["shape"] * (pt.log(point["rate"]) + pt.log(x))


LAW = Weibull()
