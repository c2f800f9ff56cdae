"""The exponential: a Brownian walk or, with persistent turns, the simple correlated walk."""

from collections.abc import Iterator

import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.models.base import Point
from bayesmove.models.data import Bounds
from bayesmove.models.guesses import guess_rate
from bayesmove.models.kernel_model import KernelModel
from bayesmove.models.parameters import RATE_PARAMETER, Parameter
from bayesmove.models.symbolic import Tensor
from bayesmove.observations.observations import Observations
from bayesmove.simulate.lengths import exponential_lengths


class Exponential(KernelModel):
    """Density ∝ exp(-rate x) on the support. `rate` > 0 is per unit of the user's lengths."""

    name = "exponential"
    description = "a single exponential"

    def length_parameters(self, bounds: Bounds) -> list[Parameter]:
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

    def inverse_survival(
        self, survival: FloatArray, lower: float, upper: float, point: Point
    ) -> FloatArray:
        return exponential_lengths(survival, point["rate"], lower, upper)
