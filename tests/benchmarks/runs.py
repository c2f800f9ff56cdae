"""A gradient with one heavy-tailed state, beside the HMM's: python -m tests.benchmarks.runs"""

import timeit
from time import process_time

import numpy as np

import bayesmove as bm
from bayesmove.inference.objective import Objective
from tests.synthetic import prepared

MODELS = ["hmm", "hmm:dwell=exponential+power_law"]


def gradient_of(name, steps):
    candidate = prepared(name, steps)
    objective = Objective(candidate)
    point = {"rate": [1, 0.1], "kappa": [0, 5], "switch": [0.1, 0.1]}
    point |= {"dwell_rate": [0.1], "dwell_mu": [1.8], "age": 100.0}
    coordinates = objective.to_coordinates(candidate.layout.as_values(point))
    return lambda: objective(coordinates)


if __name__ == "__main__":
    for n in (1000, 10_000, 1_000_000):
        rng, calls = np.random.default_rng(0), max(2, 300_000 // n)
        is_fast = np.cumsum(rng.random(n) < 0.1) % 2
        steps = bm.Steps(rng.exponential(1 + 9 * is_fast), rng.vonmises(0, 5 * is_fast))
        plain, runs = (
            min(timeit.repeat(gradient_of(name, steps), timer=process_time, number=calls)) / calls
            for name in MODELS
        )
        print(
            f"{n:9,}: {1e9 * plain / n:.0f} and {1e9 * runs / n:.0f} ns, ratio {runs / plain:.1f}"
        )
