"""A new distribution: the Lomax, flat below a knee and a power law above it."""

import pymc as pm
import pytensor.tensor as pt

import bayesmove as bm


def log_kernel(x, mu, knee):
    return -mu * pt.log1p(x / knee)


lomax = bm.custom_model(
    "lomax",
    log_kernel,
    priors={
        "mu": pm.Truncated.dist(pm.Normal.dist(2, 3), lower=1),
        "knee": pm.LogNormal.dist(0, 3),
    },
    lengths=["knee"],
    levy_exponent="mu",
    contains=["power_law"],
)
MODELS = [lomax, "power_law", "exponential"]
