"""The lognormal, whose tail can pass for a power law."""

from collections.abc import Iterator

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import normal_lccdf

from bayesmove.arrays import BoolArray
from bayesmove.models.base import LowestBound, Point
from bayesmove.models.data import Bounds
from bayesmove.models.formulas import above_zero
from bayesmove.models.guesses import guess_exponent, log_moments
from bayesmove.models.kernel_model import KernelModel
from bayesmove.models.parameters import Domain, Parameter, Positive, Prior
from bayesmove.models.symbolic import Tensor
from bayesmove.observations.observations import Observations


class _LogLength(Domain):
    def scaled(self, value: Tensor, scale: Tensor) -> Tensor:
        return value - np.log(scale)

    def unscaled(self, value: Tensor, scale: Tensor) -> Tensor:
        return value + np.log(scale)

    def scaled_name(self, name: str) -> str:
        return f"{name} − log(scale)"


_MEANLOG = Parameter(
    "meanlog",
    _LogLength(),
    Prior("meanlog − log(scale) ~ Normal(0, 10)", lambda shape: pm.Normal.dist(0, 10, shape=shape)),
)
_SDLOG = Parameter(
    "sdlog",
    # Beyond this reach it is a power law to any precision, and its terms start to cancel.
    Positive(reach=(1e-6, 300.0), collapses=(True, False)),
    Prior("sdlog ~ LogNormal(0, 1.5)", lambda shape: pm.LogNormal.dist(0, 1.5, shape=shape)),
)


class Lognormal(KernelModel):
    """log x is normal with mean `meanlog` and SD `sdlog`, cut to the support.

    As `sdlog` grows and `meanlog` falls, it tends to a power law.
    """

    name = "lognormal"
    description = "a lognormal"
    special_cases = frozenset({"power_law"})
    lowest_bound: LowestBound = "zero"
    numbered_by = ("meanlog", True)

    def length_parameters(self, bounds: Bounds) -> list[Parameter]:
        return [_MEANLOG, _SDLOG]

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        mean, spread = log_moments(observations, rows)
        yield {"meanlog": mean, "sdlog": spread}
        if observations.support.lower:
            # The power law's limit, which a climb along the ridge would be slow to reach.
            slope = guess_exponent(observations, rows) - 1
            yield {"meanlog": mean - slope * 300.0**2, "sdlog": 300.0}

    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        z = (pt.log(x) - point["meanlog"]) / point["sdlog"]
        return -(z**2) / 2 - pt.log(np.sqrt(2 * np.pi) * point["sdlog"] * x)

    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        left = above_zero(left)
        start = (pt.log(left) - point["meanlog"]) / point["sdlog"]
        if width is None:
            return normal_lccdf(0.0, 1.0, start)
        span = pt.log1p(width / left) / point["sdlog"]
        # An interval's mass is taken from the nearer tail, by symmetry the upper one.
        near = pt.switch(start + span / 2 > 0, start, -start - span)
        beyond = normal_lccdf(0.0, 1.0, near)
        # Across a narrow interval the two tails' logs would cancel, so Taylor's series stands in.
        middle = near + span / 2
        is_narrow = span * (1 + middle) < 1e-2
        small = pt.switch(is_narrow, span, 1e-3)
        series = (
            pt.log(small / np.sqrt(2 * np.pi)) - middle**2 / 2 + (middle**2 - 1) * small**2 / 24
        )
        further = normal_lccdf(0.0, 1.0, near + pt.switch(is_narrow, 1.0, span))
        return pt.switch(is_narrow, series, beyond + pt.log(-pt.expm1(further - beyond)))
