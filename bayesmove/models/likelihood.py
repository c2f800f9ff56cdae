"""A process over emissions: all of a model's formulas, for one animal's parameters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytensor.tensor as pt

from bayesmove.laws.formulas import log_sum_exp
from bayesmove.laws.law import Bounds
from bayesmove.laws.length import LengthLaw
from bayesmove.laws.zero_mass import ZERO_MASS
from bayesmove.models.data import Data
from bayesmove.models.emissions import Emissions
from bayesmove.models.process import Emitted, Process, StatePass
from bayesmove.problem.parameters import Parameter
from bayesmove.symbolic import Point, Tensor, against_rows, evaluate


@dataclass(frozen=True)
class Likelihood:
    process: Process
    emissions: Emissions

    @cached_property
    def length_parameters(self) -> list[Parameter]:
        """The parameters of the positive lengths, with the coefficients of their terms."""
        of_lengths = [p for p in self.emissions.parameters if p.name in self.emissions.length_names]
        return _with_coefficients([*of_lengths, *self.process.parameters()])

    @cached_property
    def parameters(self) -> list[Parameter]:
        others = [p for p in self.emissions.parameters if p.name not in self.emissions.length_names]
        return [*self.length_parameters, *_with_coefficients(others)]

    def total(self, point: Point, data: Data, with_gradients: Tensor = np.True_) -> Tensor:
        logs = [state[-1] for state in self.emissions.log_terms(point, data)]
        return self.process.log_likelihood(logs, point, data, with_gradients)

    def by_stream(self, point: Point, data: Data) -> list[Tensor]:
        """For each stream, log p(its value in a row | earlier rows and streams)."""
        by_state = self.emissions.log_terms(point, data)
        forecasts = self.process.log_forecasts([state[-1] for state in by_state], point, data)
        totals = [
            log_sum_exp([forecasts[i] + state for i, state in enumerate(logs)])
            for logs in zip(*by_state, strict=True)
        ]
        return [total - before for total, before in zip(totals, [0.0, *totals], strict=False)]

    def log_emissions(self, point: Point, data: Data) -> tuple[Tensor, ...]:
        """Of whole rows and, if that differs, of their lengths; as (..., states, rows)."""
        by_state = self.emissions.log_terms(point, data)
        streams = (-1, 0) if self.emissions.others else (-1,)
        return tuple(_by_state([state[i] for state in by_state]) for i in streams)

    def passes(
        self, draws: Point, chunks: list[slice], data_in: Callable[[slice], Data]
    ) -> Iterator[StatePass]:
        def emit(rows: slice) -> Emitted:
            data = data_in(rows)
            logs = evaluate(self.log_emissions, against_rows(draws), data)
            return Emitted(rows, data, logs[0], logs[-1])

        return self.process.passes(draws, chunks, emit)

    def log_density(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        """Of one positive length, whatever its state."""
        return self._mixed(lambda law, in_state: law.log_density(x, bounds, in_state), point)

    def log_survival(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        return self._mixed(lambda law, in_state: law.log_survival(x, bounds, in_state), point)

    def _mixed(self, formula: Callable[[LengthLaw, Point], Tensor], point: Point) -> Tensor:
        laws = enumerate(self.emissions.lengths)
        logs = [formula(law, self.emissions.in_state(point, state)) for state, law in laws]
        if len(logs) == 1:
            return logs[0]
        weights = given_positive(self.process.weights(point), point)
        return log_sum_exp([pt.log(weights[..., i]) + state for i, state in enumerate(logs)])


def given_positive(weights: Tensor, point: Point) -> Tensor:
    """The states' probabilities, along a last axis, once a length is known not to be zero."""
    if ZERO_MASS not in point:
        return weights
    weights = weights * (1 - point[ZERO_MASS])
    return weights / weights.sum(axis=-1, keepdims=True)


def _by_state(logs: list[Tensor]) -> Tensor:
    return pt.stack(logs, -2) if len(logs) > 1 else logs[0][..., None, :]


def _with_coefficients(parameters: list[Parameter]) -> list[Parameter]:
    return [
        declared
        for parameter in parameters
        for declared in [
            parameter,
            *(c for t in parameter.terms for c in t.coefficients(parameter)),
        ]
    ]
