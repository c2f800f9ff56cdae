"""A power law held to the Lévy range, against an exponential whose mean is near the median."""

import pymc as pm

MODELS = ["power_law", "exponential"]
PRIORS = {
    "power_law": {"mu": pm.Uniform.dist(1, 3)},
    # A prior for a rate applies to rate × scale, and the scale is the median unless it is set.
    "exponential": {"rate": pm.LogNormal.dist(0, 1)},
}
