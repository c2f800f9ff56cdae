"""The lognormal, whose tail can pass for a power law."""

from collections.abc import Iterator

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.dist_math import normal_lccdf

from bayesmove.arrays import BoolArray
from bayesmove.laws.formulas import above_zero, softplus_inverse
from bayesmove.laws.guesses import guess_exponent, log_moments
from bayesmove.laws.length import LengthLaw
from bayesmove.observations.observations import Observations
from bayesmove.problem.domains import Above, Domain
from bayesmove.problem.parameters import Parameter, Prior
from bayesmove.problem.problem import Anchors
from bayesmove.symbolic import Point, Tensor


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
    Prior.of("meanlog − log(scale)", pm.Normal, 0, 10),
)
_SDLOG = Parameter(
    "sdlog",
    # Beyond this reach it is a power law to any precision, and its terms start to cancel.
    Above(reach=(1e-6, 300.0), collapses=(True, False)),
    Prior.of("sdlog", pm.LogNormal, 0, 1.5),
)


class Lognormal(LengthLaw):
    """log x is normal with mean `meanlog` and SD `sdlog`, cut to the support.

    As `sdlog` grows and `meanlog` falls, it tends to a power law.
    """

    name = "lognormal"
    description = "a lognormal"
    special_cases = frozenset({"power_law"})
    lowest_bound = "zero"
    size = ("meanlog", True)

    def parameters(self, **_: bool) -> list[Parameter]:
        return [_MEANLOG, _SDLOG]

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        mean, spread = log_moments(observations, rows)
        yield {"meanlog": mean, "sdlog": spread}
        if observations.support.lower:
            # The power law's limit, which a search along the ridge would be slow to reach.
            slope = guess_exponent(observations, rows) - 1
            yield {"meanlog": mean - slope * 300.0**2, "sdlog": 300.0}

    def from_straight(self, position: Point, anchors: Anchors) -> tuple[Point, Tensor]:
        # The data fix the mean of log(x / lower), however far below the bound `meanlog` lies.
        # It is close to the `excess` for which meanlog = log lower + excess − sdlog² / excess.
        excess, variance = pt.softplus(position["meanlog"]), pt.exp(2 * position["sdlog"])
        log_jacobian = pt.log1p(variance / excess**2) - pt.softplus(-position["meanlog"])
        return position | {"meanlog": anchors.log_lower + excess - variance / excess}, log_jacobian

    def to_straight(self, linked: Point, anchors: Anchors) -> Point:
        sdlog = pt.exp(linked["sdlog"])
        excess = sdlog * pt.exp(pt.arcsinh((linked["meanlog"] - anchors.log_lower) / sdlog / 2))
        return linked | {"meanlog": softplus_inverse(excess)}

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


LAW = Lognormal()
