"""Fitting one model in both frameworks."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from bayesmove.errors import FitError
from bayesmove.inference.compiled import Compiled, compile_model
from bayesmove.inference.maximum import Maximum, maximise
from bayesmove.inference.sampling import Sampler, sample_posterior
from bayesmove.inference.search import Surface
from bayesmove.models.base import Model, Point, as_draws
from bayesmove.models.data import Data
from bayesmove.models.layout import Layout
from bayesmove.observations.observations import Observations
from bayesmove.scores.goodness import Goodness, goodness_of_fit
from bayesmove.scores.pointwise import Pointwise, score_pointwise
from bayesmove.scores.predictive import predictive_checks
from bayesmove.scores.refits import Refitter
from bayesmove.scores.standing import Bayesian, Classical, Standing

# Above these many rows, importance sampling is the default, and then fewer draws are.
_MOST_ROWS_FOR_NUTS, _MOST_ROWS_FOR_ALL_DRAWS = 10_000, 50_000


@dataclass(frozen=True)
class Settings:
    """How models are fitted.

    Attributes:
        profiled: The models that get profile intervals, or None for all.
        checked: The models whose absolute fit is tested. The verdict needs only the leader's.
    """

    seed: int
    cores: int
    sampler: Sampler | None = None
    draws: int | None = None
    max_refits: int = 0
    profiled: frozenset[str] | None = None
    checked: Literal["all", "leader", "none"] = "all"

    def sampler_for(self, observations: Observations) -> Sampler:
        return self.sampler or (
            "nuts" if len(observations.length) <= _MOST_ROWS_FOR_NUTS else "importance"
        )

    def draws_for(self, observations: Observations) -> int:
        return self.draws or (1000 if len(observations.length) <= _MOST_ROWS_FOR_ALL_DRAWS else 250)

    def rng(self, *names: str) -> np.random.Generator:
        """Seeded by name, so that a model's numbers do not depend on which others are fitted."""
        return np.random.default_rng([self.seed, *(zlib.crc32(name.encode()) for name in names)])


def fit(
    model: Model, observations: Observations, settings: Settings, show: Callable[[str, float], None]
) -> Standing:
    show("fitting (the first run also compiles)", 0)
    compiled = compile_model(model, Data.of(observations))
    classical = bayesian = failure = None
    try:
        classical = _fit_classical(compiled, observations, settings)
        bayesian = _fit_bayesian(compiled, classical.maximum, observations, settings, show)
    except FitError as error:
        failure = str(error)
    return Standing(Layout(model, compiled.parameters), classical, bayesian, failure)


def with_checks(standing: Standing, observations: Observations, settings: Settings) -> Standing:
    """The same fit, with its tests of lengths and its predictive checks."""
    model, classical, bayesian = standing.model, standing.classical, standing.bayesian
    if classical:
        goodness = length_tests(model, classical.maximum, observations, settings)
        classical = replace(classical, goodness=goodness)
    if bayesian:
        rng = settings.rng(model.name, "checks")
        checks = predictive_checks(model, standing.draws, observations, rng)
        bayesian = replace(bayesian, checks=checks)
    return replace(standing, classical=classical, bayesian=bayesian)


def length_tests(
    model: Model, maximum: Maximum, observations: Observations, settings: Settings
) -> Goodness | None:
    data = Data.of(observations, slice(1), like=observations)
    # A bootstrap would refit every animal a hundred times.
    layout = Layout(model, model.parameters(data)) if model.animals else compile_model(model, data)
    return goodness_of_fit(
        layout, maximum.values, observations, settings.rng(model.name, "bootstrap")
    )


def _fit_classical(compiled: Compiled, observations: Observations, settings: Settings) -> Classical:
    profile = settings.profiled is None or compiled.model.name in settings.profiled
    maximum = maximise(compiled, observations, profile=profile)
    chunks = list(compiled.model.terms(as_draws(compiled.as_point(maximum.values)), observations))
    terms = np.concatenate([each.joint[0] for each in chunks])
    lengths = np.concatenate([each.lengths[0] for each in chunks])
    return Classical(maximum, terms, float(lengths @ observations.count), goodness=None)


def _fit_bayesian(
    compiled: Compiled,
    maximum: Maximum,
    observations: Observations,
    settings: Settings,
    show: Callable[[str, float], None],
) -> Bayesian:
    model, rng = compiled.model, settings.rng(compiled.model.name)
    centred = compiled.centred(maximum.has_spare_component)
    chains = sample_posterior(
        centred.posterior(Data.of(observations)),
        maximum.peaks,
        rng,
        sampler=settings.sampler_for(observations),
        check=Surface(compiled, observations).refuse_collapsed,
        draws=settings.draws_for(observations),
        cores=settings.cores,
        report=partial(show, "sampling"),
    )
    show("scoring", 0)
    scores = scored(model, compiled.as_point(chains.flat), observations)
    Refitter(centred, observations, chains, maximum.peaks, rng, settings.cores).correct(
        scores, settings.max_refits, partial(show, "refitting without influential observations")
    )
    return Bayesian(
        chains,
        scores,
        checks=[],
        loglik_at_mode=compiled.likelihood(Data.of(observations))(chains.mode)[0],
        log_prior=compiled.log_prior(chains.flat, observations.scale),
    )


def scored(model: Model, draws: Point, observations: Observations) -> Pointwise:
    scores = score_pointwise(model.terms(draws, observations), observations.scored_count)
    if not np.isfinite(scores.loo).all():
        raise FitError("some observations have no density under the posterior")
    return scores
