"""A probability of its own for lengths of zero."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.laws.law import Law, StreamData
from bayesmove.observations.observations import Observations
from bayesmove.observations.streams import Stream
from bayesmove.problem.parameters import Parameter, probability
from bayesmove.symbolic import Point, Tensor

ZERO_MASS = "zero_mass"


@dataclass(frozen=True)
class WithZeroMass(Law):
    positive: Law

    name = ZERO_MASS
    description = "a mass at zero"

    def parameters(self, **context: bool) -> list[Parameter]:
        return [*self.positive.parameters(**context), probability(ZERO_MASS)]

    def log_terms(self, point: Point, stream: StreamData) -> Tensor:
        is_zero = pt.eq(stream.values, 0) * stream.is_scored
        positive = stream._replace(
            values=pt.switch(is_zero, stream.harmless, stream.values),
            is_scored=stream.is_scored - is_zero,
        )
        mass = point[ZERO_MASS]
        terms = self.positive.log_terms(point, positive)
        return terms + pt.log1p(-mass) * positive.is_scored + pt.log(mass) * is_zero

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        mass = {ZERO_MASS: (observations.n_zeros + 0.5) / (observations.n_scored + 1)}
        return (guess | mass for guess in self.positive.guesses(observations, rows))

    def draw(self, point: Point, n: int, like: Stream, rng: np.random.Generator) -> FloatArray:
        return self.positive.draw(point, n, like, rng) * (rng.random(n) >= point[ZERO_MASS])

    def verify(self, point: Point, observations: Observations) -> None:
        self.positive.verify(point, observations)
