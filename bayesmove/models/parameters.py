"""How a model declares a parameter: where it lives, and its prior."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pymc as pm
from scipy.special import expit, logit

from bayesmove.arrays import FloatArray
from bayesmove.models.symbolic import Tensor
from bayesmove.observations.observations import Observations


@dataclass(frozen=True)
class Domain:
    """An interval of values, with the coordinate in which an optimiser moves over it.

    Attributes:
        closed: Whether `low` is itself a valid value.
        unit: The power of length in the unit. Priors apply to value / scale^unit.
        collapses: For the low and the high end, whether running to it makes a spike of a density.
    """

    low: float = -np.inf
    high: float = np.inf
    closed: bool = False
    unit: int = 0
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
        return value / scale ** float(self.unit) if self.unit else value

    def unscaled(self, value: Tensor, scale: Tensor) -> Tensor:
        return value * scale ** float(self.unit) if self.unit else value * 1.0

    def scaled_name(self, name: str) -> str:
        return name + {-1: " × scale", 0: "", 1: " / scale"}[self.unit]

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


@dataclass(frozen=True)
class Positive(Above):
    """Searched between two multiples of scale^unit."""

    low: float = 0.0
    reach: tuple[float, float] = (1e-12, 1e12)

    def search_range(self, observations: Observations) -> tuple[float, float]:
        low, high = (each * observations.scale**self.unit for each in self.reach)
        return low, high


class Concentration(Domain):
    def to_value(self, coordinate: FloatArray) -> FloatArray:
        return np.sinh(coordinate)

    def to_coordinate(self, value: FloatArray) -> FloatArray:
        return np.arcsinh(value)

    def slope(self, value: FloatArray) -> FloatArray:
        return np.hypot(1, value)

    def search_range(self, observations: Observations) -> tuple[float, float]:
        return -1e8, 1e8


class Between(Domain):
    """Values between two finite ends, searched on a logit scale."""

    def to_value(self, coordinate: FloatArray) -> FloatArray:
        return self.low + (self.high - self.low) * expit(coordinate)

    def to_coordinate(self, value: FloatArray) -> FloatArray:
        return logit((value - self.low) / (self.high - self.low))

    def slope(self, value: FloatArray) -> FloatArray:
        return (value - self.low) * (self.high - value) / (self.high - self.low)

    def search_range(self, observations: Observations) -> tuple[float, float]:
        margin = 1e-12 * (self.high - self.low)
        return self.low + margin, self.high - margin


class Shares(Between):
    """Probabilities that sum to one along the last axis."""


RATE = _Rate(low=0, unit=-1, collapses=(False, True))
CONCENTRATION = Concentration(collapses=(True, True))
PROBABILITY = Between(low=0, high=1)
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
    """A named scalar, or an array whose entries belong to components, states or animals.

    Attributes:
        states: The state or pair of states of each entry, where that is not its index.
        names: Each entry's label, where that does not follow from its states.
        is_individual: Whether the first axis is over animals.
        is_effect: Whether it is integrated out of the likelihood, and so not counted.
    """

    name: str
    domain: Domain
    prior: Prior
    shape: tuple[int, ...] = ()
    states: tuple[tuple[int, ...], ...] = ()
    names: tuple[str, ...] = ()
    is_individual: bool = False
    is_effect: bool = False

    @cached_property
    def entries(self) -> tuple[tuple[int, ...], ...]:
        return self.states or tuple(np.ndindex(self.shape))

    @cached_property
    def labels(self) -> list[str]:
        places = (f"[{','.join(map(str, each))}]" * bool(each) for each in self.entries)
        return list(self.names) or [self.name + each for each in places]

    @cached_property
    def free_shape(self) -> tuple[int, ...]:
        """That of the sampler's unconstrained variable."""
        if isinstance(self.domain, Shares):
            return (*self.shape[:-1], self.shape[-1] - 1)
        return self.shape

    @property
    def n_free(self) -> int:
        return 0 if self.is_effect else prod(self.free_shape)


RATE_PARAMETER = Parameter(
    "rate",
    RATE,
    Prior("rate × scale ~ LogNormal(0, 3)", lambda shape: pm.LogNormal.dist(0, 3, shape=shape)),
)
SHAPE_PRIOR = Prior("shape ~ LogNormal(0, 1)", lambda shape: pm.LogNormal.dist(0, 1, shape=shape))
ZERO_MASS = Parameter(
    "zero_mass",
    PROBABILITY,
    Prior("zero_mass ~ Beta(1, 1)", lambda shape: pm.Beta.dist(1, 1, shape=shape)),
)


def shares(name: str, shape: tuple[int, ...]) -> Parameter:
    return Parameter(name, SHARES, Prior(f"{name} ~ Dirichlet(1, …, 1)", _flat_shares), shape)


def _flat_shares(shape: tuple[int, ...]) -> Tensor:
    return pm.Dirichlet.dist(np.ones(shape))
