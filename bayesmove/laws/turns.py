"""Laws of turning angles. Each is uniform where all its parameters are zero."""

from collections.abc import Iterator

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.laws.blur import share_left
from bayesmove.laws.formulas import log_bessel_i0, log_exprel
from bayesmove.laws.guesses import mean_turn
from bayesmove.laws.law import Law, StreamData
from bayesmove.observations.observations import Observations
from bayesmove.observations.streams import Stream
from bayesmove.problem.domains import Signed
from bayesmove.problem.parameters import Parameter, Prior
from bayesmove.simulate.walks import turns, turns_in_space
from bayesmove.symbolic import Point, Tensor

_LOG_CIRCLE, _LOG_SPHERE = np.log(2 * np.pi), np.log(4 * np.pi)
# The least variance of turns, in square radians. Exactly straight ones would otherwise be a spike.
FINEST_TURN = 1e-5
# Errors are rounded to these variances, so that rows share their normalisers.
_LEAST_ERROR, _ERROR_RATIO = 1e-6, 1.6
_ERRORS = _LEAST_ERROR * _ERROR_RATIO ** np.arange(33)


class _Concentration(Signed):
    @property
    def ends(self) -> tuple[float, float]:
        """The likelihood is flat long before these, and no data could show more."""
        return self.reach


def _concentration(name: str) -> Parameter:
    maps = {"to_parameter": pt.sinh, "from_parameter": pt.arcsinh}
    prior = Prior.of(f"asinh({name})", pm.Normal, 0, 2.5, **maps)
    return Parameter(name, _Concentration(), prior)


_KAPPA, _AHEAD, _LEFT = map(_concentration, ("kappa", "ahead", "left"))


class Uniform(Law):
    name = "uniform"
    description = "uniform turns"

    def parameters(self, **_: bool) -> list[Parameter]:
        return []

    def log_terms(self, point: Point, stream: StreamData) -> Tensor:
        return -_LOG_CIRCLE * stream.is_scored

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        yield {}

    def draw(self, point: Point, n: int, like: Stream, rng: np.random.Generator) -> FloatArray:
        return turns(0, n, rng)


class UniformInSpace(Uniform):
    def log_terms(self, point: Point, stream: StreamData) -> Tensor:
        return -_LOG_SPHERE * stream.is_scored

    def draw(self, point: Point, n: int, like: Stream, rng: np.random.Generator) -> FloatArray:
        return turns_in_space(0, n, rng)


class AheadOrBack(Law):
    """Density ∝ exp(kappa cos φ). Negative kappa centres turns on π."""

    name = "fitted"
    description = "von Mises distributions centred on 0 or π"
    # Half the number of ways to stray from a heading.
    _order = 0.5
    _sharpest = 1 / FINEST_TURN

    def parameters(self, **_: bool) -> list[Parameter]:
        return [_KAPPA]

    def log_terms(self, point: Point, stream: StreamData) -> Tensor:
        kappa = point["kappa"] * self._share_seen(pt.abs(point["kappa"]), stream)
        normaliser = _by_row(self._log_normaliser(pt.abs(kappa)), stream)
        return (_by_row(kappa, stream) * pt.cos(stream.values) - normaliser) * stream.is_scored

    def _log_normaliser(self, size: Tensor) -> Tensor:
        return log_bessel_i0(size) + _LOG_CIRCLE

    def _share_seen(self, size: Tensor, stream: StreamData) -> Tensor:
        """How much of a concentration shows in the turns as recorded: for each error, if any."""
        share = self._share_resolved(size)
        return share if stream.errors is None else share * self._share_blurred(size * share)

    def _share_resolved(self, size: Tensor) -> Tensor:
        return (1 + (size / self._sharpest) ** 4) ** -0.25

    def _share_blurred(self, size: Tensor) -> Tensor:
        return share_left(size, _ERRORS, self._order)

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        cosine = mean_turn(observations, rows).real
        yield {"kappa": cosine * self._size_per_cosine(cosine)}

    def _size_per_cosine(self, cosine: float) -> float:
        """Banerjee's approximation, short of where the likelihood is too flat to climb."""
        return min((2 * self._order + 1 - cosine**2) / (1 - cosine**2), self._sharpest)

    def draw(self, point: Point, n: int, like: Stream, rng: np.random.Generator) -> FloatArray:
        return turns(point["kappa"] * self._share_resolved(point["kappa"]), n, rng)


