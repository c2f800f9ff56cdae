"""`custom_model`: a law of lengths from a kernel in PyTensor, with PyMC priors."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import pytensor.tensor as pt

from bayesmove.errors import InputError
from bayesmove.laws.custom import CustomLaw, Formula
from bayesmove.models.model import Model
from bayesmove.models.names import require_free_name
from bayesmove.models.priors import as_prior, require_distribution, support_of
from bayesmove.problem.domains import domain_between
from bayesmove.problem.parameters import Parameter, Prior
from bayesmove.symbolic import Tensor, frozen

_RESERVED = r"kappa|ahead|left|zero_mass|weight|switch|transition|start|y|effect_.*"


def custom_model(
    name: str,
    log_kernel: Callable[..., Tensor],
    priors: Mapping[str, Tensor],
    *,
    lengths: Iterable[str] = (),
    rates: Iterable[str] = (),
    levy_exponent: str | None = None,
    contains: Iterable[str] = (),
) -> Model:
    """A model to list in `models`. Bounds, bins, censoring and turns are added to it.

    Args:
        name: Its name in tables, in lower case.
        log_kernel: The log density of a length, up to a constant, as a smooth PyTensor expression
            of x and of the parameters by name.
        priors: A PyMC distribution for each parameter. Its support is the parameter's range.
        lengths: The parameters that are lengths. Their priors apply to value / scale.
        rates: Those that are per unit of length. Their priors apply to value × scale.
        levy_exponent: The parameter μ, if the tail falls as x^-μ and so could be a Lévy walk's.
        contains: The names of models that are special cases or limits of this one.
    """
    require_free_name(name)
    units = dict.fromkeys(as_names(lengths), 1) | dict.fromkeys(as_names(rates), -1)
    if not priors or (unknown := {*units, *filter(None, [levy_exponent])} - set(priors)):
        raise InputError(f"{name} needs a prior for {unknown.pop() if priors else 'something'}.")
    declared = tuple(_declared(name, key, rv, units.get(key, 0)) for key, rv in priors.items())
    x, inputs = pt.scalar("x"), {key: pt.scalar(key) for key in priors}
    try:
        for_many = pt.as_tensor(log_kernel(pt.vector(), **inputs))
        (for_one,) = frozen([pt.as_tensor(log_kernel(x, **inputs))])
    except Exception as error:
        raise InputError(
            f"The kernel of {name} cannot be called with x and {', '.join(priors)} as PyTensor "
            f"variables ({type(error).__name__}: {error})."
        ) from error
    if for_many.ndim != 1:
        raise InputError(f"The kernel of {name} must give one number for each x, and not sum them.")
    kernel = Formula(for_one, x, tuple(inputs.items()))
    return Model((CustomLaw(name, declared, levy_exponent, frozenset(as_names(contains)), kernel),))


def as_names(given: Iterable[str]) -> Iterable[str]:
    return [given] if isinstance(given, str) else given


def _declared(model: str, name: str, distribution: Tensor, unit: int) -> Parameter:
    if re.fullmatch(_RESERVED, name):
        raise InputError(f"{model} has a parameter {name}, a name that is taken. Choose another.")
    require_distribution(model, name, distribution)
    low, high = support_of(distribution)
    if unit and (low, high) != (0, float("inf")):
        raise InputError(
            f"{name} of {model} is a length or a rate, so its prior must run from 0 to infinity, "
            "as pm.LogNormal.dist(0, 3) does."
        )
    parameter = Parameter(name, domain_between(low, high, unit), Prior(""))
    return replace(parameter, prior=as_prior(model, parameter, distribution))
