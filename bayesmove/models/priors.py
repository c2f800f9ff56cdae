"""Replacing default priors by the user's PyMC distributions."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.shape_utils import change_dist_size
from pymc.printing import str_for_dist

from bayesmove.errors import InputError
from bayesmove.models.base import Model
from bayesmove.models.data import Data
from bayesmove.models.parameters import Parameter, Prior, Shares
from bayesmove.models.pooling import ByAnimal
from bayesmove.models.symbolic import INTERPRETED, Tensor

type Priors = Mapping[str, Mapping[str, Tensor]]

_MOST_MASS_OUTSIDE = 0.01


def check_priors(priors: Priors, models: list[Model]) -> None:
    if not isinstance(priors, Mapping):
        raise InputError("Write priors as {model: {parameter: distribution}}.")
    names = list(dict.fromkeys(model.pooled.name for model in models))
    for name, given in priors.items():
        if name not in names or not isinstance(given, Mapping):
            raise InputError(
                f"priors has the entry {name!r}. Write {{model: {{parameter: distribution}}}}, "
                f"with models from {', '.join(names)}."
            )
        for parameter, each in given.items():
            require_distribution(name, parameter, each)


def with_priors(models: list[Model], priors: Priors, data: Data) -> list[Model]:
    """The models, with `priors[model][parameter]` in place of each default that it names."""
    return [_replace(model, priors.get(model.pooled.name, {}), data) for model in models]


def _replace(model: Model, given: Mapping[str, Tensor], data: Data) -> Model:
    if not given:
        return model
    if isinstance(model, ByAnimal):
        return replace(model, base=_replace(model.base, given, data))
    parameters = {parameter.name: parameter for parameter in model.parameters(data)}
    if unknown := set(given) - set(parameters):
        raise InputError(
            f"{model.name} has no parameter {unknown.pop()!r} here. It has {', '.join(parameters)}."
        )
    priors = [(name, as_prior(model.name, parameters[name], each)) for name, each in given.items()]
    return replace(model, priors=tuple(priors))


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
    variable = parameter.domain.scaled_name(parameter.name)
    return Prior(
        f"{variable} ~ {str_for_dist(distribution).split('~')[-1].strip()}",
        lambda shape: change_dist_size(distribution, shape[:-1] if distribution.ndim else shape),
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
