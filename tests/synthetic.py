"""Synthetic data that tests and benchmarks share."""

import numpy as np

import bayesmove as bm
from bayesmove.inference.compiled import compile_model
from bayesmove.models.catalogue import MODELS
from bayesmove.models.data import Data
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
    """A compiled model and its observations."""
    observations = select(
        bm.Values(sample) if isinstance(sample, np.ndarray) else sample, **options
    )
    return compile_model(MODELS[model], Data.of(observations)), observations
