"""Exact LOO, by a refit, for observations on which importance sampling fails."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference.compiled import Compiled, Posterior
from bayesmove.inference.evidence import log_evidence
from bayesmove.inference.nuts import Chains, sample_posterior
from bayesmove.models.data import Data
from bayesmove.observations.observations import Observations
from bayesmove.scores.pointwise import Pointwise, log_mean_exp

_REFIT_DRAWS = 250


def refit_unreliable(
    scores: Pointwise,
    compiled: Compiled,
    observations: Observations,
    chains: Chains,
    peaks: FloatArray,
    rng: np.random.Generator,
    *,
    most: int,
    cores: int,
    report: Callable[[float], None],
) -> None:
    """Correct up to `most` rows in place, the highest Pareto k first.

    The LOO density is the ratio of the posterior's normalising constants with and without the
    term. Averaging the density over the refit's draws would fail for an outlier, whose density
    is appreciable only where the refit has no draws.
    """

    @cache
    def with_every_term() -> float:
        density = compiled.posterior(Data.of(observations))
        return log_evidence(compiled, observations, density, chains.flat, rng)

    rows = np.flatnonzero(scores.unreliable)
    rows = rows[np.argsort(-scores.pareto_k[rows], kind="stable")][:most]
    for done, row in enumerate(rows.tolist()):
        report(done / len(rows))
        density = _without_term(compiled, observations, row)
        starts = np.vstack([peaks, _starts_without(compiled, observations, row)])
        try:
            draws = sample_posterior(
                compiled,
                observations,
                starts,
                rng,
                draws=_REFIT_DRAWS,
                cores=cores,
                density=density,
            ).flat
            loo = with_every_term() - log_evidence(compiled, observations, density, draws, rng)
        except FitError:
            # The row stays unreliable, which is reported and allowed for.
            continue
        terms = compiled.model.terms(compiled.as_point(draws), observations)
        rows_of, joint, lengths, two_sided = next(each for each in terms if row < each.rows.stop)
        column = row - rows_of.start
        joint, lengths = joint[:, column], lengths[:, column]
        scores.loo[row] = scores.loo_two_sided[row] = loo
        if two_sided is not None:
            scores.loo_two_sided[row] -= log_mean_exp(joint - two_sided[:, column])
        # Of the two parts, the steadier is estimated and the other takes the rest.
        if lengths.std() < (joint - lengths).std():
            scores.loo_angles[row] = loo - log_mean_exp(lengths)
        scores.refitted[row] = True


def _without_term(compiled: Compiled, observations: Observations, row: int) -> Posterior:
    data = Data.of(observations)
    if not compiled.model.has_memory:
        data.multiplicity[row] -= 1
        return compiled.posterior(data)
    # The term is the likelihood of the segment up to the row, over that up to the row before.
    segment = slice(np.flatnonzero(data.starts_segment[: row + 1])[-1], row + 1)
    before = Data.of(observations, segment)
    before.has_length[-1] = 0
    if before.has_angle is not None:
        before.has_angle[-1] = 0
    return compiled.posterior(data, (-1, Data.of(observations, segment)), (1, before))


def _starts_without(compiled: Compiled, observations: Observations, row: int) -> FloatArray:
    """A few of the model's own starts: without an outlier the mode may lie far from the fit."""
    length = observations.length.copy()
    length[row] = np.nan
    points = compiled.model.starts(replace(observations, length=length))
    starts = np.array([compiled.as_values(point) for point in points])
    return starts[:: -(-len(starts) // 6)]
