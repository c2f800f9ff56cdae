"""The forward–backward kernel. It takes a matrix of log emissions and knows no distribution.

Messages are kept proportional to probabilities and rescaled only when they near underflow, so
that no division or logarithm sits in the recursion. `states` is the tuple (0, 1, ...): its length
is known at compile time, which lets the loops over states unroll.
"""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numba import njit
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply, Op
from pytensor.link.numba.dispatch.basic import numba_njit, register_funcify_default_op_cache_key

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.models.symbolic import Tensor

_TINY = 1e-30
_kernel = njit(cache=True, nogil=True, error_model="numpy")
# PyTensor's disk cache does not look at source, so its key must.
_VERSION = int(hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12], 16)


@_kernel
def _forward(
    states: tuple[int, ...],
    emissions: FloatArray,
    transition: FloatArray,
    start: FloatArray,
    starts_segment: BoolArray,
    message: FloatArray,
    forecasts: FloatArray,
) -> float:
    """Fill `forecasts` ∝ p(state_t | earlier y), and return the log-likelihood.

    `message` comes in as the first step's forecast and goes out as the one after the last.
    """
    n_states = len(states)
    log_scale, total = 0.0, 1.0
    for t in range(emissions.shape[1]):
        if starts_segment[t]:
            log_scale += np.log(total)
            for i in range(n_states):
                message[i] = start[i]
        elif total < _TINY:
            log_scale += np.log(total)
            for i in range(n_states):
                message[i] /= total
        for i in range(n_states):
            forecasts[i, t] = message[i]
        total = 0.0
        for j in range(n_states):
            arriving = 0.0
            for i in range(n_states):
                arriving += forecasts[i, t] * emissions[i, t] * transition[i, j]
            message[j] = arriving
            total += arriving
    for i in range(n_states):
        message[i] /= total
    return log_scale + np.log(total)


@_kernel
def _backward(
    states: tuple[int, ...],
    emissions: FloatArray,
    transition: FloatArray,
    starts_segment: BoolArray,
    message: FloatArray,
    futures: FloatArray,
) -> None:
    """Fill `futures` ∝ p(later y | state_t).

    `message` comes in as the last step's future and goes out as the one before the first.
    """
    n_states = len(states)
    for t in range(emissions.shape[1] - 1, -1, -1):
        for i in range(n_states):
            futures[i, t] = message[i]
        total = 0.0
        for i in range(n_states):
            leaving = 0.0
            for j in range(n_states):
                leaving += transition[i, j] * emissions[j, t] * futures[j, t]
            message[i] = leaving
            total += leaving
        if starts_segment[t]:
            for i in range(n_states):
                message[i] = 1.0
        elif total < _TINY:
            for i in range(n_states):
                message[i] /= total


@_kernel
def _likelihood_and_gradients(
    states: tuple[int, ...],
    log_emissions: FloatArray,
    transition: FloatArray,
    start: FloatArray,
    starts_segment: BoolArray,
) -> tuple[float, FloatArray, FloatArray, FloatArray]:
    n_states, n_steps = len(states), log_emissions.shape[1]
    emissions = np.empty((n_states, n_steps))
    offset = 0.0
    for t in range(n_steps):
        largest = log_emissions[0, t]
        for i in range(1, n_states):
            largest = max(largest, log_emissions[i, t])
        offset += largest
        for i in range(n_states):
            emissions[i, t] = np.exp(log_emissions[i, t] - largest)

    forecasts, futures = np.empty_like(emissions), np.empty_like(emissions)
    loglik = _forward(states, emissions, transition, start, starts_segment, start.copy(), forecasts)
    _backward(states, emissions, transition, starts_segment, np.ones(n_states), futures)

    smoothed = np.empty_like(emissions)
    by_transition, by_start = np.zeros((n_states, n_states)), np.zeros(n_states)
    for t in range(n_steps):
        total = 0.0
        for j in range(n_states):
            total += forecasts[j, t] * emissions[j, t] * futures[j, t]
        inverse = 1 / total
        for j in range(n_states):
            smoothed[j, t] = forecasts[j, t] * emissions[j, t] * futures[j, t] * inverse
        if t == 0 or starts_segment[t]:
            for j in range(n_states):
                by_start[j] += emissions[j, t] * futures[j, t] * inverse
            continue
        # The forecast may have been rescaled since the step before; its sum tells by how much.
        sum_before, sum_now = 0.0, 0.0
        for i in range(n_states):
            sum_before += forecasts[i, t - 1] * emissions[i, t - 1]
            sum_now += forecasts[i, t]
        inverse *= sum_now / sum_before
        for i in range(n_states):
            before = forecasts[i, t - 1] * emissions[i, t - 1] * inverse
            for j in range(n_states):
                by_transition[i, j] += before * emissions[j, t] * futures[j, t]
    return offset + loglik, smoothed, by_transition, by_start


