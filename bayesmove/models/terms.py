"""Terms, which shift a parameter on the scale of its link: by a covariate, or for each animal."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import prod

import numpy as np
import pymc as pm

from bayesmove.arrays import FloatArray
from bayesmove.observations.observations import Observations
from bayesmove.problem.domains import NON_NEGATIVE, Domain
from bayesmove.problem.parameters import BY_ANIMAL, SPREAD, Parameter, Prior
from bayesmove.symbolic import Point, Tensor

# By then a covariate decides a transition outright.
_EFFECT = Domain(reach=(-50.0, 50.0))
_SPREAD_PRIOR = Prior.of("spread", pm.HalfNormal, 1)


@dataclass(frozen=True)
class Covariate:
    """`effect_NAME` is the shift for each standard deviation of a column from its mean.

    Attributes:
        entries: Those that it shifts, if not all.
        lead: How many rows ahead the column is read.
    """

    name: str
    entries: tuple[tuple[int, ...], ...] = ()
    lead: int = 0

    @property
    def effect(self) -> str:
        # Neither PyMC nor netCDF takes a slash in a name.
        return f"effect_{self.name.replace('/', '_per_')}"

    def coefficients(self, parameter: Parameter) -> list[Parameter]:
        shape = (len(self.entries),) if self.entries else parameter.shape
        prior = Prior.of(self.effect, pm.Normal, 0, 1.5)
        return [Parameter(self.effect, _EFFECT, prior, shape, self.entries)]

    def standardised(self, values: FloatArray, fitted: Observations) -> FloatArray:
        among = fitted.sample.covariates[self.name]
        return (values - among.mean()) / among.std(ddof=1)

    def column(self, observations: Observations, fitted: Observations) -> FloatArray:
        values = observations.sample.covariates[self.name][observations.index]
        return np.roll(self.standardised(values, fitted), -self.lead)

    def shifts(self, parameter: Parameter, point: Point, design: dict[str, Tensor]) -> Tensor:
        effect = point[self.effect]
        if self.entries:
            places = np.zeros((len(self.entries), *parameter.shape))
            places[(range(len(self.entries)), *zip(*self.entries, strict=True))] = 1
            extra = (None,) * len(parameter.shape)
            effect = (effect[(..., *extra)] * places).sum(axis=-places.ndim)
        return effect[..., None] * design[self.name]


def covariates_of(parameters: Iterable[Parameter]) -> list[Covariate]:
    return [term for p in parameters for term in p.terms if isinstance(term, Covariate)]


def by_row(parameter: Parameter, point: Point, design: dict[str, Tensor]) -> Tensor:
    """A parameter's value in each row, along a last axis."""
    shifts = sum(term.shifts(parameter, point, design) for term in covariates_of([parameter]))
    return parameter.domain.link.shifted(point[parameter.name], shifts)


@dataclass(frozen=True)
class AnimalEffect:
    """Each animal has a value of its own, NAME_by_animal.

    If `is_partial`, those are normal about the population's NAME on the scale of its link, with
    standard deviation NAME_spread. Otherwise each has the parameter's prior, and there is no NAME.
    """

    animals: tuple[str, ...]
    is_partial: bool

    def coefficients(self, parameter: Parameter) -> list[Parameter]:
        by_animal = replace(
            parameter, name=parameter.name + BY_ANIMAL, terms=(), animals=self.animals
        )
        if not self.is_partial:
            return [by_animal]
        spread = Parameter(
            parameter.name + SPREAD,
            NON_NEGATIVE,
            _SPREAD_PRIOR,
            parameter.shape,
            parameter.states,
            role="spread",
        )
        if parameter.linked_shape != parameter.shape:
            # Shares have one coordinate fewer than entries, and a coordinate is no one state's.
            size = prod(parameter.linked_shape)
            places = tuple((i,) for i in range(size))
            spread = replace(spread, shape=(size,), states=places, follows_states=False)
        return [spread, replace(by_animal, role="latent")]

    def linked(self, parameter: Parameter, mean: Tensor, spread: Tensor, scores: Tensor) -> Tensor:
        """The animals' values on the link's scale, from their standard normal scores."""
        return mean + spread.reshape(parameter.linked_shape) * scores

    def scores(self, parameter: Parameter, point: Point) -> Tensor:
        """The inverse of that, at a point."""
        link, name = parameter.domain.link, parameter.name
        spread = point[name + SPREAD].reshape(parameter.linked_shape)
        return (link.forward(point[name + BY_ANIMAL]) - link.forward(point[name])) / spread

    def drawn(self, parameter: Parameter, point: Point, rng: np.random.Generator) -> FloatArray:
        """Values for new animals from a point's population."""
        link, name = parameter.domain.link, parameter.name
        scores = rng.normal(size=(len(self.animals), *parameter.linked_shape))
        mean, spread = link.forward(np.asarray(point[name])), np.asarray(point[name + SPREAD])
        return link.backward(self.linked(parameter, mean, spread, scores))
