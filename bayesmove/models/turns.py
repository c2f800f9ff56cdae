"""Laws of turning angles."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmove.arrays import FloatArray
from bayesmove.models.formulas import log_bessel_i0
from bayesmove.models.parameters import CONCENTRATION, Parameter, Prior
from bayesmove.models.symbolic import Tensor
from bayesmove.simulate.walks import turns


def _spread_out(shape: tuple[int, ...]) -> Tensor:
    return pm.Normal.dist(0, 2.5, shape=shape)


def _concentration(name: str) -> Parameter:
    prior = Prior(f"asinh({name}) ~ Normal(0, 2.5)", _spread_out, pt.sinh, pt.arcsinh)
    return Parameter(name, CONCENTRATION, prior)


class TurnLaw(ABC):
    """Methods take the values of `parameters` last, in order. All zero is uniform."""

    description: ClassVar[str]
    parameters: ClassVar[tuple[Parameter, ...]]

    @abstractmethod
    def log_density(self, cosine: Tensor, sine: Tensor, *values: Tensor) -> Tensor: ...

    @abstractmethod
    def guess(self, mean: complex) -> tuple[float, ...]:
        """From the mean of exp(iφ), which is shorter than one."""

    @abstractmethod
    def draw(self, n: int, rng: np.random.Generator, *values: Any) -> FloatArray: ...

    def derived(self, *values: FloatArray) -> dict[str, FloatArray]:
        """The parameters in the form that is usually quoted."""
        return {}


class _AheadOrBack(TurnLaw):
    """Density ∝ exp(kappa cos φ). Negative kappa centres turns on π."""

    description = "von Mises distributions centred on 0 or π"
    parameters = (_concentration("kappa"),)

    def log_density(self, cosine: Tensor, sine: Tensor, *values: Tensor) -> Tensor:
        return values[0] * cosine - (log_bessel_i0(pt.abs(values[0])) + np.log(2 * np.pi))

    def guess(self, mean: complex) -> tuple[float, ...]:
        return (mean.real * _banerjee(mean.real),)

    def draw(self, n: int, rng: np.random.Generator, *values: Any) -> FloatArray:
        return turns(values[0], n, rng)


class _VonMises(TurnLaw):
    """Density ∝ exp(ahead cos φ + left sin φ).

    A mean and a concentration would wrap at ±π, and lose the mean wherever turns are near uniform.
    """

    description = "von Mises distributions with estimated means"
    parameters = (_concentration("ahead"), _concentration("left"))

    def log_density(self, cosine: Tensor, sine: Tensor, *values: Tensor) -> Tensor:
        ahead, left = values
        size = pt.sqrt(ahead**2 + left**2 + 1e-200)
        return ahead * cosine + left * sine - (log_bessel_i0(size) + np.log(2 * np.pi))

    def guess(self, mean: complex) -> tuple[float, ...]:
        return mean.real * _banerjee(abs(mean)), mean.imag * _banerjee(abs(mean))

    def draw(self, n: int, rng: np.random.Generator, *values: Any) -> FloatArray:
        mean, kappa = self.derived(*values).values()
        return rng.vonmises(mean, kappa, n)

    def derived(self, *values: FloatArray) -> dict[str, FloatArray]:
        return {"mean_turn": np.arctan2(values[1], values[0]), "concentration": np.hypot(*values)}


class _WrappedCauchy(_VonMises):
    """Density 1 / (2π (√(1 + ahead² + left²) − ahead cos φ − left sin φ))."""

    description = "wrapped Cauchy distributions with estimated means"

    def log_density(self, cosine: Tensor, sine: Tensor, *values: Tensor) -> Tensor:
        ahead, left = values
        along, across = ahead * cosine + left * sine, left * cosine - ahead * sine
        # Near the mode the difference would cancel, so it is multiplied out there.
        total = pt.sqrt(1 + ahead**2 + left**2) + pt.switch(along > 0, along, -along)
        return -pt.log(2 * np.pi * pt.switch(along > 0, (1 + across**2) / total, total))

    def guess(self, mean: complex) -> tuple[float, ...]:
        found = 2 * mean / (1 - abs(mean) ** 2)
        return found.real, found.imag

    def draw(self, n: int, rng: np.random.Generator, *values: Any) -> FloatArray:
        mean, rho = self.derived(*values).values()
        shifts = 2 * np.arctan((1 - rho) / (1 + rho) * rng.standard_cauchy(n))
        return np.angle(np.exp(1j * (mean + shifts)))

    def derived(self, *values: FloatArray) -> dict[str, FloatArray]:
        size = np.hypot(*values)
        return super().derived(*values) | {"concentration": size / (1 + np.hypot(1, size))}


def _banerjee(length: float) -> float:
    """The von Mises concentration over the mean resultant length, approximately."""
    return (2 - length**2) / (1 - length**2)


DEFAULT_TURNS = _AheadOrBack()
TURNS: dict[str, TurnLaw] = {"von_mises": _VonMises(), "wrapped_cauchy": _WrappedCauchy()}
