"""How a model declares a parameter: its domain and link, its prior, and its terms."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, Literal, NoReturn, Protocol

import numpy as np
import pymc as pm

from bayesmove.errors import InputError
from bayesmove.problem.domains import PROBABILITY, SHARES, Domain, Shares
from bayesmove.symbolic import Tensor

CODE_NOT_STORED = (
    "This result has models or priors of your own, which are stored only as text. Run compare "
    "again for its PyMC model or for refits."
)


def _unchanged(value: Tensor) -> Tensor:
    return value


def _not_stored(shape: tuple[int, ...]) -> NoReturn:
    raise InputError(CODE_NOT_STORED)


@dataclass(frozen=True)
class Prior:
    """A PyMC distribution for a parameter, or for a one-to-one function of it.

    Attributes:
        text: The prior as it is printed.
        distribution: Makes the unnamed distribution, given the parameter's shape.
        to_parameter: From the distribution's variable to the parameter.
        from_parameter: Its inverse.
        leaves_domain: Whether the distribution reaches values that the parameter cannot have.
    """

    text: str
    distribution: Callable[[tuple[int, ...]], Any] = _not_stored
    to_parameter: Callable[[Tensor], Tensor] = _unchanged
    from_parameter: Callable[[Tensor], Tensor] = _unchanged
    leaves_domain: bool = False

    @classmethod
    def of(cls, subject: str, family: Any, *arguments: float, **maps: Any) -> Prior:
        """Such as `Prior.of("shape", pm.LogNormal, 0, 1)`, whose text cannot then be at odds."""
        shown = ", ".join(f"{number:g}".replace("-", "−") for number in arguments)
        return cls(
            f"{subject} ~ {family.__name__}({shown})",
            lambda shape: family.dist(*arguments, shape=shape),
            **maps,
        )

    @property
    def has_code(self) -> bool:
        return self.distribution is not _not_stored


class Term(Protocol):
    """Something that shifts a parameter on the scale of its link."""

    def coefficients(self, parameter: Parameter) -> list[Parameter]:
        """The further parameters that it brings."""


@dataclass(frozen=True)
class Parameter:
    """A named scalar, or an array whose entries belong to states or animals.

    Attributes:
        states: The state or pair of states of each entry, where that is not its index.
        follows_states: False if its entries stay put when states are numbered anew.
        terms: What shifts it from row to row, or from animal to animal.
        animals: If any, it has this value for each of them, along a first axis.
        role: A "spread" is that of animals about a population. A "latent" parameter is one that
            the population gives rise to, and is not counted in K.
        n_constraints: How many of its entries follow from the rest, beyond what its domain says.
    """

    name: str
    domain: Domain
    prior: Prior
    shape: tuple[int, ...] = ()
    states: tuple[tuple[int, ...], ...] = ()
    follows_states: bool = True
    terms: tuple[Term, ...] = ()
    animals: tuple[str, ...] = ()
    role: Literal["plain", "spread", "latent"] = "plain"
    n_constraints: int = 0

    @cached_property
    def entries(self) -> tuple[tuple[int, ...], ...]:
        """The states of each entry, for one animal."""
        return self.states or tuple(np.ndindex(self.shape))

    @cached_property
    def labels(self) -> list[str]:
        name = self.name.removesuffix(BY_ANIMAL) if self.animals else self.name
        labels = [f"{name}[{','.join(map(str, at))}]" if at else name for at in self.entries]
        return [f"{label} of {animal}" for animal in self.animals for label in labels] or labels

    @cached_property
    def full_shape(self) -> tuple[int, ...]:
        return (len(self.animals), *self.shape) if self.animals else self.shape

    @cached_property
    def linked_shape(self) -> tuple[int, ...]:
        """Of one animal's values on the scale of the link."""
        if n_lost := self.n_constraints + isinstance(self.domain, Shares):
            return (*self.shape[:-1], self.shape[-1] - n_lost)
        return self.shape

    @property
    def n_free(self) -> int:
        return prod(self.linked_shape) * max(len(self.animals), 1)


BY_ANIMAL, SPREAD = "_by_animal", "_spread"


def probability(name: str, shape: tuple[int, ...] = ()) -> Parameter:
    return Parameter(name, PROBABILITY, Prior(f"{name} ~ Beta(1, 1)", _flat_probability), shape)


def shares(name: str, shape: tuple[int, ...]) -> Parameter:
    return Parameter(name, SHARES, Prior(f"{name} ~ Dirichlet(1, …, 1)", _flat_shares), shape)


def _flat_probability(shape: tuple[int, ...]) -> Tensor:
    return pm.Beta.dist(1, 1, shape=shape)


def _flat_shares(shape: tuple[int, ...]) -> Tensor:
    return pm.Dirichlet.dist(np.ones(shape))
