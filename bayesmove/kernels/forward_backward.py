"""A hidden chain over a matrix of log emissions (states, rows).

Messages are kept proportional to probabilities and rescaled only when they near underflow, so
that no division or logarithm sits in a recursion. `transition` is a matrix, or has a third axis
with the matrix that leads out of each row.
"""

import numpy as np

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.fast.jit import kernel, summing_kernel
from bayesmove.fast.vector_math import stack_space
from bayesmove.kernels.mixing import States, scale_emissions

_TINY = 1e-30


@summing_kernel
def _sum(values: FloatArray) -> float:
    total = 0.0
    for t in range(len(values)):
        total += values[t]
    return total


@kernel
def _load(states: States, transition: FloatArray, t: int | np.uint64, moves: FloatArray) -> None:
    for i in range(len(states)):
        for j in range(len(states)):
            if transition.ndim == 3:
                moves[i * len(states) + j] = transition[i, j, t]
            else:
                moves[i * len(states) + j] = transition[i, j]


@kernel
def _forward(
    states: States,
    emissions: FloatArray,
    transition: FloatArray,
    start: FloatArray,
    starts_segment: BoolArray,
    carried: FloatArray,
    forecasts: FloatArray,
) -> float:
    """Fill `forecasts` ∝ p(state_t | earlier y), and return the log-likelihood.

    `carried` comes in as the first step's forecast and goes out as the one after the last.
    """
    n = len(states)
    message, following, moves = stack_space(states), stack_space(states), stack_space(states)
    for i in range(n):
        message[i] = carried[i]
    _load(states, transition, 0, moves)
    log_scale, total = 0.0, 1.0
    for t in range(emissions.shape[1]):
        if transition.ndim == 3:
            _load(states, transition, t, moves)
        if starts_segment[t] or total < _TINY:
            log_scale += np.log(total)
            for i in range(n):
                message[i] = start[i] if starts_segment[t] else message[i] / total
        for j in range(n):
            following[j] = message[0] * (emissions[0, t] * moves[j])
            for i in range(1, n):
                following[j] += message[i] * (emissions[i, t] * moves[i * n + j])
        total = 0.0
        for i in range(n):
            forecasts[i, t], message[i] = message[i], following[i]
            total += following[i]
    for i in range(n):
        carried[i] = message[i] / total
    return log_scale + np.log(total)


@kernel
def _backward(
    states: States,
    emissions: FloatArray,
    transition: FloatArray,
    starts_segment: BoolArray,
    carried: FloatArray,
    futures: FloatArray,
) -> None:
    """Fill `futures` ∝ p(later y | state_t).

    `carried` comes in ∝ p(later y | the state after the last step), and goes out as the same for
    the first step and those after it.
    """
    n = len(states)
    message, future, moves = stack_space(states), stack_space(states), stack_space(states)
    for i in range(n):
        message[i] = carried[i]
    _load(states, transition, 0, moves)
    for back in range(emissions.shape[1]):
        # Unsigned, so that no check for a negative index is compiled in.
        t = np.uint64(emissions.shape[1] - 1 - back)
        if transition.ndim == 3:
            _load(states, transition, t, moves)
        for i in range(n):
            future[i] = message[0] * moves[i * n]
            for j in range(1, n):
                future[i] += message[j] * moves[i * n + j]
        total = 0.0
        for i in range(n):
            futures[i, t], message[i] = future[i], future[i] * emissions[i, t]
            total += message[i]
        if starts_segment[t] or total < _TINY:
            for i in range(n):
                # The store keeps this a branch; otherwise every step would wait for a division.
                carried[i] = message[i] = 1.0 if starts_segment[t] else message[i] / total
    for i in range(n):
        carried[i] = message[i]


