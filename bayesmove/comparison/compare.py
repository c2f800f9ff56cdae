"""The main job: fit every model in both frameworks to one set of observations."""

import os
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Integral
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from bayesmove.comparison.result import Comparison
from bayesmove.errors import FitError, InputError
from bayesmove.inference.compiled import Compiled, compile_model
from bayesmove.inference.maximum import Maximum, maximise
from bayesmove.inference.nuts import sample_posterior
from bayesmove.models.base import Model, as_draws
from bayesmove.models.catalogue import choose_models
from bayesmove.models.data import Data
from bayesmove.models.priors import Priors, with_priors
from bayesmove.observations.observations import Angles, Observations
from bayesmove.observations.select import select
from bayesmove.output.progress import progress_display
from bayesmove.reading.read import read
from bayesmove.scores.goodness import g_test
from bayesmove.scores.pointwise import score_pointwise
from bayesmove.scores.refits import refit_unreliable
from bayesmove.scores.standing import Bayesian, Classical, Standing
from bayesmove.tracks.samples import Steps, Values
from bayesmove.tracks.tracks import Tracks


def compare(
    data: ArrayLike | Values | Steps | Tracks,
    *,
    models: str | Iterable[str] | None = None,
    count: ArrayLike | None = None,
    censored: ArrayLike | None = None,
    xmin: float | None = None,
    xmax: float | Literal["max"] | None = None,
    bin_width: float | None = None,
    angles: Angles = "fitted",
    priors: Priors | None = None,
    scale: float | None = None,
    sampler: Literal["nuts"] = "nuts",
    draws: int = 1000,
    max_refits: int = 4,
    seed: int = 0,
    cores: int | None = None,
    progress: bool = False,
) -> Comparison:
    """Compare movement models by AIC and by LOO and WAIC.

    Args:
        data: Lengths or durations, or a track's `steps()` or `bouts()`. A path or a DataFrame
            is read with the default options.
        models: Names, as a list or separated by commas. By default power_law, exponential,
            truncated_power_law and mixture, and hmm for a sequence of steps.
        count: How many times each value was seen.
        censored: True where a value is only a lower limit.
        xmin: The smallest value kept. By default the smallest positive one.
        xmax: The largest value kept, or "max" for the largest seen. Models end there.
        bin_width: The resolution of the values; 0 for continuous. By default it is detected.
        angles: "fitted" gives every model von Mises turns, "uniform" only those with memory,
            and "none" scores lengths alone.
        priors: PyMC distributions to replace defaults: `{"power_law": {"mu": pm.Uniform.dist(1,
            3)}}`. A prior for a rate applies to rate × `scale`.
        scale: The reference length for priors. By default the median.
        sampler: How the posterior is drawn.
        draws: Posterior draws kept from each of four chains.
        max_refits: The most observations a model is refitted without, for a high Pareto k.
        seed: The same seed gives the same result, on any number of cores.
        cores: The most chains to run at once. By default one for each processor.
        progress: Whether to show progress on standard error.

    Raises:
        InputError: If the data or an option cannot be used. A model that cannot be fitted does
            not raise: it is shown as failed.
    """
    cores = cores if cores is not None else os.cpu_count() or 1
    _check_whole(draws=(draws, 250), max_refits=(max_refits, 0), seed=(seed, 0), cores=(cores, 1))
    if sampler != "nuts":
        raise InputError(f"sampler is {sampler!r}, but the only sampler is 'nuts'.")
    sample = _as_sample(data, count, censored)
    observations = select(
        sample, xmin=xmin, xmax=xmax, bin_width=bin_width, angles=angles, scale=scale
    )
    chosen, notes = choose_models(models, observations)
    chosen = with_priors(chosen, priors or {}, Data.of(observations, slice(1)))
    # The matrices here are tiny, and BLAS threads would only spin.
    with threadpool_limits(1), progress_display(progress) as show:
        standings = {
            model.name: _fit(
                model, observations, draws, max_refits, seed, cores, partial(show, model.name)
            )
            for model in chosen
        }
    return Comparison(standings, observations, notes, seed, xmin_was_given=xmin is not None)


def _as_sample(
    data: ArrayLike | Values | Steps | Tracks, count: ArrayLike | None, censored: ArrayLike | None
) -> Values | Steps:
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        data = read(data)
    if not isinstance(data, Values | Steps | Tracks):
        return Values(data, count, censored)
    if count is not None or censored is not None:
        raise InputError("count and censored go with a plain list of values. Leave them out.")
    return data.steps() if isinstance(data, Tracks) else data


def _check_whole(**options: tuple[object, int]) -> None:
    for name, (value, least) in options.items():
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(
                f"{name} is {value!r}, but it must be a whole number, {least} or more."
            )


def _fit(
    model: Model,
    observations: Observations,
    draws: int,
    max_refits: int,
    seed: int,
    cores: int,
    show: Callable[[str, float], None],
) -> Standing:
    # Seeded by name, so that a model's numbers do not depend on which others are fitted.
    rng = np.random.default_rng([seed, zlib.crc32(model.name.encode())])
    show("fitting (the first run also compiles)", 0)
    compiled = compile_model(model, Data.of(observations))
    classical = bayesian = failure = None
    try:
        maximum = maximise(compiled, observations)
        classical = _classical(compiled, maximum, observations)
        compiled = compiled.centred(maximum.has_spare_component)
        chains = sample_posterior(
            compiled,
            observations,
            maximum.peaks,
            rng,
            draws=draws,
            cores=cores,
            report=partial(show, "sampling"),
        )
        show("scoring", 0)
        terms = model.terms(compiled.as_point(chains.flat), observations)
        scores = score_pointwise(terms, observations.scored_count > 0)
        if not np.isfinite(scores.loo).all():
            raise FitError("some observations have no density under the posterior")
        refit_unreliable(
            scores,
            compiled,
            observations,
            chains,
            maximum.peaks,
            rng,
            most=max_refits,
            cores=cores,
            report=partial(show, "refitting without influential observations"),
        )
        bayesian = Bayesian(chains, scores)
    except FitError as error:
        failure = str(error)
    return Standing(compiled, classical, bayesian, failure)


def _classical(compiled: Compiled, maximum: Maximum, observations: Observations) -> Classical:
    point = compiled.as_point(maximum.values)
    terms = compiled.model.terms(as_draws(point), observations)
    lengths = sum(float(each.lengths[0] @ observations.count[each.rows]) for each in terms)
    return Classical(maximum, lengths, g_test(compiled.model, point, observations))
