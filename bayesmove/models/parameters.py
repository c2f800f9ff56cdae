"""How a model declares a parameter: where it lives, and its prior."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.special import expit, logit

from bayesmove.arrays import FloatArray
from bayesmove.models.symbolic import Tensor
from bayesmove.observations.observations import Observations


@dataclass(frozen=True)
class Domain:
    """An interval of values, with the coordinate in which an optimiser moves over it.

    Attributes:
        closed: Whether `low` is itself a valid value.
        per_length: Whether the unit is 1 / length, so that priors apply to value × scale.
        collapses: For the low and the high end, whether running to it makes a spike of a density.
    """

    low: float = -np.inf
    high: float = np.inf
    closed: bool = False
    per_length: bool = False
    collapses: tuple[bool, bool] = (False, False)

    def to_value(self, coordinate: FloatArray) -> FloatArray:
        return coordinate

    def to_coordinate(self, value: FloatArray) -> FloatArray:
        return value

    def slope(self, value: FloatArray) -> FloatArray:
        """The derivative of the value with respect to the coordinate."""
        return np.ones_like(value)

    def search_range(self, observations: Observations) -> tuple[float, float]:
        """Finite values, as good as the domain's ends for these data."""
        return max(self.low, -1e6), min(self.high, 1e6)

    def scaled(self, value: Tensor, scale: Tensor) -> Tensor:
        """The value in units of the reference length, in which priors are stated."""
        return value * scale if self.per_length else value

    def unscaled(self, value: Tensor, scale: Tensor) -> Tensor:
        return value / scale if self.per_length else value * 1.0

    def scaled_name(self, name: str) -> str:
        return f"{name} × scale" if self.per_length else name

    def holds(self, value: Tensor) -> Tensor:
        above = value >= self.low if self.closed else value > self.low
        return above & (value <= self.high) & (value < np.inf)

    def __str__(self) -> str:
        if np.isfinite(self.high):
            return f"between {self.low:g} and {self.high:g}"
        if np.isfinite(self.low):
            return f"{'at least' if self.closed else 'above'} {self.low:g}"
        return "finite"


class Above(Domain):
    """Values above `low`, searched on a log scale."""

    def to_value(self, coordinate: FloatArray) -> FloatArray:
        return self.low + np.exp(coordinate)

    def to_coordinate(self, value: FloatArray) -> FloatArray:
        return np.log(value - self.low)

    def slope(self, value: FloatArray) -> FloatArray:
        return value - self.low

    def search_range(self, observations: Observations) -> tuple[float, float]:
        return self.low + 1e-9, self.low + 1e9


class _Rate(Above):
    def search_range(self, observations: Observations) -> tuple[float, float]:
        excess = observations.excess
        # At the top, a component has no mass left at any value above the lower bound's own.
        resolution = observations.support.bin_width or excess[excess > 0].min()
        return 1e-12 / excess.max(), 50 / resolution


class _Concentration(Domain):
    def to_value(self, coordinate: FloatArray) -> FloatArray:
        return np.sinh(coordinate)

    def to_coordinate(self, value: FloatArray) -> FloatArray:
        return np.arcsinh(value)

    def slope(self, value: FloatArray) -> FloatArray:
        return np.hypot(1, value)

    def search_range(self, observations: Observations) -> tuple[float, float]:
        return -1e8, 1e8


class _Probability(Domain):
    def to_value(self, coordinate: FloatArray) -> FloatArray:
        return expit(coordinate)

    def to_coordinate(self, value: FloatArray) -> FloatArray:
        return logit(value)

    def slope(self, value: FloatArray) -> FloatArray:
        return value * (1 - value)

    def search_range(self, observations: Observations) -> tuple[float, float]:
        return 1e-12, 1 - 1e-12


class Shares(_Probability):
    """Probabilities that sum to one."""


RATE = _Rate(low=0, per_length=True, collapses=(False, True))
CONCENTRATION = _Concentration(collapses=(True, True))
PROBABILITY = _Probability(low=0, high=1)
SHARES = Shares(low=0, high=1)


def _unchanged(value: Tensor) -> Tensor:
    return value


@dataclass(frozen=True)
class Prior:
    """A PyMC distribution for a parameter, or for a one-to-one function of it.

    Attributes:
        text: The prior as it is printed.
        distribution: Makes the unnamed distribution, given the parameter's shape.
        to_parameter: From the distribution's variable to the parameter.
        from_parameter: Its inverse.
    """

    text: str
    distribution: Callable[[tuple[int, ...]], Any]
    to_parameter: Callable[[Tensor], Tensor] = _unchanged
    from_parameter: Callable[[Tensor], Tensor] = _unchanged


@dataclass(frozen=True)
class Parameter:
    """A named scalar, or a vector with one entry for each component or state."""

    name: str
    domain: Domain
    prior: Prior
    shape: tuple[int, ...] = ()

    @property
    def labels(self) -> list[str]:
        return [f"{self.name}[{i}]" for i in range(*self.shape)] if self.shape else [self.name]

    @property
    def n_free(self) -> int:
        return len(self.labels) - isinstance(self.domain, Shares)


RATE_PARAMETER = Parameter(
    "rate",
    RATE,
    Prior("rate × scale ~ LogNormal(0, 3)", lambda shape: pm.LogNormal.dist(0, 3, shape=shape)),
)
KAPPA_PARAMETER = Parameter(
    "kappa",
    CONCENTRATION,
    Prior(
        "asinh(kappa) ~ Normal(0, 2.5)",
        lambda shape: pm.Normal.dist(0, 2.5, shape=shape),
        to_parameter=pt.sinh,
        from_parameter=pt.arcsinh,
    ),
)
