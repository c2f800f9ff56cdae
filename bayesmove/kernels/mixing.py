"""Sums of exponentials, over states or over draws, that neither overflow nor underflow.

`states` is the tuple (0, 1, ...). Its length is known at compile time, so loops over it unroll.
"""

import numpy as np

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.fast.jit import kernel, summing_kernel
from bayesmove.fast.vector_math import exp_of_negative

type States = tuple[int, ...]


@kernel
def scale_emissions(
    states: States, logs: FloatArray, emissions: FloatArray, offsets: FloatArray
) -> None:
    """Fill `emissions` with exp(logs − offsets), where each row's offset is its largest log."""
    for t in range(logs.shape[1]):
        largest = logs[0, t]
        for i in range(1, len(states)):
            largest = logs[i, t] if logs[i, t] > largest else largest
        offsets[t] = largest
    for i in range(len(states)):
        state_logs, scaled = logs[i], emissions[i]
        for t in range(len(scaled)):
            scaled[t] = exp_of_negative(state_logs[t] - offsets[t])


@summing_kernel
def mixture_likelihood(
    states: States, with_gradients: BoolArray, log_terms: FloatArray, count: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Σ count × log Σ exp(terms), and its gradient."""
    n, n_rows = log_terms.shape
    space = np.empty((n + 1, n_rows))
    shares, totals = space[:n], space[n]
    scale_emissions(states, log_terms, shares, totals)
    loglik = 0.0
    for t in range(n_rows):
        loglik += count[t] * totals[t]
    for t in range(n_rows):
        total = 0.0
        for i in range(len(states)):
            total += shares[i, t]
        totals[t] = total
    # Each total lies between 1 and n, so one logarithm serves the product of many.
    for first in range(0, n_rows, 128):
        block, repeats = totals[first : first + 128], count[first : first + 128]
        product, n_repeated = 1.0, 0
        for t in range(len(block)):
            product *= block[t]
            n_repeated += repeats[t] != 1
        loglik += np.log(product)
        for t in range(len(block) if n_repeated else 0):
            if repeats[t] != 1:
                loglik += (repeats[t] - 1) * np.log(block[t])
    for i in range(n if with_gradients.item() else 0):
        share = shares[i]
        for t in range(n_rows):
            share[t] *= count[t] / totals[t]
    return np.array(loglik), shares


@kernel
def _weighted_sums(
    states: States, weights: FloatArray, logs: FloatArray
) -> tuple[FloatArray, FloatArray]:
    sums, offsets = np.empty((len(logs), logs.shape[2])), np.empty((len(logs), logs.shape[2]))
    emissions = np.empty(logs.shape[1:])
    for d in range(len(logs)):
        scale_emissions(states, logs[d], emissions, offsets[d])
        weight, total = weights[d], sums[d]
        for t in range(len(total)):
            mixed = 0.0
            for i in range(len(states)):
                mixed += weight[i, t] * emissions[i, t]
            total[t] = mixed
    return sums, offsets


def log_mixed(weights: FloatArray, logs: FloatArray) -> FloatArray:
    """log Σ weights × exp(logs) over the states, for arrays (draws, states, rows)."""
    if logs.shape[1] == 1:
        return logs[:, 0]
    sums, offsets = _weighted_sums(tuple(range(logs.shape[1])), weights, logs)
    return np.add(np.log(sums, out=sums), offsets, out=sums)


@kernel
def log_mean_and_largest(logs: FloatArray, sign: float) -> tuple[FloatArray, FloatArray]:
    """For each column of sign × logs, the log of its mean exponential, and its largest item."""
    largest, total = np.full(logs.shape[1], -np.inf), np.zeros(logs.shape[1])
    for draw in range(len(logs)):
        row = logs[draw]
        for t in range(len(row)):
            largest[t] = sign * row[t] if sign * row[t] > largest[t] else largest[t]
    for draw in range(len(logs)):
        row = logs[draw]
        for t in range(len(row)):
            total[t] += exp_of_negative(sign * row[t] - largest[t])
    return largest + np.log(total / len(logs)), largest


def log_mean_exp(logs: FloatArray) -> FloatArray:
    """Over the first axis. SciPy's general logsumexp takes several times as long."""
    columns = np.ascontiguousarray(logs).reshape(len(logs), -1)
    return log_mean_and_largest(columns, 1.0)[0].reshape(logs.shape[1:])
