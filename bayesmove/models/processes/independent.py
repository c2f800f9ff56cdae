"""One state: every row follows the same laws."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt

from bayesmove.arrays import IntArray
from bayesmove.models.data import Data
from bayesmove.models.process import Emitted, Process, StatePass
from bayesmove.observations.observations import Observations
from bayesmove.problem.parameters import Parameter
from bayesmove.symbolic import Point, Tensor


@dataclass(frozen=True)
class Independent(Process):
    n_states: int = 1

    def describe(self, names: list[str], descriptions: list[str]) -> str:
        return descriptions[0]

    def parameters(self) -> list[Parameter]:
        return []

    def weights(self, point: Point) -> Tensor:
        return pt.ones(1)

    def log_likelihood(
        self, logs: list[Tensor], point: Point, data: Data, with_gradients: Tensor
    ) -> Tensor:
        return pt.sum(logs[0] * data.count)

    def passes(
        self, draws: Point, chunks: list[slice], emit: Callable[[slice], Emitted]
    ) -> Iterator[StatePass]:
        for emitted in map(emit, chunks):
            yield StatePass(emitted, np.broadcast_to(1.0, emitted.logs.shape), None)

    def draw_states(self, point: Point, data: Data, n: int, rng: np.random.Generator) -> IntArray:
        return np.zeros(n, np.int64)

    def groupings(
        self, observations: Observations
    ) -> Iterator[tuple[IntArray, Callable[[IntArray], Point]]]:
        yield np.zeros(len(observations), np.int64), lambda _: {}


PROCESS = Independent
