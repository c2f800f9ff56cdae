"""The Lomax: flat below a knee, and a power law far above it."""

from collections.abc import Iterator

import pymc as pm

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.laws.formulas import power_law_as_exponentials
from bayesmove.laws.guesses import guess_rate
from bayesmove.laws.length import LowestBound
from bayesmove.laws.lengths.power_law import PowerLaw
from bayesmove.observations.observations import Observations
from bayesmove.problem.domains import Above
from bayesmove.problem.parameters import Parameter, Prior
from bayesmove.symbolic import Point, Tensor

_SHIFT = Parameter(
    "shift", Above(unit=1, reach=(1e-9, 1e6)), Prior.of("shift / scale", pm.LogNormal, 0, 2)
)


class ShiftedPowerLaw(PowerLaw):
    """Density ∝ (x + shift)^-mu. As both grow it tends to an exponential."""

    name = "shifted_power_law"
    description = "a shifted power law"
    special_cases = frozenset({"power_law", "exponential"})
    lowest_bound: LowestBound = "zero"

    def parameters(self, *, is_bounded: bool, is_component: bool) -> list[Parameter]:
        return [*super().parameters(is_bounded=is_bounded, is_component=is_component), _SHIFT]

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        mean = 1 / guess_rate(observations, rows)
        for mu, shift in ((2.5, mean / 2), (1.5, observations.scale / 100), (30.0, 28 * mean)):
            yield {"mu": mu, "shift": shift}

    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        return super().log_kernel(x + point["shift"], lower + point["shift"], point)

    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        shift = point["shift"]
        return PowerLaw().log_integral(left + shift, width, lower + shift, point)

    def inverse_survival(
        self, survival: FloatArray, lower: float, upper: float, point: Point
    ) -> FloatArray:
        shift = point["shift"]
        shifted = super().inverse_survival(survival, lower + shift, upper + shift, point)
        return (shifted - shift).clip(lower, upper)

    def as_exponentials(self, lower: float, point: Point) -> tuple[Tensor, Tensor]:
        return power_law_as_exponentials(point["mu"], lower + point["shift"], 0.0)


LAW = ShiftedPowerLaw()
