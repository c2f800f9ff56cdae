"""The power law: the step lengths of a Lévy walk."""

from collections.abc import Iterator
from dataclasses import replace

import pymc as pm
import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.laws.formulas import log_exprel, power_law_as_exponentials
from bayesmove.laws.guesses import guess_exponent
from bayesmove.laws.length import LengthLaw, LowestBound
from bayesmove.observations.observations import Observations
from bayesmove.problem.domains import Above, Domain
from bayesmove.problem.parameters import Parameter, Prior
from bayesmove.simulate.lengths import power_law_lengths
from bayesmove.symbolic import Point, Tensor

_UNBOUNDED_MU = Parameter(
    "mu",
    Above(low=1),
    Prior.of(
        "mu − 1",
        pm.LogNormal,
        0,
        1.5,
        to_parameter=lambda excess: excess + 1,
        from_parameter=lambda mu: mu - 1,
    ),
)
_BOUNDED_MU = Parameter("mu", Domain(), Prior.of("mu", pm.Normal, 2, 3))


class PowerLaw(LengthLaw):
    """Density ∝ x^-mu on the support. `mu` > 1, or any number when there is an upper bound."""

    name = "power_law"
    description = "a power law"
    levy_exponent = "mu"
    size = ("mu", False)
    lowest_bound: LowestBound = "positive"

    def parameters(self, *, is_bounded: bool, is_component: bool) -> list[Parameter]:
        mu = _BOUNDED_MU if is_bounded else _UNBOUNDED_MU
        return [replace(mu, domain=replace(mu.domain, collapses=(False, is_component)))]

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

    def as_exponentials(self, lower: float, point: Point) -> tuple[Tensor, Tensor]:
        return power_law_as_exponentials(point["mu"], lower, 0.0)

    def inverse_survival(
        self, survival: FloatArray, lower: float, upper: float, point: Point
    ) -> FloatArray:
        return power_law_lengths(survival, point["mu"], lower, upper)


LAW = PowerLaw()
