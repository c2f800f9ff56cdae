"""Laws of how many steps a state lasts, as phases that a hidden chain can walk through.

A duration is a length in bins of width 1, from 1 up. A law that is a mixture of exponentials has a
phase for each, and is exact however long the run. Any other has a phase for each of the first
ages, and then for ever wider classes of age.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmove.arrays import BoolArray
from bayesmove.laws.formulas import log_exprel
from bayesmove.laws.guesses import guess_rate
from bayesmove.laws.length import RATE_PARAMETER, SHAPE_PRIOR, LengthLaw
from bayesmove.observations.observations import Observations
from bayesmove.problem.domains import Above
from bayesmove.problem.parameters import Parameter, Prior, probability
from bayesmove.symbolic import Point, Tensor

LOWER = 0.5
EXACT_AGES = 64
_EDGES = LOWER + np.append(np.arange(EXACT_AGES), (EXACT_AGES * 1.2 ** np.arange(56)).round())
# Keeps the chances finite at ages that a light tail never reaches.
_LEAST_MASS = 1e-100


class Phases(NamedTuple):
    """Chances along a last axis: of ending the run, of starting it, and of going on to the next.

    Either any phase may be entered and none leads on, or they are passed through in order.
    """

    leave: Tensor
    enter: Tensor
    advance: Tensor | None = None

    def occupancy(self, forgetting: Tensor) -> Tensor:
        """The steps that a run spends in each phase, with later ones discounted at this rate."""
        kept = 1 - forgetting
        if self.advance is None:
            return self.enter / (forgetting + kept * self.leave)
        sojourn = 1 / (forgetting + kept * (self.leave + self.advance))
        passing = pt.log(kept * self.advance * sojourn + _LEAST_MASS)
        return sojourn * pt.exp(pt.maximum(pt.cumsum(passing, axis=-1) - passing, -300))


def phases_of(law: LengthLaw, point: Point) -> Phases:
    padded = {name: pt.shape_padright(value) for name, value in point.items()}
    if mixture := law.as_exponentials(LOWER, padded):
        rates, log_weights = mixture
        return Phases(-pt.expm1(-rates), pt.special.softmax(log_weights, axis=-1))
    widths = np.diff(_EDGES)
    logs = pt.maximum(log_masses(law, _EDGES[:-1], widths, padded), -700)
    mass = pt.special.softmax(logs, axis=-1) + _LEAST_MASS
    reaching = pt.cumsum(mass[..., ::-1], axis=-1)[..., ::-1] + _LEAST_MASS
    beyond = pt.concatenate([reaching[..., 1:], 0 * mass[..., 0, None] + _LEAST_MASS], axis=-1)
    # Within a class the hazard is constant, and the time spent there has the right mean.
    leave = -pt.expm1(-pt.log1p(mass / beyond) / widths)
    advance = leave * beyond / mass * (np.arange(len(widths)) < len(widths) - 1)
    return Phases(leave, 0 * leave + (np.arange(len(widths)) == 0), advance)


def log_masses(law: LengthLaw, left: Tensor, width: Tensor, point: Point) -> Tensor:
    """Of classes of duration, up to a constant."""
    return law.log_bin_integral(pt.as_tensor(left), pt.as_tensor(width), LOWER, point)


class _Counted(LengthLaw):
    """A law of a count, which is the duration less one. Its kernel is read at whole numbers."""

    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        assert width is not None
        first, last = (self.log_kernel(x, lower, point) for x in (left + 0.5, left + width - 0.5))
        slope = (last - first) / pt.maximum(width - 1, 1)
        return first + pt.log(width) + log_exprel(slope * width) - log_exprel(slope)

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        guess = {"extra": max(1 / guess_rate(observations, rows) - LOWER, 0.1), "shape": 1.0}
        yield {p.name: guess[p.name] for p in self.parameters(is_bounded=False, is_component=False)}


_EXTRA = Parameter("extra", Above(reach=(1e-6, 1e6)), Prior.of("extra", pm.LogNormal, 1, 2))


class Poisson(_Counted):
    """One step, and a Poisson number more with mean `extra`."""

    name = "poisson"
    description = "a Poisson"

    def parameters(self, **_: bool) -> list[Parameter]:
        return [_EXTRA]

    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        return (x - 1) * pt.log(point["extra"]) - point["extra"] - pt.gammaln(x)


class NegativeBinomial(_Counted):
    """One step, and a negative binomial number more, with mean `extra` and size `shape`."""

    name = "negative_binomial"
    description = "a negative binomial"
    special_cases = frozenset({"exponential", "poisson"})

    def parameters(self, **_: bool) -> list[Parameter]:
        return [_EXTRA, Parameter("shape", Above(reach=(1e-4, 1e4)), SHAPE_PRIOR)]

    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        size = point["shape"]
        choices = pt.gammaln(x - 1 + size) - pt.gammaln(size) - pt.gammaln(x)
        return choices - (x - 1) * pt.log1p(size / point["extra"])


@dataclass(frozen=True)
class Exponentials(LengthLaw):
    """A mixture, from the fastest `rate` down, so that its components cannot swap.

    Each further rate is `slowing` times the one before, and `share` of the runs that reach the
    one before go on to it.
    """

    n: int

    @property
    def name(self) -> str:
        return "mixture" if self.n == 2 else f"mixture{self.n}"

    @property
    def description(self) -> str:
        return f"a mixture of {self.n} exponentials"

    @property
    def special_cases(self) -> frozenset[str]:  # type: ignore[override]
        return frozenset({"exponential", *(Exponentials(n).name for n in range(2, self.n))})

    @property
    def _later(self) -> list[tuple[str, str]]:
        numbers = [""] if self.n == 2 else range(1, self.n)
        return [(f"slowing{i}", f"share{i}") for i in numbers]

    def parameters(self, **_: bool) -> list[Parameter]:
        return [RATE_PARAMETER, *(probability(name) for pair in self._later for name in pair)]

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        later = {name: 0.2 for pair in self._later for name in pair}
        yield {"rate": self.n * guess_rate(observations, rows)} | later

    def as_exponentials(self, lower: float, point: Point) -> tuple[Tensor, Tensor]:
        rates, logs = [point["rate"]], [0 * point["rate"]]
        for slowing, share in self._later:
            rates.append(rates[-1] * point[slowing])
            logs[-1:] = [logs[-1] + pt.log1p(-point[share]), logs[-1] + pt.log(point[share])]
        return pt.concatenate(rates, axis=-1), pt.concatenate(logs, axis=-1)

    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        raise NotImplementedError("Lengths are mixed by a process.")

    log_integral = log_kernel  # type: ignore[assignment]


DURATION_LAWS: dict[str, LengthLaw] = {
    law.name: law for law in (Poisson(), NegativeBinomial(), Exponentials(2), Exponentials(3))
}
