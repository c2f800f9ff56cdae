"""Laws of turning angles. Each is uniform where all its parameters are zero."""

from collections.abc import Iterator

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.laws.formulas import log_bessel_i0
from bayesmove.laws.guesses import mean_turn
from bayesmove.laws.law import Law, StreamData
from bayesmove.observations.observations import Observations
from bayesmove.observations.streams import Stream
from bayesmove.problem.domains import Signed
from bayesmove.problem.parameters import Parameter, Prior
from bayesmove.simulate.walks import turns
from bayesmove.symbolic import Point, Tensor

_LOG_CIRCLE = np.log(2 * np.pi)


class _Concentration(Signed):
    why_it_collapses = (
        "many turns are exactly straight or reversed, as on a grid of pixels: "
        "subsample, or set angles to none"
    )


def _concentration(name: str) -> Parameter:
    maps = {"to_parameter": pt.sinh, "from_parameter": pt.arcsinh}
    prior = Prior.of(f"asinh({name})", pm.Normal, 0, 2.5, **maps)
    return Parameter(name, _Concentration(collapses=(True, True), reach=(-1e8, 1e8)), prior)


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


class AheadOrBack(Law):
    """Density ∝ exp(kappa cos φ). Negative kappa centres turns on π."""

    name = "fitted"
    description = "von Mises distributions centred on 0 or π"

    def parameters(self, **_: bool) -> list[Parameter]:
        return [_KAPPA]

    def log_terms(self, point: Point, stream: StreamData) -> Tensor:
        normaliser = log_bessel_i0(pt.abs(point["kappa"])) + _LOG_CIRCLE
        return (point["kappa"] * pt.cos(stream.values) - normaliser) * stream.is_scored

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        cosine = mean_turn(observations, rows).real
        yield {"kappa": cosine * _banerjee(cosine)}

    def draw(self, point: Point, n: int, like: Stream, rng: np.random.Generator) -> FloatArray:
        return turns(point["kappa"], n, rng)


class VonMises(Law):
    """Density ∝ exp(ahead cos φ + left sin φ).

    A mean and a concentration would wrap at ±π, and lose the mean wherever turns are near uniform.
    """

    name = "von_mises"
    description = "von Mises distributions with estimated means"

    def parameters(self, **_: bool) -> list[Parameter]:
        return [_AHEAD, _LEFT]

    def log_terms(self, point: Point, stream: StreamData) -> Tensor:
        ahead, left = point["ahead"], point["left"]
        normaliser = log_bessel_i0(pt.sqrt(ahead**2 + left**2 + 1e-200)) + _LOG_CIRCLE
        along = ahead * pt.cos(stream.values) + left * pt.sin(stream.values)
        return (along - normaliser) * stream.is_scored

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        mean = mean_turn(observations, rows)
        yield {"ahead": mean.real * _banerjee(abs(mean)), "left": mean.imag * _banerjee(abs(mean))}

    def draw(self, point: Point, n: int, like: Stream, rng: np.random.Generator) -> FloatArray:
        mean, kappa = self.derived(point).values()
        return rng.vonmises(mean, kappa, n)

    def derived(self, point: Point) -> Point:
        ahead, left = point["ahead"], point["left"]
        return {"mean_turn": np.arctan2(left, ahead), "concentration": np.hypot(ahead, left)}


class WrappedCauchy(VonMises):
    """Density 1 / (2π (√(1 + ahead² + left²) − ahead cos φ − left sin φ))."""

    name = "wrapped_cauchy"
    description = "wrapped Cauchy distributions with estimated means"

    def log_terms(self, point: Point, stream: StreamData) -> Tensor:
        ahead, left = point["ahead"], point["left"]
        cosine, sine = pt.cos(stream.values), pt.sin(stream.values)
        along, across = ahead * cosine + left * sine, left * cosine - ahead * sine
        # Near the mode the difference would cancel, so it is multiplied out there.
        total = pt.sqrt(1 + ahead**2 + left**2) + pt.switch(along > 0, along, -along)
        reciprocal = pt.switch(along > 0, (1 + across**2) / total, total)
        return -pt.log(2 * np.pi * reciprocal) * stream.is_scored

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        mean = mean_turn(observations, rows)
        vector = 2 * mean / (1 - abs(mean) ** 2)
        yield {"ahead": vector.real, "left": vector.imag}

    def draw(self, point: Point, n: int, like: Stream, rng: np.random.Generator) -> FloatArray:
        mean, rho = self.derived(point).values()
        shifts = 2 * np.arctan((1 - rho) / (1 + rho) * rng.standard_cauchy(n))
        return np.angle(np.exp(1j * (mean + shifts)))

    def derived(self, point: Point) -> Point:
        size = np.hypot(point["ahead"], point["left"])
        return super().derived(point) | {"concentration": size / (1 + np.hypot(1, size))}


def _banerjee(length: float) -> float:
    """The von Mises concentration over the mean resultant length, approximately."""
    return (2 - length**2) / (1 - length**2)
