"""The two-state hidden Markov model: the composite correlated random walk."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pymc as pm

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.models.base import Point, Terms, against_rows, as_draws, chunks
from bayesmove.models.data import Data
from bayesmove.models.forward_backward import log_mixed, pass_backward, pass_both_ways
from bayesmove.models.kernel_op import KernelLikelihood
from bayesmove.models.mixture import Mixture
from bayesmove.models.parameters import PROBABILITY, Parameter, Prior
from bayesmove.models.partitions import by_thresholds
from bayesmove.models.symbolic import Tensor, evaluate
from bayesmove.observations.observations import Observations
from bayesmove.simulate.phases import two_phases

_SWITCH_PRIOR = Prior("switch ~ Beta(1, 1)", lambda shape: pm.Beta.dist(1, 1, shape=shape))
# Running means over these many steps reveal long phases that single steps do not.
_WINDOWS = (5, 25, 125)


class StatePass(NamedTuple):
    """The chain over a run of rows. Arrays are (draws, states, rows)."""

    rows: slice
    data: Data
    forecasts: FloatArray  # p(state_t | earlier y)
    flanked: FloatArray  # p(state_t | all y but y_t)
    logs: FloatArray  # log p(y_t | state_t)


class HiddenMarkov(Mixture):
    """Two states, each with exponential lengths and von Mises turns.

    The walker leaves state i with probability `switch[i]` a step. Every segment starts in the
    stationary distribution, so a single length follows the mixture with those weights.
    """

    name = "hmm"
    description = "a two-state hidden Markov model"
    contains = frozenset({"exponential", "mixture"})
    is_look_alike = False
    has_memory = True

    def mixing_parameter(self) -> Parameter:
        return Parameter("switch", PROBABILITY, _SWITCH_PRIOR, (2,))

    def fits_turns(self, data: Data) -> bool:
        return data.angles != "none"

    def weights(self, point: Point) -> Tensor:
        switch = point["switch"]
        return switch[..., ::-1] / switch.sum(axis=-1, keepdims=True)

    def transition(self, point: Point) -> Tensor:
        return np.eye(2) + point["switch"][..., None] * np.array([[-1.0, 1.0], [1.0, -1.0]])

    def draw_components(
        self, point: Point, restarts: BoolArray, rng: np.random.Generator
    ) -> IntArray:
        return two_phases(point["switch"], restarts, rng)

    def log_likelihood(self, point: Point, data: Data) -> Tensor:
        return KernelLikelihood("chain_likelihood", self.n_components)(
            data.with_gradients,
            self.log_emissions(point, data),
            self.transition(point),
            self.weights(point),
            data.starts_segment,
        )[0]

    def starts(self, observations: Observations) -> Iterator[Point]:
        for start in super().starts(observations):
            # The mixture's own starts, as chains without memory.
            yield start | {"switch": start["weight"][::-1]}
        for labels in self._phases(observations):
            before, after = labels[:-1], labels[1:]
            leaving = [((before == i) & (after == 1 - i)).sum() + 0.5 for i in range(2)]
            switch = np.array(leaving) / [(before == i).sum() + 1 for i in range(2)]
            yield self._start_from(labels, observations) | {"switch": switch}

    def _phases(self, observations: Observations) -> Iterator[IntArray]:
        measures = [observations.length]
        if observations.angles != "none":
            measures.append(np.cos(observations.angle))
        for measure in measures:
            for window in _WINDOWS:
                smooth = pd.Series(measure).rolling(window, 1, center=True).mean().to_numpy()
                yield from by_thresholds(smooth, observations.count, 2, (0.1, 0.5, 0.9), few=(3,))
        yield np.arange(len(observations.length)) % 2

    def state_passes(self, draws: Point, observations: Observations) -> Iterator[StatePass]:
        """Forward–backward for all draws, holding only one chunk of rows at a time."""
        states = tuple(range(self.n_components))
        transitions, starts = evaluate(self.transition, draws), evaluate(self.weights, draws)
        runs = chunks(observations, draws)

        point = against_rows(draws)
        from_later = [np.ones_like(starts)]
        for rows in runs[:0:-1]:
            data = Data.of(observations, rows)
            logs = evaluate(self.log_emissions, point, data)
            from_later.append(from_later[-1].copy())
            pass_backward(states, logs, transitions, data.starts_segment, from_later[-1])
        from_earlier = starts.copy()
        for rows in runs:
            data = Data.of(observations, rows)
            logs = evaluate(self.log_emissions, point, data)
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
        return self.by_component(lambda own: self.component.log_lengths(own, data), point)

    def forecast_survival(
        self, x: FloatArray, point: Point, observations: Observations
    ) -> FloatArray:
        passes = self.state_passes(as_draws(point), observations)
        forecasts = np.concatenate([each.forecasts[0] for each in passes], axis=1)
        by_state = [
            self.component.forecast_survival(x, {"rate": rate}, observations)
            for rate in point["rate"]
        ]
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
        # hmmlearn brings in scikit-learn, which a comparison need not wait for.
        from hmmlearn.base import BaseHMM

        class GivenEmissions(BaseHMM):
            def _compute_log_likelihood(self, log_emissions: FloatArray) -> FloatArray:
                return log_emissions

        data = Data.of(observations)
        decoder = GivenEmissions(self.n_components)
        decoder.startprob_ = evaluate(self.weights, point)
        decoder.transmat_ = evaluate(self.transition, point)
        lengths = np.diff(np.flatnonzero(data.starts_segment), append=len(data.length))
        return decoder.predict(evaluate(self.log_emissions, point, data).T, lengths)
