"""States that follow a Markov chain. With two exponentials, the composite correlated walk."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from typing import Self

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.fast.ops import KernelLikelihood, KernelMap
from bayesmove.kernels import forward_backward as kernels
from bayesmove.laws.length import LengthLaw
from bayesmove.models.data import Data
from bayesmove.models.partitions import by_thresholds
from bayesmove.models.process import Emitted, Process, StatePass
from bayesmove.models.processes.mixture import NUMBERS, Mixture
from bayesmove.models.terms import Covariate, by_row
from bayesmove.observations.observations import Observations
from bayesmove.problem.parameters import Parameter, probability, shares
from bayesmove.simulate.phases import draw_phases
from bayesmove.symbolic import Point, Tensor, evaluate

# Running means over these many steps reveal long phases that single steps do not.
_WINDOWS = (5, 25, 125)
# What the chance of leaving each of two states adds to the identity matrix.
_LEAVING = np.array([[-1.0, 1.0], [1.0, -1.0]])


@dataclass(frozen=True)
class Markov(Process):
    """Two states have `switch[i]`, the chance of leaving i, and more have `transition[i,j]`.

    Both hold with every covariate at its mean; a covariate shifts the log odds of each move against
    staying. Every segment starts afresh, in the stationary distribution unless that is estimated.
    """

    estimates_start: bool = False
    covariates: tuple[str, ...] = ()

    keyword = "hmm"
    has_memory = True
    usage = ", start, ~COVARIATE and dwell=LAW"

    @property
    def words(self) -> list[str]:
        covariates = [f"~{name}" for name in self.covariates]
        return ["start", *covariates] if self.estimates_start else covariates

    def with_word(self, word: str, laws: Mapping[str, LengthLaw]) -> Self | None:
        if word.startswith("~"):
            return replace(self, covariates=tuple(dict.fromkeys([*self.covariates, word[1:]])))
        return replace(self, estimates_start=True) if word == "start" else None

    def describe(self, names: list[str], descriptions: list[str]) -> str:
        text = f"a {NUMBERS[self.n_states]}-state hidden Markov model"
        if set(names) != {"exponential"}:
            text += f" of {' and '.join(dict.fromkeys(names))} lengths"
        if self.covariates:
            text += f", with switching that depends on {' and '.join(self.covariates)}"
        return text

    def contains(self, other: Process) -> bool:
        if not isinstance(other, Markov):
            return not other.has_memory
        return set(other.words) <= set(self.words)

    @property
    def without_memory(self) -> Process:
        return Mixture(self.n_states)

    @property
    def moves(self) -> tuple[tuple[int, ...], ...]:
        return tuple(permutations(range(self.n_states), 2))

    def parameters(self) -> list[Parameter]:
        n = self.n_states
        chances = probability("switch", (2,)) if n == 2 else shares("transition", (n, n))
        # The covariate at the start of step t + 1 governs the move out of step t.
        terms = (Covariate(name, self.moves if n > 2 else (), lead=1) for name in self.covariates)
        chances = replace(chances, terms=tuple(terms))
        return [chances, shares("start", (n,))] if self.estimates_start else [chances]

    def transitions(self, point: Point, design: dict[str, Tensor]) -> Tensor:
        """The matrix or, with covariates, one out of each row, along a last axis."""
        chances = self.parameters()[0]
        if not self.covariates:
            value = point[chances.name]
            return value * 1.0 if self.n_states > 2 else np.eye(2) + value[..., None] * _LEAVING
        value = by_row(chances, point, design)
        if self.n_states > 2:
            return value
        return np.eye(2)[..., None] + value[..., None, :] * _LEAVING[..., None]

    def weights(self, point: Point) -> Tensor:
        """The stationary distribution. State reduction subtracts nothing, so stays exact."""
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
        return pt.stack([state / sum(odds) for state in odds], -1)

    def start(self, point: Point) -> Tensor:
        return point["start"] * 1.0 if self.estimates_start else self.weights(point)

    def _chain(self, point: Point, data: Data) -> tuple[Tensor, Tensor, Tensor]:
        """The arguments that every kernel takes after the emissions."""
        return self.transitions(point, data.design), self.start(point), data.starts_segment

    def _chain_at(self, point: Point, data: Data) -> tuple[Tensor, Tensor, Tensor]:
        transitions = evaluate(self.transitions, point, data.design)
        return np.ascontiguousarray(transitions), evaluate(self.start, point), data.starts_segment

    def log_likelihood(
        self, logs: list[Tensor], point: Point, data: Data, with_gradients: Tensor
    ) -> Tensor:
        kernel = KernelLikelihood(kernels.chain_likelihood, self.n_states)
        return kernel(with_gradients, pt.stack(logs), *self._chain(point, data))[0]

    def log_forecasts(self, logs: list[Tensor], point: Point, data: Data) -> Tensor:
        kernel = KernelMap(kernels.chain_forecasts, self.n_states, kernels.chain_forecasts_pullback)
        return pt.log(kernel(pt.stack(logs), *self._chain(point, data)))

    def passes(
        self, draws: Point, chunks: list[slice], emit: Callable[[slice], Emitted]
    ) -> Iterator[StatePass]:
        states, starts = tuple(range(self.n_states)), evaluate(self.start, draws)
        from_later = [np.ones_like(starts)]
        for emitted in map(emit, chunks[:0:-1]):
            transitions, _, restarts = self._chain_at(draws, emitted.data)
            from_later.append(from_later[-1].copy())
            kernels.pass_backward(states, emitted.logs, transitions, restarts, from_later[-1])
        from_earlier = starts.copy()
        for emitted in map(emit, chunks):
            chain = self._chain_at(draws, emitted.data)
            messages = from_earlier, from_later.pop()
            yield StatePass(
                emitted, *kernels.pass_both_ways(states, emitted.logs, *chain, *messages)
            )

    def decode(self, logs: FloatArray, point: Point, data: Data) -> IntArray:
        return kernels.viterbi(logs, *self._chain_at(point, data))

    def draw_states(self, point: Point, data: Data, n: int, rng: np.random.Generator) -> IntArray:
        return draw_phases(*self._chain_at(point, data), rng)

    def groupings(
        self, observations: Observations
    ) -> Iterator[tuple[IntArray, Callable[[IntArray], Point]]]:
        n = self.n_states
        for states, guess in self.without_memory.groupings(observations):
            yield states, partial(self._guess_without_memory, guess)
        measures = [observations.length]
        if observations.n_angles:
            measures.append(np.cos(observations.angle))
        cuts, few = ((0.1, 0.5, 0.9), (3,)) if n == 2 else (np.linspace(0.15, 0.85, n + 1), ())
        for measure in measures:
            for window in _WINDOWS:
                smooth = pd.Series(measure).rolling(window, 1, center=True).mean().to_numpy()
                for states in by_thresholds(smooth, observations.count, n, tuple(cuts), few):
                    yield states, self._guess
        yield np.arange(len(observations)) % n, self._guess

    def _guess_without_memory(self, guess: Callable[[IntArray], Point], states: IntArray) -> Point:
        return self._point_at(np.tile(guess(states)["weight"], (self.n_states, 1)))

    def _guess(self, states: IntArray) -> Point:
        n = self.n_states
        pairs = (states[:-1] * n + states[1:])[(states[:-1] >= 0) & (states[1:] >= 0)]
        seen = np.bincount(pairs, minlength=n * n).reshape(n, n) + 0.5
        return self._point_at(seen / seen.sum(axis=1, keepdims=True))

    def _point_at(self, transition: FloatArray) -> Point:
        """With the covariates idle and every first state alike."""
        point = {Covariate(name).effect: np.zeros(len(self.moves)) for name in self.covariates}
        point |= {"transition": transition, "switch": 1 - np.diag(transition)}
        return point | {"start": np.full(self.n_states, 1 / self.n_states)}

    def with_state_unused(self, point: Point, state: int) -> Point:
        is_used = np.arange(self.n_states) != state
        matrix = evaluate(Markov(self.n_states).transitions, point, {}) * is_used + 1e-9 * is_used
        unused = self._point_at(matrix / matrix.sum(axis=1, keepdims=True))
        return unused | {"start": is_used / is_used.sum()}

    def curves(self, draws: Point, design: dict[str, FloatArray]) -> dict[str, FloatArray]:
        chances = evaluate(self.transitions, draws, design)
        return {f"{i} → {j}": chances[:, i, j] for i, j in self.moves}

    def as_chain(self, point: Point) -> tuple[FloatArray, FloatArray] | None:
        if self.covariates:
            return None
        return evaluate(self.start, point), evaluate(self.transitions, point, {})


PROCESS = Markov
