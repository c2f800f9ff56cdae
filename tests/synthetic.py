"""Synthetic data that tests and benchmarks share."""

import numpy as np

import bayesmove as bm
from bayesmove.checks.goodness import goodness_of_fit
from bayesmove.inference.maximum import maximise
from bayesmove.inference.objective import Objective
from bayesmove.models.candidate import Candidate
from bayesmove.models.names import find_model
from bayesmove.observations.select import select

# A walk that each default model describes exactly.
TRUTHS = {
    "power_law": ("levy", {"mu": 2.0}),
    "exponential": ("crw", {"mean": 1.0, "kappa": 1.0}),
    "truncated_power_law": ("levy", {"mu": 1.5, "rate": 0.01}),
    "mixture": ("composite_crw", {"mean": (1, 10), "kappa": (0, 5), "switch": (0.5, 0.5)}),
    "hmm": ("composite_crw", {"mean": (1, 10), "kappa": (0, 50), "switch": (0.01, 0.01)}),
}


def track(walk, steps=1000, **options):
    return bm.read_tracks(bm.simulate_walk(walk, steps, **options))


def steps_from(model, n=1000, seed=0):
    walk, parameters = TRUTHS[model]
    return track(walk, n, seed=seed, **parameters).steps()


def prepared(model, sample, **options):
    """The model on those of the sample's observations that the options select."""
    observations = select(
        bm.Values(sample) if isinstance(sample, np.ndarray) else sample, **options
    )
    return Candidate.of(find_model(model), observations)


def loglik_of(candidate):
    """The compiled log-likelihood, as a function of the values."""
    objective = Objective(candidate)
    return lambda values: objective(objective.to_coordinates(values))[0]


def length_tests(model, sample, seed=0, **options):
    """The tests of a model's lengths, and its fitted point."""
    candidate = prepared(model, sample, **options)
    values = maximise(candidate).values
    found = goodness_of_fit(candidate, values, np.random.default_rng(seed))
    return found, candidate.layout.as_point(values)


def _binned_power_law(rng):
    return np.floor(0.5 * (rng.pareto(1, 400) + 1) + 0.5)


def _censored(values, stops):
    return bm.Values(np.minimum(values, stops), censored=values >= stops)


CALIBRATION_CASES = {
    "exponential, continuous": lambda rng: rng.exponential(1, 300),
    "exponential, censored": lambda rng: _censored(
        rng.exponential(1, 300), rng.exponential(2, 300)
    ),
    "power_law, binned": _binned_power_law,
    "power_law, binned and censored": lambda rng: _censored(
        _binned_power_law(rng), rng.integers(1, 20, 400)
    ),
    "truncated_power_law, continuous": lambda rng: rng.gamma(0.5, 1, 300),
    "mixture, continuous": lambda rng: rng.exponential(rng.choice([1, 10], 300)),
    "hmm, with angles": lambda rng: track(
        "composite_crw", 300, switch=0.1, seed=int(rng.integers(10**9))
    ).steps(),
}


def true_model_p_values(case, repeats):
    """A row of the G-test's and the KS test's p-values for each simulated data set."""
    draw, model = CALIBRATION_CASES[case], case.split(",")[0]
    found = [
        length_tests(model, draw(np.random.default_rng([1, seed])), seed)[0]
        for seed in range(repeats)
    ]
    return np.array([(each.g_p_value, each.ks_p_value) for each in found])