@summing_kernel
def _chain_gradients(
    states: States,
    emissions: FloatArray,
    forecasts: FloatArray,
    futures: FloatArray,
    starts_segment: BoolArray,
    scratch: FloatArray,
    by_transition: FloatArray,
) -> FloatArray:
    """Fill the transitions' gradient, return the start's, and smooth `forecasts` in place."""
    n, n_steps = len(states), len(scratch)
    by_start = np.zeros(n)
    for t in range(n_steps):
        total = 0.0
        for j in range(n):
            total += forecasts[j, t] * emissions[j, t] * futures[j, t]
        scratch[t] = 1 / total
    for j in range(n):
        # p(y_t and later y | state_t), over p(y_t and later y | earlier y).
        ahead, emission, forecast, total = futures[j], emissions[j], forecasts[j], 0.0
        for t in range(n_steps):
            ahead[t] *= emission[t] * scratch[t]
            total += ahead[t] if starts_segment[t] else 0.0
        by_start[j] = total
        for t in range(n_steps):
            emission[t] *= forecast[t]
    for t in range(n_steps - 1):
        # The forecast may have been rescaled since the step before; its sum tells by how much.
        before, now = 0.0, 0.0
        for i in range(n):
            before, now = before + emissions[i, t], now + forecasts[i, t + 1]
        scratch[t] = 0.0 if starts_segment[t + 1] else now / before
    for j in range(n):
        ahead, forecast = futures[j], forecasts[j]
        for i in range(n):
            filtered, total = emissions[i], 0.0
            for t in range(n_steps - 1):
                term = filtered[t] * scratch[t] * ahead[t + 1]
                if by_transition.ndim == 3:
                    by_transition[i, j, t] = term
                total += term
            if by_transition.ndim == 2:
                by_transition[i, j] = total
        for t in range(n_steps):
            forecast[t] *= ahead[t]
    return by_start


