"""Hidden Markov models: by default the composite correlated random walk."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.models.base import Model, Point, Response, Terms, against_rows, as_draws, chunks
from bayesmove.models.chain import Chain
from bayesmove.models.data import Data
from bayesmove.models.forward_backward import log_mixed, pass_backward, pass_both_ways, viterbi
from bayesmove.models.kernel_op import KernelLikelihood
from bayesmove.models.mixture import NUMBERS, Mixture
from bayesmove.models.parameters import ZERO_MASS, Parameter
from bayesmove.models.partitions import by_thresholds
from bayesmove.models.symbolic import Tensor, evaluate
from bayesmove.observations.observations import Observations, standardised
from bayesmove.simulate.phases import draw_phases

# Running means over these many steps reveal long phases that single steps do not.
_WINDOWS = (5, 25, 125)


class StatePass(NamedTuple):
    """The chain over a run of rows. Arrays are (draws, states, rows)."""

    rows: slice
    data: Data
    forecasts: FloatArray  # p(state_t | earlier y)
    flanked: FloatArray  # p(state_t | all y but y_t)
    logs: FloatArray  # log p(y_t | state_t)


@dataclass(frozen=True)
class HiddenMarkov(Mixture):
    """A mixture whose component follows a Markov chain from step to step.

    Every segment starts afresh, in the stationary distribution unless the start is estimated. So a
    single length follows the mixture with the stationary weights.
    """

    estimates_start: bool = False
    covariates: tuple[str, ...] = ()

    has_memory = True

    @property
    def name(self) -> str:
        words = [*self._words("hmm"), "start" * self.estimates_start]
        return ":".join(filter(None, words + [f"~{each}" for each in self.covariates]))

    @property
    def description(self) -> str:
        text = f"a {NUMBERS[self.n_components]}-state hidden Markov model"
        if self.components != HiddenMarkov.components[:1] * self.n_components:
            text += f" of {' and '.join(dict.fromkeys(c.name for c in self.components))} lengths"
        return text + f", with switching that depends on {' and '.join(self.covariates)}" * bool(
            self.covariates
        )

    @cached_property
    def chain(self) -> Chain:
        return Chain(self.n_components, self.estimates_start, self.covariates)

    @property
    def without_memory(self) -> Model:
        return Mixture(turns=self.turns, components=self.components)

    def contains(self, other: Model) -> bool:
        has_more = isinstance(other, HiddenMarkov) and (
            other.estimates_start > self.estimates_start
            or not set(other.covariates) <= set(self.covariates)
        )
        return not has_more and super().contains(other)

    def for_data(self, observations: Observations) -> Model:
        for name in self.covariates:
            if name not in observations.covariates:
                raise InputError(
                    f"{self.name} needs the covariate {name!r}. Read the track with "
                    f"covariates=[{name!r}]."
                )
        return self

    def reads(self, data: Data) -> Data:
        return data._replace(covariates={name: data.covariates[name] for name in self.covariates})

    def mixing_parameters(self) -> list[Parameter]:
        return self.chain.parameters()

    def weights(self, point: Point) -> Tensor:
        return self.chain.stationary(point)

    def draw_components(
        self, point: Point, like: Observations, rng: np.random.Generator
    ) -> IntArray:
        assert like.starts_segment is not None
        transitions = evaluate(self.chain.transitions, point, like.covariates)
        return draw_phases(transitions, evaluate(self.chain.start, point), like.starts_segment, rng)

    def log_emissions(self, point: Point, data: Data) -> Tensor:
        """log p(length_t, angle_t | state), with states and rows as the last axes."""
        return pt.stack(self.log_rows_by_component(point, data), -2)

    def log_likelihood(self, point: Point, data: Data) -> Tensor:
        return KernelLikelihood("chain_likelihood", self.n_components)(
            data.with_gradients,
            self.log_emissions(point, data),
            self.chain.transitions(point, data.covariates),
            self.chain.start(point),
            data.starts_segment,
        )[0]

    def starts(self, observations: Observations, rows: BoolArray | None = None) -> Iterator[Point]:
        n = self.n_components
        for start in super().starts(observations):
            # The mixture's own starts, as chains without memory.
            yield start | self.chain.point_at(np.tile(start["weight"], (n, 1)))
        for labels in self.assigned(self._phases(observations)):
            pairs = (labels[:-1] * n + labels[1:])[(labels[:-1] >= 0) & (labels[1:] >= 0)]
            seen = np.bincount(pairs, minlength=n * n).reshape(n, n) + 0.5
            transition = seen / seen.sum(axis=1, keepdims=True)
            yield self.start_from(labels, observations) | self.chain.point_at(transition)

    def _phases(self, observations: Observations) -> Iterator[IntArray]:
        n, measures = self.n_components, [observations.length]
        if observations.angles != "none":
            measures.append(np.cos(observations.angle))
        shares, few = (
            ((0.1, 0.5, 0.9), (3,)) if n == 2 else (tuple(np.linspace(0.15, 0.85, n + 1)), ())
        )
        for measure in measures:
            for window in _WINDOWS:
                smooth = pd.Series(measure).rolling(window, 1, center=True).mean().to_numpy()
                yield from by_thresholds(smooth, observations.count, n, shares, few)
        yield np.arange(len(observations.length)) % n

    def state_passes(self, draws: Point, observations: Observations) -> Iterator[StatePass]:
        """Forward–backward for all draws, holding only one chunk of rows at a time."""
        states = tuple(range(self.n_components))
        starts, runs = evaluate(self.chain.start, draws), chunks(observations, draws)

        def within(rows: slice) -> tuple[Data, FloatArray, FloatArray]:
            data = Data.of(observations, rows)
            logs = evaluate(self.log_emissions, against_rows(draws), data)
            return data, logs, evaluate(self.chain.transitions, draws, data.covariates)

        from_later = [np.ones_like(starts)]
        for rows in runs[:0:-1]:
            data, logs, transitions = within(rows)
            from_later.append(from_later[-1].copy())
            pass_backward(states, logs, transitions, data.starts_segment, from_later[-1])
        from_earlier = starts.copy()
        for rows in runs:
            data, logs, transitions = within(rows)
            forecasts, flanked = pass_both_ways(
                states,
                logs,
                transitions,
                starts,
                data.starts_segment,
                from_earlier,
                from_later.pop(),
            )
            yield StatePass(rows, data, forecasts, flanked, logs)

    def terms(self, draws: Point, observations: Observations) -> Iterator[Terms]:
        for rows, data, forecasts, flanked, logs in self.state_passes(draws, observations):
            joint = lengths = log_mixed(forecasts, logs)
            if data.cosine is not None:
                alone = evaluate(self._log_lengths_by_state, against_rows(draws), data)
                lengths = log_mixed(forecasts, alone)
            yield Terms(rows, joint, lengths, log_mixed(flanked, logs))

    def _log_lengths_by_state(self, point: Point, data: Data) -> Tensor:
        return pt.stack(self.each_component(lambda m, own: m.log_lengths(own, data), point), -2)

    def forecast_survival(
        self, x: FloatArray, point: Point, observations: Observations
    ) -> FloatArray:
        passes = self.state_passes(as_draws(point), observations)
        forecasts = np.concatenate([each.forecasts[0] for each in passes], axis=1)
        if ZERO_MASS.name in point:
            forecasts *= 1 - point[ZERO_MASS.name][:, None]
            forecasts /= forecasts.sum(axis=0)
        by_state = self.each_component(
            lambda m, own: m.forecast_survival(x, own, observations), point
        )
        return (forecasts * by_state).sum(axis=0)

    def states(self, draws: Point, estimate: Point, observations: Observations) -> dict[str, Any]:
        summaries = []
        for each in self.state_passes(draws, observations):
            smoothed = each.flanked * np.exp(
                each.logs - log_mixed(each.flanked, each.logs)[:, None]
            )
            summaries.append(
                [smoothed.mean(axis=0), *np.quantile(smoothed, [0.025, 0.975], axis=0)]
            )
        summary = np.concatenate(summaries, axis=-1)
        columns = {
            f"p_state{i}{suffix}": summary[which, i]
            for i in range(self.n_components)
            for which, suffix in enumerate(("", "_low", "_high"))
        }
        return columns | {"viterbi": self.viterbi(estimate, observations)}

    def viterbi(self, point: Point, observations: Observations) -> IntArray:
        """The most probable sequence of states at one point."""
        data = Data.of(observations)
        return viterbi(
            evaluate(self.log_emissions, point, data),
            evaluate(self.chain.transitions, point, data.covariates),
            evaluate(self.chain.start, point),
            data.starts_segment,
        )

    def responses(self, draws: Point, observations: Observations) -> list[Response]:
        found = []
        for name in self.covariates:
            own = observations.sample.covariates[name]
            values = np.linspace(own.min(), own.max(), 60)
            held = {other: np.zeros(len(values)) for other in self.covariates}
            held[name] = standardised(values, own)
            chances = evaluate(self.chain.transitions, draws, held)
            curves = {f"{i} → {j}": chances[:, i, j] for i, j in self.chain.moves}
            found.append(Response(name, values, curves))
        return found
