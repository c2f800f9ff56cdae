"""The Weibull, or stretched exponential."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.models.base import LowestBound, Point
from bayesmove.models.data import Bounds
from bayesmove.models.formulas import above_zero
from bayesmove.models.guesses import guess_exponent, guess_rate, log_moments
from bayesmove.models.kernel_model import KernelModel
from bayesmove.models.parameters import RATE_PARAMETER, SHAPE_PRIOR, Parameter, Positive
from bayesmove.models.symbolic import Tensor
from bayesmove.observations.observations import Observations
from bayesmove.simulate.lengths import exponential_lengths

# At the smallest shape it is close to a power law, with a rate that floats can barely hold.
_LEAST_SHAPE = 0.02
_SHAPE = Parameter(
    "shape", Positive(reach=(_LEAST_SHAPE, 200.0), collapses=(False, True)), SHAPE_PRIOR
)
_ANY_RATE = replace(RATE_PARAMETER, domain=Positive(unit=-1, reach=(1e-30, 1e200)))


class Weibull(KernelModel):
    """P(X > x) ∝ exp(-(rate x)^shape) on the support. The usual scale parameter is 1 / `rate`."""

    name = "weibull"
    description = "a Weibull (stretched exponential)"
    special_cases = frozenset({"exponential", "power_law"})
    lowest_bound: LowestBound = "zero"

    def length_parameters(self, bounds: Bounds) -> list[Parameter]:
        return [_ANY_RATE, _SHAPE]

    def component_parameters(self, bounds: Bounds) -> list[Parameter]:
        return [RATE_PARAMETER, _SHAPE]

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        mean, spread = log_moments(observations, rows)
        shape = np.pi / np.sqrt(6) / spread
        yield {"rate": np.exp(-mean - np.euler_gamma / shape), "shape": shape}
        yield {"rate": guess_rate(observations, rows), "shape": 1.0}
        if lower := observations.support.lower:
            # Towards the power law's limit, which a climb along the ridge would be slow to reach.
            slope = guess_exponent(observations, rows) - 1
            for shape in (0.2, _LEAST_SHAPE):
                log_rate = min(np.log(slope / shape) / shape, 400)
                yield {"rate": np.exp(log_rate) / lower, "shape": shape}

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
            first, last = ((rate * each) ** shape for each in (lower, upper))
            hazard = first + exponential_lengths(survival, 1.0, 0.0, last - first)
            return np.clip(np.exp(np.log(hazard) / shape - np.log(rate)), lower, upper)


def _log_hazard(x: Tensor, point: Point) -> Tensor:
    """Of the cumulative hazard."""
    return point["shape"] * (pt.log(point["rate"]) + pt.log(x))
