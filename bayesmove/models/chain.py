"""The transitions of a hidden chain, and how covariates move them."""

from dataclasses import dataclass
from functools import reduce
from itertools import permutations

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmove.arrays import FloatArray
from bayesmove.models.base import Point
from bayesmove.models.parameters import PROBABILITY, Domain, Parameter, Prior, shares
from bayesmove.models.symbolic import Tensor

_SWITCH = Parameter(
    "switch",
    PROBABILITY,
    Prior("switch ~ Beta(1, 1)", lambda shape: pm.Beta.dist(1, 1, shape=shape)),
    (2,),
)


# Log odds that settle a move, and whose exponential can still be squared.
_DECISIVE = 300.0


class _Effect(Domain):
    def search_range(self, observations: object) -> tuple[float, float]:
        # By then a covariate decides the transition outright.
        return -50.0, 50.0


def _moderate(shape: tuple[int, ...]) -> Tensor:
    return pm.Normal.dist(0, 1.5, shape=shape)


@dataclass(frozen=True)
class Chain:
    """Two states have `switch[i]`, the chance of leaving i, and more have `transition[i,j]`.

    Both hold with every covariate at its mean. `effect_NAME` adds, for each standard deviation of
    that covariate, to the log odds of each move against staying.
    """

    n_states: int
    estimates_start: bool = False
    covariates: tuple[str, ...] = ()

    @property
    def moves(self) -> list[tuple[int, ...]]:
        return list(permutations(range(self.n_states), 2))

    def parameters(self) -> list[Parameter]:
        n = self.n_states
        found = [_SWITCH if n == 2 else shares("transition", (n, n))]
        for name in self._effects:
            prior = Prior(f"{name} ~ Normal(0, 1.5)", _moderate)
            states = tuple(self.moves) if n > 2 else ()
            found.append(Parameter(name, _Effect(), prior, (len(self.moves),), states))
        return found + [shares("start", (n,))] * self.estimates_start

    def point_at(self, transition: FloatArray) -> Point:
        """Values for the parameters, with the covariates idle and every first state alike."""
        point = {name: np.zeros(len(self.moves)) for name in self._effects}
        point |= {"transition": transition, "switch": 1 - np.diag(transition)}
        return point | {"start": np.full(self.n_states, 1 / self.n_states)}

    def at_means(self, point: Point) -> Tensor:
        if self.n_states > 2:
            return point["transition"] * 1.0
        return np.eye(2) + point["switch"][..., None] * np.array([[-1.0, 1.0], [1.0, -1.0]])

    def transitions(self, point: Point, covariates: dict[str, Tensor]) -> Tensor:
        """The matrix or, with covariates, one out of each row, along a last axis."""
        matrix = self.at_means(point)
        if not self.covariates:
            return matrix
        rows = []
        for i in range(self.n_states):
            odds = [matrix[..., i, j, None] for j in range(self.n_states)]
            for place, (start, j) in enumerate(self.moves):
                if start == i:
                    pairs = zip(self._effects, self.covariates, strict=True)
                    shift = sum(point[key][..., place, None] * covariates[x] for key, x in pairs)
                    odds[j] *= pt.exp(pt.minimum(shift, _DECISIVE))
            share = 1 / reduce(pt.add, odds)
            rows += [each * share for each in odds]
        flat = pt.stack(rows, -2)
        leading = [flat.shape[i] for i in range(flat.ndim - 2)]
        return flat.reshape((*leading, self.n_states, self.n_states, flat.shape[-1]))

    def stationary(self, point: Point) -> Tensor:
        """With covariates at their means. State reduction subtracts nothing, so stays exact."""
        if self.n_states == 2:
            return point["switch"][..., ::-1] / point["switch"].sum(axis=-1, keepdims=True)
        chance = {move: point["transition"][(..., *move)] for move in self.moves}
        for last in range(self.n_states - 1, 0, -1):
            leaving = sum(chance[last, j] for j in range(last))
            for i in range(last):
                chance[i, last] = chance[i, last] / leaving
            for i, j in permutations(range(last), 2):
                chance[i, j] = chance[i, j] + chance[i, last] * chance[last, j]
        odds = [pt.ones_like(chance[0, 1])]
        for j in range(1, self.n_states):
            odds.append(sum(odds[i] * chance[i, j] for i in range(j)))
        return pt.stack([each / sum(odds) for each in odds], -1)

    def start(self, point: Point) -> Tensor:
        return point["start"] * 1.0 if self.estimates_start else self.stationary(point)

    @property
    def _effects(self) -> list[str]:
        return [f"effect_{name}" for name in self.covariates]
