"""A state drawn afresh for each row. With two exponentials, the composite Brownian walk."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pytensor.tensor as pt

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.fast.ops import KernelLikelihood
from bayesmove.kernels.mixing import mixture_likelihood
from bayesmove.models.data import Data
from bayesmove.models.partitions import partitions
from bayesmove.models.process import Process
from bayesmove.observations.observations import Observations
from bayesmove.problem.parameters import Parameter, shares
from bayesmove.symbolic import Point, Tensor

NUMBERS = dict(enumerate(["two", "three", "four", "five", "six"], 2))


class Mixture(Process):
    """Each law is normalised on the support, so `weight[i]` is a share of the values kept."""

    keyword = "mixture"

    def describe(self, names: list[str], descriptions: list[str]) -> str:
        if len(set(names)) > 1:
            return f"a mixture of {' and '.join(descriptions)}"
        return f"a mixture of {NUMBERS[self.n_states]} {names[0]}s"

    def parameters(self) -> list[Parameter]:
        return [shares("weight", (self.n_states,))]

    def weights(self, point: Point) -> Tensor:
        return point["weight"] * 1.0

    def log_likelihood(
        self, logs: list[Tensor], point: Point, data: Data, with_gradients: Tensor
    ) -> Tensor:
        terms = pt.stack([pt.log(point["weight"][i]) + state for i, state in enumerate(logs)])
        kernel = KernelLikelihood(mixture_likelihood, self.n_states)
        return kernel(with_gradients, terms, data.count)[0]

    def draw_states(self, point: Point, data: Data, n: int, rng: np.random.Generator) -> IntArray:
        return np.searchsorted(np.cumsum(point["weight"][:-1]), rng.random(n))

    def groupings(
        self, observations: Observations
    ) -> Iterator[tuple[IntArray, Callable[[IntArray], Point]]]:
        guess = partial(self._guess, observations.count)
        # Identical states, so that the maximum is never below that of a single one.
        yield np.full(len(observations), -1), guess
        for states in partitions(observations, self.n_states):
            yield states, guess

    def _guess(self, count: FloatArray, states: IntArray) -> Point:
        sizes = np.maximum(np.bincount(states + 1, count, self.n_states + 1)[1:], 1)
        return {"weight": sizes / sizes.sum()}

    def with_state_unused(self, point: Point, state: int) -> Point:
        weight = point["weight"] * (np.arange(self.n_states) != state)
        return {"weight": weight / weight.sum()}


PROCESS = Mixture
