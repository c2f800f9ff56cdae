"""One model of a comparison, in the forms that PyMC, ArviZ, hmmlearn and pandas take."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from arviz_stats.utils import ELPDDataLOO
from scipy.special import ndtri

from bayesmove.checks.residuals import loo_ranks, ranks
from bayesmove.comparison.settings import Input, as_data
from bayesmove.comparison.trees import posterior_tree
from bayesmove.errors import FitError, InputError
from bayesmove.models.candidate import Candidate, of_animal
from bayesmove.models.distribution import Distribution
from bayesmove.models.predictions import decode, state_probabilities
from bayesmove.models.pymc_model import with_parameters
from bayesmove.observations.observations import ABOVE, BELOW
from bayesmove.observations.select import select_like
from bayesmove.observations.streams import LENGTH
from bayesmove.scores.derived import posterior_quantities
from bayesmove.scores.fit import Fit
from bayesmove.scores.information import sum_and_error
from bayesmove.scores.parameters import estimates
from bayesmove.scores.pointwise import HIGH_PARETO_K, score_pointwise
from bayesmove.symbolic import Point, as_draws
from bayesmove.tracks.samples import Steps
from bayesmove.tracks.tracks import Tracks

# How far the duration of a step may differ between the fitted tracks and others.
_SAME_INTERVAL = 0.05


class ModelFit:
    """What `result["hmm"]` gives."""

    def __init__(self, fit: Fit) -> None:
        self._fit, self._observations = fit, fit.candidate.observations
        self.name, self.failure = fit.model.name, fit.failure

    @cached_property
    def model(self) -> pm.Model:
        """The PyMC model that was sampled, with `length` and any `angle` as observed variables."""
        self._fit.require_code()
        return with_parameters(self._fit.candidate.graph(), self._fit.labelling)

    @property
    def mle(self) -> Point:
        """The maximum-likelihood point by parameter, just inside any boundary that it runs to."""
        if self._fit.why_no_aic:
            raise FitError(f"{self.name} has no maximum: {self._fit.why_no_aic}.")
        point = self._fit.point
        return {
            p.name: point[p.name][()] for p in self._fit.layout.parameters if p.role != "latent"
        }

    @property
    def distribution(self) -> Distribution:
        """The law of a single positive length at the maximum-likelihood point."""
        if self._fit.layout.animals:
            raise InputError(f"{self.name} has a law for each animal, not one. See its animals().")
        if self._fit.model.lengths[0].varies_by_item:
            raise InputError(f"{self.name} has a law for each observation, not one.")
        return Distribution.at(self._fit.model, self._observations.support, self.mle)

    def animals(self) -> pd.DataFrame:
        """Each animal's own parameters, as in `parameters`."""
        layout = self._fit.layout
        if not layout.pooled:
            raise InputError(f"{self.name} pools the animals. Set pooling to partial or none.")
        levels = [layout.animals, layout.pooled.labels]
        index = pd.MultiIndex.from_product(levels, names=["animal", "parameter"])
        labels = [f"{label} of {name}" for name, label in index]
        return estimates(self._fit).loc[labels, :"interval_high"].set_axis(index)

    @cached_property
    def posterior(self) -> xr.DataTree:
        """Draws, sampler statistics and, unless it is huge, the pointwise log-likelihood."""
        return posterior_tree(self._fit)

    def derived(
        self, quantiles: Sequence[float] = (0.5, 0.95), survival: Sequence[float] = ()
    ) -> xr.Dataset:
        """Posterior draws of a length's mean, its `quantiles`, and P(X > x) at `survival`."""
        draws = posterior_quantities(self._fit, quantiles, survival)
        chains, n = draws["mean"].shape
        coords = {"chain": range(chains), "draw": range(n)}
        return xr.Dataset({name: (list(coords), values) for name, values in draws.items()}, coords)

    @cached_property
    def loo(self) -> ELPDDataLOO:
        """The table's LOO, refits included, as `az.compare` takes it."""
        (chains, scores), count = self._fit.posterior, self._observations.scored_count
        elpd, se = sum_and_error(scores.loo, count)
        # ArviZ takes no counts, and its own refits mark a k that is no longer in question with 0.
        elpd_i, pareto_k = (
            xr.DataArray(np.repeat(by_row, count.astype(int)), dims="observation")
            for by_row in (scores.loo, np.where(scores.refitted, 0.0, self._pareto_k))
        )
        return ELPDDataLOO(
            elpd=elpd,
            se=se,
            p=float(count @ scores.lppd - elpd),
            n_samples=len(chains.flat),
            n_data_points=int(count.sum()),
            scale="log",
            warning=bool(scores.unreliable.any()),
            good_k=HIGH_PARETO_K,
            elpd_i=elpd_i,
            pareto_k=pareto_k,
        )

    @property
    def pointwise(self) -> pd.DataFrame:
        """Scores for each step, or for one copy of each distinct value."""
        scores, observations = self._fit.pointwise, self._observations
        columns = self._places | {
            "length": observations.streams[LENGTH].values,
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
        fit, observations = self._fit, self._observations
        frame = pd.DataFrame(self._places | {"length": observations.length})
        fitted = ranks(fit.candidate, fit.point)
        return frame[observations.has_length].assign(
            count=fitted.count.astype(int),
            residual=-ndtri(fitted.middle),
            loo_pit=1 - loo_ranks(fit.candidate, fit.draws).middle if fit.chains else np.nan,
        )

    def states(self, tracks: Input | None = None) -> pd.DataFrame:
        """Each step's state probabilities, with 95% posterior intervals, and the Viterbi path.

        With no posterior, the probabilities are those at the maximum and have no intervals.

        Args:
            tracks: Other tracks to decode, in the same units and at the same interval. A length
                outside the fit's bounds counts as missing, and `attrs["left_out"]` has how many.
        """
        fit = self._fit
        if not fit.model.has_memory:
            raise InputError(f"{self.name} has no sequence of hidden states.")
        candidate = fit.candidate if tracks is None else self._on_other(tracks)
        steps = candidate.observations.sample
        assert isinstance(steps, Steps)
        summary = state_probabilities(candidate, fit.draws or as_draws(fit.point))
        summary[1:] *= 1 if fit.chains else np.nan
        columns = {
            f"p_state{state}{suffix}": summary[which, state]
            for state in range(summary.shape[1])
            for which, suffix in enumerate(("", "_low", "_high"))
        }
        frame = steps.to_frame().assign(**columns, viterbi=decode(candidate, fit.point))
        frame.attrs["left_out"] = dict(candidate.observations.left_out)
        return frame

    def _on_other(self, tracks: Input) -> Candidate:
        candidate, fitted = self._fit.candidate, self._observations.sample
        data = as_data(tracks, candidate.model.covariates)
        steps = data.steps() if isinstance(data, Tracks) else data
        if not (isinstance(steps, Steps) and isinstance(fitted, Steps)):
            raise InputError("Only a track has states. Give its path, its Tracks or its Steps.")
        if (
            steps.interval
            and fitted.interval
            and abs(steps.interval / fitted.interval - 1) > _SAME_INTERVAL
        ):
            raise InputError(
                f"These steps last {steps.interval:g}, and those that were fitted "
                f"{fitted.interval:g}. Read the track at that interval, or subsample it."
            )
        if steps.in_space != fitted.in_space:
            raise InputError("Only one of the tracks is in space. Read both with the same --z.")
        if steps.turns_identified != fitted.turns_identified:
            raise InputError("Turns were identified in only one of the tracks. Process both alike.")
        observations = select_like(steps, self._observations)
        for name in (
            set(observations.animal_rows) - set(candidate.animals) if candidate.animals else ()
        ):
            raise InputError(
                f"{self.name} has parameters for each animal that it was fitted to, and none for "
                f"{name or 'this one'}. Decode it with {candidate.model.pooled.name}."
            )
        n_outside = sum(observations.left_out.get(reason, 0) for reason in (BELOW, ABOVE))
        if n_outside > observations.n / 10:
            warnings.warn(
                f"{n_outside:,} lengths lie outside the fit's bounds, and so tell no state. "
                "Check the units, or fit with xmin=0.",
                stacklevel=3,
            )
        return candidate.on(observations)

    def to_hmmlearn(self, animal: str | None = None) -> Any:
        """An hmmlearn model at the maximum likelihood, with `score`, `predict` and `sample`.

        Args:
            animal: Whose parameters, if each has its own.
        """
        # hmmlearn and scikit-learn take most of a second to import.
        from bayesmove.models.hmmlearn_model import FittedHMM

        candidate, point = self._fit.candidate, self._fit.point
        if candidate.animals and str(animal) not in candidate.animals:
            raise InputError(
                f"{self.name} needs an animal. Choose from {', '.join(candidate.animals)}."
            )
        if candidate.animals:
            animal_rows = self._observations.rows(candidate.groups[str(animal)].rows)
            point = of_animal(point, candidate.animals.index(str(animal)))
            candidate = candidate.pooled.on(animal_rows)
        elif animal is not None:
            raise InputError(f"{self.name} pools the animals. Leave animal out.")
        return FittedHMM(candidate, point)

    @cached_property
    def _pareto_k(self) -> np.ndarray:
        """For every row. The table needs it only where the weights are uneven."""
        fit = self._fit
        if not fit.model.has_density:
            return fit.pointwise.pareto_k
        terms = fit.candidate.terms(fit.draws)
        return score_pointwise(terms, fit.candidate.count, smooth_all=True).pareto_k

    @property
    def _places(self) -> dict[str, Any]:
        sample, index = self._observations.sample, self._observations.index
        animals = None if sample.animals is None else sample.animals[index]
        return {"animal": animals, "row": sample.rows[index]}

    def __repr__(self) -> str:
        return f"<ModelFit {self.name}{f', failed: {self.failure}' if self.failure else ''}>"
