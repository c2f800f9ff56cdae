"""The normalising constant of a posterior, by bridge sampling (Meng and Wong 1996)."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import multivariate_t

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference.compiled import Compiled, Posterior
from bayesmove.models.data import Data
from bayesmove.observations.observations import Observations

_MOST_DRAWS = 2000


def log_evidence(
    compiled: Compiled,
    observations: Observations,
    density: Posterior,
    values: FloatArray,
    rng: np.random.Generator,
) -> float:
    """log ∫ exp(density) over positions whose components are in order, given draws from it."""
    values = values[:: -(-len(values) // _MOST_DRAWS)]
    drawn = compiled.to_positions(values, observations.scale)
    drawn = drawn[np.isfinite(drawn).all(axis=1)]
    centre, spread = drawn.mean(axis=0), drawn.std(axis=0)
    standardised = (drawn - centre) / spread
    proposal = multivariate_t(np.zeros(len(centre)), np.cov(standardised.T), df=8)
    proposed = proposal.rvs(len(drawn), random_state=rng).reshape(drawn.shape)

    def log_ratios(points: FloatArray) -> FloatArray:
        return density.at_each(centre + spread * points)[0] - proposal.logpdf(points)

    at_drawn, at_proposed = log_ratios(standardised), log_ratios(proposed)
    as_values = compiled.to_values(centre + spread * proposed, Data.of(observations, slice(1)))
    at_proposed[(compiled.relabel(as_values) != as_values).any(axis=1)] = -np.inf

    def imbalance(log_z: float) -> float:
        return float(expit(at_proposed - log_z).sum() - expit(log_z - at_drawn).sum())

    middle = np.median(at_drawn)
    if not imbalance(middle - 30) > 0 > imbalance(middle + 30):
        raise FitError("the posterior is too irregular for bridge sampling")
    return float(brentq(imbalance, middle - 30, middle + 30) + np.log(spread).sum())