class AheadOrBackInSpace(AheadOrBack):
    """The same on the sphere, per steradian. φ is the angle between two steps."""

    description = "von Mises–Fisher distributions centred straight ahead or back"
    _order = 1.0

    def _log_normaliser(self, size: Tensor) -> Tensor:
        return log_exprel(2 * size) - size + _LOG_SPHERE

    def draw(self, point: Point, n: int, like: Stream, rng: np.random.Generator) -> FloatArray:
        return turns_in_space(point["kappa"] * self._share_resolved(point["kappa"]), n, rng)


class VonMises(AheadOrBack):
    """Density ∝ exp(ahead cos φ + left sin φ).

    A mean and a concentration would wrap at ±π, and lose the mean wherever turns are near uniform.
    """

    name = "von_mises"
    description = "von Mises distributions with estimated means"

    def parameters(self, **_: bool) -> list[Parameter]:
        return [_AHEAD, _LEFT]

    def log_terms(self, point: Point, stream: StreamData) -> Tensor:
        ahead, left = point["ahead"], point["left"]
        size = pt.sqrt(ahead**2 + left**2 + 1e-200)
        share = self._share_seen(size, stream)
        along = ahead * pt.cos(stream.values) + left * pt.sin(stream.values)
        normaliser = _by_row(self._log_normaliser(size * share), stream)
        return (_by_row(share, stream) * along - normaliser) * stream.is_scored

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        mean = mean_turn(observations, rows)
        vector = mean * self._size_per_cosine(abs(mean))
        yield {"ahead": vector.real, "left": vector.imag}

    def draw(self, point: Point, n: int, like: Stream, rng: np.random.Generator) -> FloatArray:
        mean, kappa = self.derived(point).values()
        return rng.vonmises(mean, kappa, n)

    def derived(self, point: Point) -> Point:
        ahead, left = point["ahead"], point["left"]
        size = np.hypot(ahead, left)
        return {
            "mean_turn": np.arctan2(left, ahead),
            "concentration": size * self._share_resolved(size),
        }


class WrappedCauchy(VonMises):
    """Density 1 / (2π (√(1 + ahead² + left²) − ahead cos φ − left sin φ))."""

    name = "wrapped_cauchy"
    description = "wrapped Cauchy distributions with estimated means"
    _sharpest = FINEST_TURN**-0.5

    def log_terms(self, point: Point, stream: StreamData) -> Tensor:
        size = pt.sqrt(point["ahead"] ** 2 + point["left"] ** 2 + 1e-100)
        share = _by_row(self._share_seen(size, stream), stream)
        ahead, left = share * point["ahead"], share * point["left"]
        cosine, sine = pt.cos(stream.values), pt.sin(stream.values)
        along, across = ahead * cosine + left * sine, left * cosine - ahead * sine
        # Near the mode the difference would cancel, so it is multiplied out there.
        total = pt.sqrt(1 + ahead**2 + left**2) + pt.switch(along > 0, along, -along)
        reciprocal = pt.switch(along > 0, (1 + across**2) / total, total)
        return -pt.log(2 * np.pi * reciprocal) * stream.is_scored

    def _share_blurred(self, size: Tensor) -> Tensor:
        """The peak's width adds in quadrature to that of a Cauchy peak as high as the error's."""
        return 1 / (size * pt.sinh(pt.sqrt(pt.arcsinh(1 / size) ** 2 + 2 / np.pi * _ERRORS)))

    def _size_per_cosine(self, cosine: float) -> float:
        return min(2 / (1 - cosine**2), self._sharpest)

    def draw(self, point: Point, n: int, like: Stream, rng: np.random.Generator) -> FloatArray:
        mean, rho = self.derived(point).values()
        shifts = 2 * np.arctan((1 - rho) / (1 + rho) * rng.standard_cauchy(n))
        return np.angle(np.exp(1j * (mean + shifts)))

    def derived(self, point: Point) -> Point:
        mean, size = super().derived(point).values()
        return {"mean_turn": mean, "concentration": size / (1 + np.hypot(1, size))}


def _by_row(by_error: Tensor, stream: StreamData) -> Tensor:
    if stream.errors is None:
        return by_error
    level = pt.round(pt.log(stream.errors / _LEAST_ERROR) / np.log(_ERROR_RATIO))
    return by_error[..., pt.clip(level, 0, len(_ERRORS) - 1).astype("int64")]
