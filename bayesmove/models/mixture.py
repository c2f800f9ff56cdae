"""Mixtures of exponentials: the composite Brownian walk."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.models.base import Model, Point
from bayesmove.models.data import Bounds, Data
from bayesmove.models.exponential import Exponential
from bayesmove.models.formulas import log_sum_exp
from bayesmove.models.guesses import guess_kappa, guess_rate
from bayesmove.models.kernel_op import KernelLikelihood
from bayesmove.models.parameters import RATE_PARAMETER, SHARES, Parameter, Prior
from bayesmove.models.partitions import partitions
from bayesmove.models.symbolic import Tensor
from bayesmove.observations.observations import Observations
from bayesmove.observations.support import Support

_WEIGHT_PRIOR = Prior(
    "weight ~ Dirichlet(1, …, 1)", lambda shape: pm.Dirichlet.dist(np.ones(shape))
)


class Mixture(Model):
    """Density Σ weight[i] f(x | rate[i]), each exponential f normalised on the support.

    So `weight[i]` is a component's share of the values kept. On tracks each component has its own
    `kappa[i]`, and one component gives both a step's length and its turn.
    """

    name = "mixture"
    description = "a mixture of two exponentials"
    contains = frozenset({"exponential"})
    is_look_alike = True
    ordered_by = "rate"
    n_components: ClassVar[int] = 2
    component: ClassVar[Model] = Exponential()

    def length_parameters(self, bounds: Bounds) -> list[Parameter]:
        shape = (self.n_components,)
        return [replace(RATE_PARAMETER, shape=shape), self.mixing_parameter()]

    def mixing_parameter(self) -> Parameter:
        return Parameter("weight", SHARES, _WEIGHT_PRIOR, (self.n_components,))

    def turn_parameter(self) -> Parameter:
        return replace(super().turn_parameter(), shape=(self.n_components,))

    def weights(self, point: Point) -> Tensor:
        return point["weight"]

    def centring_weights(self, point: Point) -> dict[str, Tensor]:
        return {name: self.weights(point) for name in ("rate", "kappa") if name in point}

    def starts(self, observations: Observations) -> Iterator[Point]:
        # Identical components, so that the maximum is never below the single component's.
        yield self._start_from(np.full(len(observations.length), -1), observations)
        for labels in partitions(observations, self.n_components):
            yield self._start_from(labels, observations)

    def _start_from(self, labels: IntArray, observations: Observations) -> Point:
        groups = [labels == i for i in range(self.n_components)]
        sizes = np.array([max(observations.count[rows].sum(), 1) for rows in groups])
        groups = [rows if rows.any() else ~rows for rows in groups]
        return {
            "rate": np.array([guess_rate(observations, rows) for rows in groups]),
            "kappa": np.array([guess_kappa(observations, rows) for rows in groups]),
            "weight": sizes / sizes.sum(),
        }

    def simulate(
        self, point: Point, support: Support, restarts: BoolArray, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        which = self.draw_components(point, restarts, rng)
        own = {name: vector[which] for name, vector in point.items()}
        return self.component.simulate(own, support, restarts, rng)

    def draw_components(
        self, point: Point, restarts: BoolArray, rng: np.random.Generator
    ) -> IntArray:
        return np.searchsorted(np.cumsum(point["weight"][:-1]), rng.random(len(restarts)))

    def each_component(self, formula: Callable[[Point], Tensor], point: Point) -> list[Tensor]:
        """A formula at each component's own parameters."""
        return [
            formula({name: vector[..., i] for name, vector in point.items()})
            for i in range(self.n_components)
        ]

    def mix(self, formula: Callable[[Point], Tensor], point: Point) -> Tensor:
        """log Σ weight[i] exp(formula at component i)."""
        log_weights = pt.log(self.weights(point))
        terms = self.each_component(formula, point)
        return log_sum_exp([log_weights[..., i] + term for i, term in enumerate(terms)])

    def log_density(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        return self.mix(lambda own: self.component.log_density(x, bounds, own), point)

    def log_survival(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        return self.mix(lambda own: self.component.log_survival(x, bounds, own), point)

    def log_rows(self, point: Point, data: Data) -> Tensor:
        return self.mix(lambda own: self.component.log_rows(own, data), point)

    def by_component(self, formula: Callable[[Point], Tensor], point: Point) -> Tensor:
        """A formula for each row at each component, with components and rows as the last axes."""
        return pt.stack(self.each_component(formula, point), -2)

    def log_emissions(self, point: Point, data: Data) -> Tensor:
        """log p(length_t, angle_t | component)."""
        return self.by_component(lambda own: self.component.log_rows(own, data), point)

    def log_likelihood(self, point: Point, data: Data) -> Tensor:
        terms = self.by_component(
            lambda own: pt.log(own["weight"]) + self.component.log_rows(own, data), point
        )
        return KernelLikelihood("mixture_likelihood", self.n_components)(
            data.with_gradients, terms, data.multiplicity
        )[0]


class Mixture3(Mixture):
    """The same with three components."""

    name = "mixture3"
    description = "a mixture of three exponentials"
    contains = frozenset({"exponential", "mixture"})
    is_look_alike = False
    n_components = 3