@_kernel
def forward_each(
    states: tuple[int, ...],
    emissions: FloatArray,
    transitions: FloatArray,
    starts: FloatArray,
    starts_segment: BoolArray,
    messages: FloatArray,
) -> FloatArray:
    """The forward pass for each draw along the first axis. `messages` is updated in place."""
    forecasts = np.empty_like(emissions)
    for d in range(len(emissions)):
        _forward(
            states,
            emissions[d],
            transitions[d],
            starts[d],
            starts_segment,
            messages[d],
            forecasts[d],
        )
    return forecasts


@_kernel
def backward_each(
    states: tuple[int, ...],
    emissions: FloatArray,
    transitions: FloatArray,
    starts_segment: BoolArray,
    messages: FloatArray,
) -> FloatArray:
    """The backward pass for each draw along the first axis. `messages` is updated in place."""
    futures = np.empty_like(emissions)
    for d in range(len(emissions)):
        _backward(states, emissions[d], transitions[d], starts_segment, messages[d], futures[d])
    return futures


class ChainLikelihood(Op):
    """The log-likelihood of a hidden Markov chain, then its gradient for each input.

    Inputs are log emissions (states, steps), the transition matrix, the starting distribution,
    and which steps start a segment. The gradient for the emissions is p(state_t | all y).
    """

    __props__ = ("states",)

    def __init__(self, n_states: int) -> None:
        self.states = tuple(range(n_states))

    def make_node(self, *inputs: Tensor) -> Apply:
        tensors = [pt.as_tensor(each) for each in inputs]
        return Apply(self, tensors, [pt.dscalar(), *(each.type() for each in tensors[:3])])

    def perform(self, node: Apply, inputs: Sequence[Any], outputs: list[list[Any]]) -> None:
        results = _likelihood_and_gradients(self.states, *inputs)
        for output, result in zip(outputs, results, strict=True):
            output[0] = np.asarray(result)

    def infer_shape(self, node: Apply, shapes: Sequence[Any]) -> list[Any]:
        return [(), *shapes[:3]]

    def pullback(
        self, inputs: Sequence[Tensor], outputs: Sequence[Tensor], cotangents: Sequence[Tensor]
    ) -> list[Tensor]:
        if any(not isinstance(each.type, DisconnectedType) for each in cotangents[1:]):
            raise NotImplementedError("The hidden Markov likelihood has no second derivative.")
        return [*(cotangents[0] * gradient for gradient in outputs[1:]), DisconnectedType()()]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True] * 4] * 3 + [[False] * 4]


@register_funcify_default_op_cache_key(ChainLikelihood)
def _compile_chain_likelihood(
    op: ChainLikelihood, node: Apply, **kwargs: Any
) -> tuple[Callable[..., Any], int]:
    states = op.states

    @numba_njit
    def chain_likelihood(
        log_emissions: FloatArray,
        transition: FloatArray,
        start: FloatArray,
        starts_segment: BoolArray,
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        loglik, by_emission, by_transition, by_start = _likelihood_and_gradients(
            states, log_emissions, transition, start, starts_segment
        )
        return np.array(loglik), by_emission, by_transition, by_start

    return chain_likelihood, _VERSION
