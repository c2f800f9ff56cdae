"""The power law with an exponential cut-off."""

from collections.abc import Iterator
from dataclasses import replace

import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.laws.formulas import gauss_legendre, power_law_as_exponentials
from bayesmove.laws.guesses import guess_exponent, guess_rate
from bayesmove.laws.length import RATE_PARAMETER, LengthLaw
from bayesmove.observations.observations import Observations
from bayesmove.problem.domains import NON_NEGATIVE
from bayesmove.problem.parameters import Parameter, Prior
from bayesmove.problem.problem import Anchors
from bayesmove.symbolic import Point, Tensor

_MU = Parameter(
    "mu",
    NON_NEGATIVE,
    Prior.of("mu", pm.HalfNormal, 3),
)
# A cut-off lies well beyond the median, or the data would show no power law at all.
_RATE = replace(
    RATE_PARAMETER,
    prior=Prior.of("rate × scale", pm.LogNormal, -3, 3),
)
# Integration stops where the integrand has fallen by this many powers of e.
_NEGLIGIBLE = 36.0
# The cut-off acts within this distance, in log x, of where integration stops.
_CUT_OFF_SPAN = 8.0


_PANEL_RULE = gauss_legendre(48)
_BIN_RULE = gauss_legendre(16)


class TruncatedPowerLaw(LengthLaw):
    """Density ∝ x^-mu exp(-rate x) on the support, with `mu` ≥ 0 and `rate` > 0.

    Its integral is an incomplete gamma function whose order is negative for mu > 1, which SciPy
    lacks. Gauss–Legendre quadrature in u = log(x / left) gives it, and its gradient.
    """

    name = "truncated_power_law"
    description = "a power law with an exponential cut-off"
    special_cases = frozenset({"power_law", "exponential"})
    levy_exponent = "mu"
    lowest_bound = "positive"

    def parameters(self, **_: bool) -> list[Parameter]:
        return [_MU, _RATE]

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        yield {"mu": 0.0, "rate": guess_rate(observations, rows)}
        yield {"mu": guess_exponent(observations, rows), "rate": 0.1 / observations.excess.max()}

    def from_straight(self, position: Point, anchors: Anchors) -> tuple[Point, Tensor]:
        # The data fix the slope mu + rate x at the mean length, but hardly how the two share it.
        # The position is the log of that slope and the logit of the cut-off's share.
        log_slope, logit = position["mu"], position["rate"]
        rate = log_slope - pt.softplus(-logit) - anchors.log_mean
        return position | {"mu": log_slope - pt.softplus(logit), "rate": rate}, 0.0

    def to_straight(self, linked: Point, anchors: Anchors) -> Point:
        mu, cut_off = linked["mu"], linked["rate"] + anchors.log_mean
        return linked | {"mu": cut_off + pt.softplus(mu - cut_off), "rate": cut_off - mu}

    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        return -point["mu"] * pt.log(x / lower) - point["rate"] * (x - lower)

    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        end = _end(left, width, point)
        # The cut-off gets a panel of its own, however many decades lie before it.
        split = pt.maximum(end - _CUT_OFF_SPAN, end / 2)
        total = _panel(left, 0.0, split, point, _PANEL_RULE)
        total += _panel(left, split, end - split, point, _PANEL_RULE)
        return self.log_kernel(left, lower, point) + pt.log(left) + pt.log(total)

    def as_exponentials(self, lower: float, point: Point) -> tuple[Tensor, Tensor]:
        return power_law_as_exponentials(point["mu"], lower, point["rate"])

    def log_bin_integral(self, left: Tensor, width: Tensor, lower: Tensor, point: Point) -> Tensor:
        total = _panel(left, 0.0, _end(left, width, point), point, _BIN_RULE)
        return self.log_kernel(left, lower, point) + pt.log(left) + pt.log(total)


def _end(left: Tensor, width: Tensor | None, point: Point) -> Tensor:
    reach = _NEGLIGIBLE / point["rate"]
    if width is not None:
        reach = pt.minimum(reach, width)
    end = pt.minimum(pt.log1p(reach / left), _NEGLIGIBLE / pt.maximum(point["mu"] - 1, 1e-9))
    # Where the end moves with the parameters the integrand is negligible, and so is its effect.
    return disconnected_grad(end)


def _panel(
    left: Tensor, start: Tensor, span: Tensor, point: Point, rule: tuple[FloatArray, FloatArray]
) -> Tensor:
    nodes, weights = rule
    u = pt.shape_padright(start) + pt.shape_padright(span) * nodes
    power = pt.shape_padright(1 - point["mu"]) * u
    cut_off = pt.shape_padright(point["rate"] * left) * pt.expm1(u)
    return span * pt.sum(weights * pt.exp(power - cut_off), axis=-1)


LAW = TruncatedPowerLaw()
