"""One model of a comparison, in the forms that PyMC, ArviZ and pandas take."""

from functools import cached_property
from typing import Any

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from arviz_stats.utils import ELPDDataLOO
from scipy.special import ndtri

from bayesmove.errors import FitError, InputError
from bayesmove.models.base import Point
from bayesmove.models.data import Data
from bayesmove.models.distribution import Distribution
from bayesmove.models.layout import Layout
from bayesmove.models.pooling import ByAnimal
from bayesmove.models.pymc_model import build_by_animal, build_pymc_model, dimensions
from bayesmove.observations.observations import Observations
from bayesmove.scores.information import sum_and_error
from bayesmove.scores.pointwise import HIGH_PARETO_K, score_pointwise
from bayesmove.scores.residuals import loo_ranks, ranks
from bayesmove.scores.standing import Bayesian, Standing
from bayesmove.scores.table import parameter_table
from bayesmove.tracks.samples import Steps

# 400 MB. A larger matrix of draws × observations is left out of `posterior`.
_MOST_POINTWISE = 50_000_000
_ARVIZ_NAMES = {"depth": "tree_depth", "logp": "lp"}


class ModelFit:
    """What `result["hmm"]` gives."""

    def __init__(self, standing: Standing, observations: Observations) -> None:
        self._standing = standing
        self._observations = observations
        self.name = standing.model.name
        self.failure = standing.failure

    @cached_property
    def model(self) -> pm.Model:
        """The PyMC model, with the data in it. `pm.sample` draws the same posterior."""
        model = self._standing.model
        if isinstance(model, ByAnimal):
            return build_by_animal(model, self._observations)
        return build_pymc_model(model, Data.of(self._observations)).pymc

    @property
    def mle(self) -> Point:
        """The maximum-likelihood point by parameter, just inside any boundary that it runs to."""
        if self._standing.classical and (absent := self._standing.classical.maximum.absent):
            raise FitError(f"{self.name} has no maximum: {absent}.")
        parameters = self._standing.layout.parameters
        return {each.name: self._point[each.name] for each in parameters if not each.is_effect}

    @property
    def distribution(self) -> Distribution:
        """The law of a single positive length at the maximum-likelihood point."""
        if self._standing.model.animals:
            raise InputError(f"{self.name} has a law for each animal, not one. See its animals().")
        return Distribution.at(self._standing.model, self._observations.support, self.mle)

    def animals(self) -> pd.DataFrame:
        """Each animal's own parameters, as in `parameters`."""
        layout, names = self._standing.layout, self._standing.model.animals
        if not names:
            raise InputError(f"{self.name} pools the animals. Set pooling to partial or none.")
        table = parameter_table({self.name: self._standing}, "none").loc[self.name]
        base = layout.model.pooled.parameters(Data.of(self._observations, slice(1)))
        index = pd.MultiIndex.from_product(
            [names, Layout(layout.model.pooled, base).labels], names=["animal", "parameter"]
        )
        return table.loc[
            [f"{label} of {name}" for name, label in index], :"interval_high"
        ].set_axis(index)

    @cached_property
    def posterior(self) -> xr.DataTree:
        """Draws, sampler statistics and, unless it is huge, the pointwise log-likelihood."""
        chains, layout = self._bayesian.chains, self._standing.layout
        groups: dict[str, Any] = {
            "posterior": layout.as_point(chains.values.copy()),
            "sample_stats": {
                _ARVIZ_NAMES.get(key, key): each for key, each in chains.stats.items()
            },
        }
        groups = {name: group for name, group in groups.items() if group}
        groups["log_prior"] = {"prior": self._bayesian.log_prior.reshape(chains.values.shape[:2])}
        dims, coords = dimensions(layout)
        if (
            layout.model.has_density
            and self._observations.scored_count.sum() * len(chains.flat) <= _MOST_POINTWISE
        ):
            terms = layout.model.terms(self._standing.draws, self._observations)
            pointwise = np.hstack([self._each_observation(t.joint, t.rows) for t in terms])
            groups["log_likelihood"] = {"y": pointwise.reshape(*chains.values.shape[:2], -1)}
            lengths = np.where(self._observations.is_zero, 0, self._observations.length)
            groups["observed_data"] = {"y": self._each_observation(lengths)}
            dims["y"] = ["observation"]
        return az.from_dict(groups, dims=dims, coords=coords)

    @cached_property
    def loo(self) -> ELPDDataLOO:
        """The table's LOO, refits included, as `az.compare` takes it."""
        scores, count = self._bayesian.scores, self._observations.scored_count
        elpd, se = sum_and_error(scores.loo, count)
        # ArviZ's own refits mark a k that is no longer in question with 0.
        pareto_k = np.where(scores.refitted, 0.0, self._pareto_k)
        return ELPDDataLOO(
            elpd=elpd,
            se=se,
            p=float(count @ scores.lppd - elpd),
            n_samples=len(self._bayesian.chains.flat),
            n_data_points=int(count.sum()),
            scale="log",
            warning=bool(scores.unreliable.any()),
            good_k=HIGH_PARETO_K,
            elpd_i=xr.DataArray(self._each_observation(scores.loo), dims="observation"),
            pareto_k=xr.DataArray(self._each_observation(pareto_k), dims="observation"),
        )

    @property
    def pointwise(self) -> pd.DataFrame:
        """Scores for each step, or for one copy of each distinct value."""
        scores, observations = self._bayesian.scores, self._observations
        columns = self._places | {
            "length": np.where(observations.is_zero, 0, observations.length),
            "angle": observations.angle,
            "count": observations.scored_count.astype(int),
            "elpd_loo": scores.loo,
            "elpd_loo_two_sided": scores.loo_two_sided,
            "elpd_waic": scores.waic,
            "pareto_k": self._pareto_k,
            "refitted": scores.refitted,
        }
        return pd.DataFrame(columns)

    def residuals(self) -> pd.DataFrame:
        """Where each length lies in its forecast, given the earlier steps.

        `residual` is the normal quantile of that at the maximum-likelihood point: the
        pseudo-residual. `loo_pit` is P(X ≤ length) under the posterior without its own term. A
        binned or censored length gets the middle of its range.
        """
        model, observations = self._standing.model, self._observations
        frame = pd.DataFrame(self._places | {"length": observations.length})[
            observations.has_length
        ]
        fitted = ranks(model, self._point, observations)
        left_out = loo_ranks(
            model, self._standing.layout.as_point(self._bayesian.chains.flat), observations
        )
        return frame.assign(
            count=fitted.count.astype(int),
            residual=-ndtri((fitted.low + fitted.high) / 2),
            loo_pit=1 - (left_out.low + left_out.high) / 2,
        )

    def states(self) -> pd.DataFrame:
        """Each step's state probabilities, with 95% posterior intervals, and the Viterbi path."""
        model, steps = self._standing.model, self._observations.sample
        if not (model.has_memory and isinstance(steps, Steps)):
            raise InputError(f"{self.name} has no sequence of hidden states.")
        draws = self._standing.layout.as_point(self._bayesian.chains.flat)
        return steps.to_frame().assign(**model.states(draws, self._point, self._observations))

    @cached_property
    def _pareto_k(self) -> np.ndarray:
        """For every row. The table needs it only where the weights are uneven."""
        if not self._standing.model.has_density:
            return self._bayesian.scores.pareto_k
        terms = self._standing.model.terms(self._standing.draws, self._observations)
        return score_pointwise(terms, self._observations.scored_count, smooth_all=True).pareto_k

    @property
    def _point(self) -> Point:
        if self._standing.classical is None:
            raise FitError(f"{self.name} has no maximum: {self.failure}.")
        point = self._standing.layout.as_point(self._standing.classical.maximum.values.copy())
        return {name: value[()] for name, value in point.items()}

    @property
    def _places(self) -> dict[str, Any]:
        sample, index = self._observations.sample, self._observations.index
        animals = None if sample.animals is None else sample.animals[index]
        return {"animal": animals, "row": sample.rows[index]}

    @property
    def _bayesian(self) -> Bayesian:
        if self._standing.bayesian is None:
            raise FitError(f"{self.name} has no posterior: {self.failure}.")
        return self._standing.bayesian

    def _each_observation(self, by_row: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """ArviZ takes no counts, so each row is repeated, and an unscored one dropped."""
        return np.repeat(by_row, self._observations.scored_count[rows].astype(int), axis=-1)

    def __repr__(self) -> str:
        return f"<ModelFit {self.name}{f', failed: {self.failure}' if self.failure else ''}>"
