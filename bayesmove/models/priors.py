"""Replacing default priors by the user's PyMC distributions."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.distributions.transforms import _default_transform

from bayesmove.errors import InputError
from bayesmove.models.candidate import Candidate
from bayesmove.models.model import Model
from bayesmove.models.prior_text import distribution_text
from bayesmove.problem.domains import Shares
from bayesmove.problem.parameters import SPREAD, Parameter, Prior
from bayesmove.symbolic import INTERPRETED, Tensor

type Priors = Mapping[str, Mapping[str, Tensor]]

_MOST_MASS_OUTSIDE = 0.01


def check_priors(priors: Priors, models: list[Model]) -> None:
    names = list(dict.fromkeys(model.pooled.name for model in models))
    poolings = {(model.pooled.name, model.pooling) for model in models}
    for name, given in priors.items():
        if name not in names or not isinstance(given, Mapping):
            raise InputError(
                f"priors has the entry {name!r}. Write {{model: {{parameter: distribution}}}}, "
                f"with models from {', '.join(names)}."
            )
        for parameter, distribution in given.items():
            require_distribution(name, parameter, distribution)
            if parameter.endswith(SPREAD) and (name, "partial") not in poolings:
                raise InputError(f"{name} has no parameter {parameter!r} without partial pooling.")


def with_priors(candidate: Candidate, priors: Priors) -> Candidate:
    """The candidate, with `priors[model][parameter]` in place of each default that it names."""
    name, layout = candidate.model.pooled.name, candidate.layout
    if not (given := priors.get(name)):
        return candidate
    if candidate.model.lengths[0].has_joint_prior:
        raise InputError(f"{name} has the priors of its PyMC model. Change them there.")
    shared = (layout.pooled or layout).parameters
    parameters = {p.name: p for p in [*shared, *layout.parameters] if not p.animals}
    # A spread's prior concerns only the rows of the table that are partially pooled.
    if unknown := set(given) - set(parameters) - {p.name + SPREAD for p in shared}:
        raise InputError(
            f"{name} has no parameter {unknown.pop()!r} here. It has {', '.join(parameters)}."
        )
    replaced = [(k, as_prior(name, parameters[k], v)) for k, v in given.items() if k in parameters]
    return replace(candidate, model=replace(candidate.model, priors=tuple(replaced)))


def support_of(distribution: Tensor) -> tuple[float, float]:
    """The least and greatest values that it can take, read off PyMC's transform for it."""
    ends = np.array([-np.inf, np.inf])
    if (transform := _default_transform(distribution.owner.op, distribution)) is not None:
        inputs = distribution.owner.inputs
        far = [transform.backward(pt.as_tensor(end), *inputs) for end in (-700.0, 700.0)]
        reached = np.concatenate(
            [np.ravel(x) for x in pm.draw(far, random_seed=0, mode=INTERPRETED)]
        )
        reached = np.array([reached.min(), reached.max()])
        ends = np.where(abs(reached) > 1e200, ends, reached * (abs(reached) > 1e-200))
    return float(ends[0]), float(ends[1])


def require_distribution(model: str, name: str, distribution: Any) -> None:
    operation = getattr(getattr(distribution, "owner", None), "op", None)
    if not hasattr(operation, "ndim_supp") or distribution.dtype != "float64":
        raise InputError(
            f"The prior for {name} of {model} must be a continuous PyMC distribution, such as "
            "pm.Uniform.dist(1, 3)."
        )


# The same prior must give an equal model, or a study would compile it for every replicate.
@lru_cache(64)
def as_prior(model: str, parameter: Parameter, distribution: Any) -> Prior:
    subject = f"The prior for {parameter.name} of {model}"
    try:
        draws = pm.draw(change_dist_size(distribution, 2000, True), random_seed=0, mode=INTERPRETED)
    except NotImplementedError:
        raise InputError(f"{subject} must be proper. Use a wide pm.Uniform instead.") from None
    if isinstance(parameter.domain, Shares):
        _require_symmetric_shares(subject, parameter, distribution, draws)
    elif distribution.ndim:
        # Components are numbered after sampling, which needs them to be alike beforehand.
        raise InputError(f"{subject} must be one scalar distribution, which components share.")
    outside = 1 - parameter.domain.holds(draws).mean()
    if outside > _MOST_MASS_OUTSIDE:
        raise InputError(
            f"{subject} puts {outside:.0%} of its mass on impossible values: {parameter.name} "
            f"must be {parameter.domain}. Narrow it, or use pm.Truncated."
        )
    domain, variable = parameter.domain, parameter.domain.scaled_name(parameter.name)
    low, high = (0, 1) if isinstance(domain, Shares) else support_of(distribution)
    return Prior(
        f"{variable} ~ {distribution_text(distribution)}",
        lambda shape: change_dist_size(distribution, shape[:-1] if distribution.ndim else shape),
        leaves_domain=low < domain.low or high > domain.high,
    )


def _require_symmetric_shares(
    subject: str, parameter: Parameter, distribution: Tensor, draws: np.ndarray
) -> None:
    if draws.shape[1:] in (parameter.shape, parameter.shape[1:]) and np.allclose(draws.sum(-1), 1):
        shifted = np.stack([draws[0], np.roll(draws[0], 1, range(draws.ndim - 1))])
        if np.isclose(*pm.logp(distribution, shifted).eval(mode=INTERPRETED).reshape(2, -1).sum(1)):
            return
    raise InputError(
        f"{subject} must treat all {parameter.shape[0]} shares alike, "
        f"as pm.Dirichlet.dist({[2] * parameter.shape[0]}) does."
    )
