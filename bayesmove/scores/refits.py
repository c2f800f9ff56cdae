"""Exact predictive densities, by a refit without what is predicted.

The density is the ratio of the posterior's normalising constants with and without those terms.
Averaging it over the refit's draws would fail for an outlier or a whole animal, whose density is
appreciable only where the refit has no draws.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference.chains import Chains
from bayesmove.inference.compiled import Compiled, Posterior
from bayesmove.inference.evidence import log_evidence
from bayesmove.inference.nuts import FOR_REFITS
from bayesmove.inference.sampling import sample_posterior
from bayesmove.inference.search import Surface
from bayesmove.models.data import Data
from bayesmove.observations.observations import Observations
from bayesmove.scores.pointwise import Pointwise, log_mean_exp

_REFIT_DRAWS = 400
_FRESH_STARTS = 6


class Predictor(Protocol):
    """What the scores that need refits ask of any model. `Refitter` says what each gives."""

    @property
    def rng(self) -> np.random.Generator: ...

    @property
    def evidence(self) -> tuple[float, float]: ...

    def predict(self, held_out: FloatArray) -> float: ...


@dataclass(frozen=True)
class Refitter:
    """Refits of one model. `chains` and `peaks` are from its fit to all the data."""

    compiled: Compiled
    observations: Observations
    chains: Chains
    peaks: FloatArray
    rng: np.random.Generator
    cores: int

    def predict(self, held_out: FloatArray) -> float:
        """log p(held out | the rest), given how many observations of each row are held out."""
        rest = self.observations.without(held_out)
        return self._refit(self.compiled.posterior(Data.of(rest)), rest)[0]

    def correct(self, scores: Pointwise, most: int, report: Callable[[float], None]) -> None:
        """Replace LOO in place for up to `most` unreliable rows, the highest Pareto k first."""
        rows = np.flatnonzero(scores.unreliable)
        rows = rows[np.argsort(-scores.pareto_k[rows], kind="stable")][:most]
        for done, row in enumerate(rows.tolist()):
            report(done / len(rows))
            rest = self.observations.without(np.arange(len(scores.loo)) == row)
            try:
                loo, draws = self._refit(self._without_term(row, rest), rest)
            except FitError:
                # The row stays unreliable, which is reported and allowed for.
                continue
            terms = self.compiled.model.terms(self.compiled.as_point(draws), self.observations)
            chunk, joint, lengths, two_sided = next(each for each in terms if row < each.rows.stop)
            column = row - chunk.start
            joint, lengths = joint[:, column], lengths[:, column]
            scores.loo[row] = scores.loo_two_sided[row] = loo
            if two_sided is not None:
                scores.loo_two_sided[row] -= log_mean_exp(joint - two_sided[:, column])
            # Of the two parts, the steadier is estimated and the other takes the rest.
            if lengths.std() < (joint - lengths).std():
                scores.loo_angles[row] = loo - log_mean_exp(lengths)
            scores.refitted[row] = True

    @cached_property
    def evidence(self) -> tuple[float, float]:
        """The log marginal likelihood of all the data, and its Monte Carlo error."""
        return log_evidence(
            self.compiled.posterior(Data.of(self.observations)), self.chains, self.rng
        )

    def _refit(self, density: Posterior, rest: Observations) -> tuple[float, FloatArray]:
        compiled, starts = self.compiled, self.peaks
        if (rest.excess > 0).any():
            # Without an outlier, the mode may lie far from the first fit's.
            fresh = np.array([compiled.as_values(each) for each in compiled.model.starts(rest)])
            starts = np.vstack([starts, fresh[:: -(-len(fresh) // _FRESH_STARTS)]])
        chains = sample_posterior(
            density,
            starts,
            self.rng,
            sampler="importance",
            draws=_REFIT_DRAWS,
            cores=self.cores,
            standard=FOR_REFITS,
            check=Surface(compiled, self.observations).refuse_collapsed,
        )
        return self.evidence[0] - log_evidence(density, chains, self.rng)[0], chains.flat

    def _without_term(self, row: int, rest: Observations) -> Posterior:
        if not self.compiled.model.has_memory:
            return self.compiled.posterior(Data.of(rest))
        # The term is the likelihood of the segment up to the row, over that up to the row before.
        data = Data.of(self.observations)
        segment = slice(np.flatnonzero(data.starts_segment[: row + 1])[-1], row + 1)
        through, before = Data.of(self.observations, segment), Data.of(rest, segment)
        return self.compiled.posterior(data, (-1, through), (1, before))
