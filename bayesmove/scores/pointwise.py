"""PSIS-LOO and WAIC for each observation, a chunk of rows at a time."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.kernels.mixing import log_mean_and_largest, log_mean_exp
from bayesmove.problem.problem import Terms

HIGH_PARETO_K = 0.7
# Where no draw's importance weight exceeds the mean by this factor, there is no tail to smooth.
_WORTH_SMOOTHING = 1.5
# Nor does the shape of a tail matter below this. Over-fitted mixtures give such false alarms.
_WORTH_REFITTING = 10.0


@dataclass(frozen=True)
class Pointwise:
    """Scores for one observation of each row. A row with nothing to score holds 0.

    Attributes:
        lppd: The log of the posterior mean density.
        loo: The log predictive density with the observation's term left out.
        loo_angles: The part of `loo` due to the angle, given the length.
        loo_two_sided: Strict LOO. For a model without memory it equals `loo`.
        p_waic: The posterior variance of the log density.
        pareto_k: The tail index of the importance weights; NaN where they were nearly equal.
        lowest: The lowest log density over the draws: a pessimist's value for `loo`.
        influential: True where k is high and the weights are uneven enough for that to matter.
        refitted: True where `loo` comes from a refit.
        loglik_by_draw: The whole log-likelihood, an item for each draw.
    """

    lppd: FloatArray
    loo: FloatArray
    loo_angles: FloatArray
    loo_two_sided: FloatArray
    p_waic: FloatArray
    pareto_k: FloatArray
    lowest: FloatArray
    influential: BoolArray
    refitted: BoolArray
    loglik_by_draw: FloatArray

    @property
    def waic(self) -> FloatArray:
        return self.lppd - self.p_waic

    @property
    def unreliable(self) -> BoolArray:
        return self.influential & ~self.refitted


def score_pointwise(
    chunks: Iterable[Terms], count: FloatArray, *, smooth_all: bool = False
) -> Pointwise:
    n_rows, scored = len(count), count > 0
    by_draw: FloatArray | float = 0.0
    lppd, loo, loo_angles, loo_two_sided, p_waic, lowest = np.zeros((6, n_rows))
    pareto_k = np.full(n_rows, np.nan)
    influential, refitted = np.zeros((2, n_rows), bool)
    threshold = 1.0 if smooth_all else _WORTH_SMOOTHING
    for rows, joint, lengths, two_sided in chunks:
        by_draw += joint @ count[rows]
        lppd[rows], lowest[rows] = log_mean_exp(joint), joint.min(axis=0)
        p_waic[rows] = _variance(joint)
        loo[rows], pareto_k[rows], influential[rows] = _leave_one_out(joint, threshold)
        loo_two_sided[rows] = loo[rows]
        if lengths is not joint:
            loo_angles[rows] = -log_mean_exp(lengths - joint)
        if two_sided is not None:
            loo_two_sided[rows], k, is_high = _leave_one_out(two_sided, threshold)
            pareto_k[rows] = np.where(is_high, np.fmax(pareto_k[rows], k), pareto_k[rows])
            influential[rows] |= is_high
    for column in (lppd, loo, loo_angles, loo_two_sided, p_waic, lowest):
        column[~scored] = 0
    pareto_k[~scored] = np.nan
    scores = (lppd, loo, loo_angles, loo_two_sided, p_waic, pareto_k, lowest)
    return Pointwise(*scores, influential, refitted, np.asarray(by_draw))


def _leave_one_out(
    loglik: FloatArray, threshold: float
) -> tuple[FloatArray, FloatArray, BoolArray]:
    """Each column's LOO density, its Pareto k if it was smoothed, and whether it needs a refit."""
    log_mean_weight, log_largest = log_mean_and_largest(loglik, -1.0)
    loo, log_heaviest = -log_mean_weight, log_largest - log_mean_weight
    # The worst column is always examined, so that there is a k to report.
    rough = log_heaviest >= max(min(np.log(threshold), log_heaviest.max()), 1e-9)
    pareto_k = np.full(len(loo), np.nan)
    if rough.any():
        terms = np.ascontiguousarray(loglik.T[rough])
        with np.errstate(all="ignore"):
            log_weights, k = array_stats.psislw(terms, r_eff=1, axis=-1)
        smoothed = logsumexp(log_weights + terms, axis=-1)
        # Weights too uneven for a Pareto fit are the least reliable of all.
        is_fitted = np.isfinite(k) & np.isfinite(smoothed)
        loo[rough] = np.where(is_fitted, smoothed, loo[rough])
        pareto_k[rough] = np.where(is_fitted, k, np.inf)
    return loo, pareto_k, (pareto_k > HIGH_PARETO_K) & (log_heaviest > np.log(_WORTH_REFITTING))


def _variance(terms: FloatArray) -> FloatArray:
    deviations = terms - terms.mean(axis=0)
    return np.einsum("dt,dt->t", deviations, deviations) / (len(terms) - 1)