@kernel
def chain_likelihood(
    states: States,
    with_gradients: BoolArray,
    log_emissions: FloatArray,
    transition: FloatArray,
    start: FloatArray,
    starts_segment: BoolArray,
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """A hidden chain's log-likelihood. Its gradient for the emissions is p(state_t | all y)."""
    n, n_steps = log_emissions.shape
    # One block, which the allocator can hand back call after call.
    space = np.empty((3 * n + 1, n_steps))
    emissions = space[:n]
    forecasts = space[n : 2 * n]
    futures = space[2 * n : 3 * n]
    offsets = space[3 * n]
    scale_emissions(states, log_emissions, emissions, offsets)
    loglik = _forward(states, emissions, transition, start, starts_segment, start.copy(), forecasts)
    loglik += _sum(offsets)
    by_transition = np.zeros(transition.shape)
    if not with_gradients.item():
        return np.array(loglik), forecasts, by_transition, np.zeros(n)
    _backward(states, emissions, transition, starts_segment, np.ones(n), futures)
    by_start = _chain_gradients(
        states, emissions, forecasts, futures, starts_segment, offsets, by_transition
    )
    return np.array(loglik), forecasts, by_transition, by_start


@kernel
def _normalise(states: States, by_state: FloatArray) -> None:
    for t in range(by_state.shape[1]):
        total = 0.0
        for i in range(len(states)):
            total += by_state[i, t]
        for i in range(len(states)):
            by_state[i, t] /= total


@kernel
def chain_forecasts(
    states: States,
    log_emissions: FloatArray,
    transition: FloatArray,
    start: FloatArray,
    starts_segment: BoolArray,
) -> tuple[FloatArray]:
    """p(state_t | earlier y)."""
    emissions, forecasts = np.empty(log_emissions.shape), np.empty(log_emissions.shape)
    scale_emissions(states, log_emissions, emissions, np.empty(log_emissions.shape[1]))
    _forward(states, emissions, transition, start, starts_segment, start.copy(), forecasts)
    _normalise(states, forecasts)
    return (forecasts,)


@kernel
def chain_forecasts_pullback(
    states: States,
    cotangents: FloatArray,
    forecasts: FloatArray,
    log_emissions: FloatArray,
    transition: FloatArray,
    start: FloatArray,
    starts_segment: BoolArray,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The gradient of Σ cotangents × forecasts, for the emissions, transitions and start."""
    n, n_steps = log_emissions.shape
    emissions, by_emission = np.empty((n, n_steps)), np.zeros((n, n_steps))
    scale_emissions(states, log_emissions, emissions, np.empty(n_steps))
    by_transition, by_start = np.zeros(transition.shape), np.zeros(n)
    moves, by_next, by_filtered = np.empty(n * n), np.zeros(n), np.zeros(n)
    for t in range(n_steps - 1, -1, -1):
        _load(states, transition, t, moves)
        total, mean = 0.0, 0.0
        for i in range(n):
            total += forecasts[i, t] * emissions[i, t]
        for i in range(n):
            filtered, by_filtered[i] = forecasts[i, t] * emissions[i, t] / total, 0.0
            for j in range(n):
                by_filtered[i] += moves[i * n + j] * by_next[j]
                if transition.ndim == 3:
                    by_transition[i, j, t] = filtered * by_next[j]
                else:
                    by_transition[i, j] += filtered * by_next[j]
            mean += filtered * by_filtered[i]
        for i in range(n):
            by_forecast = (by_filtered[i] - mean) * emissions[i, t] / total
            by_emission[i, t] = by_forecast * forecasts[i, t]
            by_next[i] = by_forecast + cotangents[i, t]
            if starts_segment[t] or t == 0:
                by_start[i], by_next[i] = by_start[i] + by_next[i], 0.0
    return by_emission, by_transition, by_start


@kernel
def pass_backward(
    states: States,
    logs: FloatArray,
    transitions: FloatArray,
    starts_segment: BoolArray,
    messages: FloatArray,
) -> None:
    """Carry each draw's message from the end of some rows to their start."""
    emissions, futures = np.empty(logs.shape[1:]), np.empty(logs.shape[1:])
    offsets = np.empty(logs.shape[2])
    for d in range(len(logs)):
        scale_emissions(states, logs[d], emissions, offsets)
        _backward(states, emissions, transitions[d], starts_segment, messages[d], futures)


@kernel
def pass_both_ways(
    states: States,
    logs: FloatArray,
    transitions: FloatArray,
    starts: FloatArray,
    starts_segment: BoolArray,
    from_earlier: FloatArray,
    from_later: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """For each draw, p(state_t | earlier y) and p(state_t | all other y). Messages carry on."""
    forecasts, given_others = np.empty(logs.shape), np.empty(logs.shape)
    emissions, offsets = np.empty(logs.shape[1:]), np.empty(logs.shape[2])
    for d in range(len(logs)):
        forecast, future = forecasts[d], given_others[d]
        scale_emissions(states, logs[d], emissions, offsets)
        _forward(
            states, emissions, transitions[d], starts[d], starts_segment, from_earlier[d], forecast
        )
        _backward(states, emissions, transitions[d], starts_segment, from_later[d], future)
        _normalise(states, forecast)
        for i in range(len(states)):
            for t in range(len(offsets)):
                future[i, t] *= forecast[i, t]
        _normalise(states, future)
    return forecasts, given_others


def viterbi(
    logs: FloatArray, transition: FloatArray, start: FloatArray, starts_segment: BoolArray
) -> IntArray:
    """The most probable sequence of states."""
    with np.errstate(divide="ignore"):
        return _viterbi(logs, np.log(np.atleast_3d(transition)), np.log(start), starts_segment)


@kernel
def _viterbi(
    logs: FloatArray, log_moves: FloatArray, log_start: FloatArray, starts_segment: BoolArray
) -> IntArray:
    n, n_steps = logs.shape
    best_logs, came_from = np.zeros((n_steps + 1, n)), np.zeros((n_steps, n), np.int64)
    for t in range(n_steps):
        for j in range(n):
            best = -np.inf
            for i in range(n):
                move = (
                    log_start[j]
                    if starts_segment[t]
                    else log_moves[i, j, (t - 1) % log_moves.shape[2]]
                )
                if best_logs[t, i] + move > best:
                    best, came_from[t, j] = best_logs[t, i] + move, i
            best_logs[t + 1, j] = best + logs[j, t]
    path = np.full(n_steps, best_logs[-1].argmax())
    for t in range(n_steps - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return path
