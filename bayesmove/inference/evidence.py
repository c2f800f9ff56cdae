"""The normalising constant of a posterior: its model's marginal likelihood."""

import numpy as np
from arviz_stats.base import array_stats
from scipy.optimize import brentq
from scipy.special import expit

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference.chains import Chains
from bayesmove.inference.density import Posterior
from bayesmove.inference.proposal import Proposal


def log_evidence(
    density: Posterior, chains: Chains, rng: np.random.Generator
) -> tuple[float, float]:
    """log ∫ exp(density), and its Monte Carlo error.

    Importance sampling gives it as a by-product. After NUTS it comes from bridge sampling (Meng and
    Wong 1996), with a proposal fitted to the other half of the chains.
    """
    if chains.evidence:
        return chains.evidence
    halves = (density.to_positions(half) for half in np.split(chains.flat, 2))
    fitted, drawn = (half[np.isfinite(half).all(axis=1)] for half in halves)
    proposal = Proposal.matching(density, fitted)
    return bridge(proposal.weigh(drawn)[1], proposal.draw(len(drawn), rng)[1])


def bridge(at_drawn: FloatArray, at_proposed: FloatArray) -> tuple[float, float]:
    """The log ratio of two normalising constants, and its Monte Carlo error.

    The arguments are the log ratio of the densities, at equally many draws from each.
    """

    def imbalance(log_z: float) -> float:
        return float(expit(at_proposed - log_z).sum() - expit(log_z - at_drawn).sum())

    middle = np.median(at_drawn)
    if not imbalance(middle - 30) > 0 > imbalance(middle + 30):
        raise FitError("the posterior is too irregular for bridge sampling")
    log_z = float(brentq(imbalance, middle - 30, middle + 30))
    one, other = expit(at_proposed - log_z), expit(log_z - at_drawn)
    effective = array_stats.ess(other[None], method="mean")
    variance = one.var() / one.mean() ** 2 / len(one) + other.var() / other.mean() ** 2 / effective
    return log_z, float(np.sqrt(variance))
