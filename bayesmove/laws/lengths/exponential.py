"""The exponential: a Brownian walk or, with persistent turns, the simple correlated walk."""

from collections.abc import Iterator

import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.laws.guesses import guess_rate
from bayesmove.laws.length import RATE_PARAMETER, LengthLaw
from bayesmove.observations.observations import Observations
from bayesmove.problem.parameters import Parameter
from bayesmove.simulate.lengths import exponential_lengths
from bayesmove.symbolic import Point, Tensor


class Exponential(LengthLaw):
    """Density ∝ exp(-rate x) on the support. `rate` > 0 is per unit of the user's lengths."""

    name = "exponential"
    description = "a single exponential"

    def parameters(self, **_: bool) -> list[Parameter]:
        return [RATE_PARAMETER]

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        yield {"rate": guess_rate(observations, rows)}

    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        return -point["rate"] * (x - lower)

    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        beyond = self.log_kernel(left, lower, point) - pt.log(point["rate"])
        return beyond if width is None else beyond + pt.log(-pt.expm1(-point["rate"] * width))

    def as_exponentials(self, lower: float, point: Point) -> tuple[Tensor, Tensor]:
        return point["rate"], 0 * point["rate"]

    def inverse_survival(
        self, survival: FloatArray, lower: float, upper: float, point: Point
    ) -> FloatArray:
        return exponential_lengths(survival, point["rate"], lower, upper)


LAW = Exponential()
