"""The power law: the step lengths of a Lévy walk."""

from collections.abc import Iterator
from dataclasses import replace

import pymc as pm
import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.models.base import LowestBound, Point
from bayesmove.models.data import Bounds
from bayesmove.models.formulas import log_exprel
from bayesmove.models.guesses import guess_exponent
from bayesmove.models.kernel_model import KernelModel
from bayesmove.models.parameters import Above, Domain, Parameter, Prior
from bayesmove.models.symbolic import Tensor
from bayesmove.observations.observations import Observations
from bayesmove.simulate.lengths import power_law_lengths

_UNBOUNDED_MU = Parameter(
    "mu",
    Above(low=1),
    Prior(
        "mu − 1 ~ LogNormal(0, 1.5)",
        lambda shape: pm.LogNormal.dist(0, 1.5, shape=shape),
        to_parameter=lambda excess: excess + 1,
        from_parameter=lambda mu: mu - 1,
    ),
)
_BOUNDED_MU = Parameter(
    "mu", Domain(), Prior("mu ~ Normal(2, 3)", lambda shape: pm.Normal.dist(2, 3, shape=shape))
)


class PowerLaw(KernelModel):
    """Density ∝ x^-mu on the support. `mu` > 1, or any number when there is an upper bound."""

    name = "power_law"
    description = "a power law"
    levy_exponent = "mu"
    numbered_by = ("mu", False)
    lowest_bound: LowestBound = "positive"

    def length_parameters(self, bounds: Bounds) -> list[Parameter]:
        return [_UNBOUNDED_MU if bounds.upper is None else _BOUNDED_MU]

    def component_parameters(self, bounds: Bounds) -> list[Parameter]:
        (mu,) = self.length_parameters(bounds)
        return [replace(mu, domain=replace(mu.domain, collapses=(False, True)))]

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        yield {"mu": guess_exponent(observations, rows)}

    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        return -point["mu"] * pt.log(x / lower)

    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        at_left = self.log_kernel(left, lower, point) + pt.log(left)
        if width is None:
            return at_left - pt.log(point["mu"] - 1)
        span = pt.log1p(width / left)
        return at_left + pt.log(span) + log_exprel((1 - point["mu"]) * span)

    def inverse_survival(
        self, survival: FloatArray, lower: float, upper: float, point: Point
    ) -> FloatArray:
        return power_law_lengths(survival, point["mu"], lower, upper)
