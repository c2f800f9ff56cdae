"""A fitted HMM as a model of hmmlearn's, which is imported only here."""

from typing import Any

import numpy as np
from hmmlearn.base import BaseHMM
from sklearn import config_context

from bayesmove.arrays import FloatArray
from bayesmove.errors import InputError
from bayesmove.models.candidate import Candidate
from bayesmove.models.predictions import recorded
from bayesmove.observations.streams import LENGTH
from bayesmove.symbolic import Point, evaluate


class FittedHMM(BaseHMM):
    """`X` has a column for each of `streams`: lengths, and turns in radians if they were fitted.

    NaN is a missing value, as is a length that the fit's bounds exclude. `X_` and `lengths_` are
    the fitted data and their segments, so `score(X_, lengths_)` is the table's log-likelihood.
    """

    def __init__(self, candidate: Candidate, point: Point) -> None:
        chain = candidate.model.process.as_chain(point)
        if chain is None:
            raise InputError(
                f"{candidate.model.name} is no HMM with constant transitions, which hmmlearn needs."
            )
        super().__init__(len(chain[0]), init_params="", params="")
        self.candidate, self.point, observations = candidate, point, candidate.observations
        self.startprob_, self.transmat_ = chain
        self.streams, self.n_features = list(observations.streams), len(observations.streams)
        self.X_ = np.column_stack([stream.values for stream in observations.streams.values()])
        starts = np.asarray(observations.starts_segment)
        self.lengths_ = np.bincount(np.cumsum(starts) - 1)

    def _compute_log_likelihood(self, X: FloatArray) -> FloatArray:
        if X.shape[1] != self.n_features:
            raise InputError(f"X needs a column for each of {', '.join(self.streams)}.")
        fitted = self.candidate.observations
        values = dict(zip(self.streams, X.T * 1.0, strict=True))
        lengths, support = values[LENGTH], fitted.support
        is_inside = (lengths > 0) & (lengths >= support.lower) & (lengths <= support.upper)
        at_zero = np.where((lengths == 0) & fitted.has_zero_mass, 0.0, np.nan)
        values[LENGTH] = np.where(is_inside, support.to_bins(lengths), at_zero)
        rows = self.candidate.on(fitted.rows(np.zeros(len(X), np.int64)).with_steps(values))
        return evaluate(rows.likelihood.log_emissions, self.point, rows.data)[0].T

    def _generate_sample_from_state(self, state: int, random_state: Any) -> list[float]:
        rng = np.random.default_rng(random_state.randint(2**31, size=4))
        like = self.candidate.observations
        drawn = self.candidate.likelihood.emissions.draw(self.point, np.array([state]), like, rng)
        return [values[0] for values in recorded(drawn, like, rng).values()]

    # hmmlearn would refuse NaN, which every track has as its first turn.
    def _score(self, *arguments: Any, **options: Any) -> Any:
        with config_context(assume_finite=True):
            return super()._score(*arguments, **options)

    def decode(self, *arguments: Any, **options: Any) -> Any:
        with config_context(assume_finite=True):
            return super().decode(*arguments, **options)

    def aic(self, X: FloatArray, lengths: Any = None) -> float:
        return 2 * self.candidate.layout.n_free - 2 * self.score(X, lengths)

    def bic(self, X: FloatArray, lengths: Any = None) -> float:
        n = np.isfinite(np.asarray(X)[:, 0]).sum()
        return self.candidate.layout.n_free * np.log(n) - 2 * self.score(X, lengths)

    def fit(self, X: FloatArray, lengths: Any = None) -> None:
        raise InputError("This model is fitted already. Fit other data with bayesmove.compare.")

    def __repr__(self) -> str:
        return f"<hmmlearn model of {self.candidate.model.name}, for {' and '.join(self.streams)}>"
