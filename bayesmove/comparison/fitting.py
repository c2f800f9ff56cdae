"""Fitting one model, stage by stage. Each stage adds to the fit, or says why it could not."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps

import numpy as np

from bayesmove.checks.goodness import goodness_of_fit
from bayesmove.checks.predictive import predictive_checks
from bayesmove.comparison.interrupts import heeding_ctrl_c
from bayesmove.comparison.settings import Settings
from bayesmove.errors import FitError, InputError, NoMaximumError
from bayesmove.inference.maximum import maximise
from bayesmove.inference.refits import refitter_of
from bayesmove.problem.variables import variables_of
from bayesmove.scores.fit import Fit
from bayesmove.scores.influence import with_refits
from bayesmove.scores.pointwise import score_pointwise
from bayesmove.symbolic import as_draws

# Hears what is being done, and the share of that which is done.
type Report = Callable[[str, float], None]
type Stage = Callable[[Fit, Settings, Report], Fit]


def _stage(work: Stage) -> Stage:
    """One model's trouble must cost neither its own earlier stages nor the other models."""

    @wraps(work)
    def attempt(fit: Fit, settings: Settings, report: Report) -> Fit:
        try:
            with heeding_ctrl_c():
                return work(fit, settings, report)
        except FitError as error:
            failure = str(error)
        except InputError, OSError:
            raise
        except Exception as error:
            # Compiled code passes Ctrl-C on inside a SystemError.
            if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            if not fit.is_fitted and not fit.model.own_laws:
                raise
            failure = f"{type(error).__name__}: {next(iter(str(error).splitlines()), '')}"
        return replace(fit, failure=fit.failure or failure)

    return attempt


@_stage
def with_maximum(fit: Fit, settings: Settings, report: Report) -> Fit:
    fitting = partial(report, "fitting (the first run also compiles)")
    fitting(0)
    profile = settings.profiled is None or fit.model.pooled.name in settings.profiled
    try:
        return replace(fit, maximum=maximise(fit.candidate, profile=profile, report=fitting))
    except NoMaximumError as error:
        failure = f"{error}, and the sampler is none" if settings.sampler == "none" else None
        return replace(fit, why_no_aic=str(error), failure=failure)


@_stage
def with_posterior(fit: Fit, settings: Settings, report: Report) -> Fit:
    if fit.failure or settings.sampler == "none":
        return fit
    problem, layout = fit.candidate, fit.layout
    report("sampling", 0)
    sampler = settings.sampler_for(problem.observations, fit.model.name)
    chains = replace(sampler, report=partial(report, "sampling")).sample(problem, fit.maximum)
    report("scoring", 0)
    scores = score_pointwise(problem.terms(layout.as_point(chains.flat)), problem.count)
    if not np.isfinite(scores.loo).all():
        raise FitError("some observations have no density under the posterior")
    # Where a density is wrongly high, that is where the sampler goes.
    problem.verify(layout.as_point(chains.flat[scores.loglik_by_draw.argmax()]))
    refitter = refitter_of(problem, chains, fit.maximum, sampler.rng, sampler.cores)
    most = settings.max_refits * max(len(problem.groups), 1)
    refitting = partial(report, "refitting without influential observations")
    at_mode = problem.terms(as_draws(layout.as_point(chains.mode)))
    return replace(
        fit,
        chains=chains,
        scores=with_refits(scores, refitter, most, refitting),
        log_prior=variables_of(problem).log_prior(chains.flat, problem.extent.scale),
        loglik_at_mode=float(sum(t.joint[0] @ problem.count[t.rows] for t in at_mode)),
    )


@_stage
def with_checks(fit: Fit, settings: Settings, report: Report) -> Fit:
    """Without a posterior, replicates come from the maximum alone."""
    if not fit.is_fitted:
        return fit
    report("checking", 0)
    name, candidate = fit.model.name, fit.candidate
    goodness = goodness_of_fit(candidate, fit.values, settings.rng(name, "bootstrap"))
    draws = fit.draws or as_draws(fit.point)
    checks = predictive_checks(candidate, draws, settings.rng(name, "checks"))
    return replace(fit, goodness=goodness, checks=checks)
