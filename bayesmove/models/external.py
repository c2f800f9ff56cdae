"""`from_pymc`: a user's own `pymc.Model` as a row of the table."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pytensor.compile import SharedVariable
from pytensor.graph import ancestors, clone_replace, graph_inputs

from bayesmove.arrays import FloatArray
from bayesmove.errors import InputError
from bayesmove.laws.custom import N_STARTS, Formula
from bayesmove.laws.external import SOME_STARTS, ItemFormula, PymcLaw, PymcParts
from bayesmove.laws.identification import unpinned
from bayesmove.laws.length import ITEM
from bayesmove.models.custom import as_names
from bayesmove.models.model import Model
from bayesmove.models.names import require_free_name
from bayesmove.models.prior_text import distribution_text
from bayesmove.models.priors import support_of
from bayesmove.problem.domains import SHARES, Domain, Signed, domain_between
from bayesmove.problem.parameters import Parameter, Prior
from bayesmove.problem.variables import draw_jointly
from bayesmove.symbolic import INTERPRETED, Point, Tensor, evaluate, frozen

_MOST_PARAMETERS = 1500
# Those that the table may add to it.
_RESERVED = r"kappa|ahead|left|zero_mass|.*_by_animal"
_ANY_SIZE = Signed(reach=(-1e12, 1e12))
_MIXED = "its components could swap places, and the sampler sees only one of their numberings"


def from_pymc(
    name: str, model: pm.Model, *, levy_exponent: str | None = None, contains: Iterable[str] = ()
) -> Model:
    """A PyMC model to list in `models`, with one observed variable: the lengths to be compared.

    Its distribution is put on the table's rows and support, through its `logcdf`. So it is
    truncated, binned and censored as its rivals are, and gets their turns and mass at zero. The
    model itself is not changed, and later changes to it have no effect here.

    Args:
        name: Its name in tables, in lower case.
        levy_exponent: The parameter μ, if the tail falls as x^-μ and so could be a Lévy walk's.
        contains: The names of models that are special cases or limits of this one.
    """
    require_free_name(name)
    observed = _observed_lengths(name, model)
    *priors, observed_rv = _copies([*model.free_RVs, *model.observed_RVs])
    joint = {
        rv.name: (copy, model.rvs_to_transforms[rv])
        for rv, copy in zip(model.free_RVs, priors, strict=True)
    }
    try:
        drawn = dict(
            zip(joint, draw_jointly(priors, priors, 500, np.random.default_rng(0)), strict=True)
        )
    except NotImplementedError:
        raise InputError(
            f"The priors of {name} must be proper. Use wide ones, not pm.Flat."
        ) from None
    if (size := sum(draws[0].size for draws in drawn.values())) > _MOST_PARAMETERS:
        raise InputError(f"{name} has {size:,} parameters, and the limit is {_MOST_PARAMETERS:,}.")
    if levy_exponent and levy_exponent not in joint:
        raise InputError(f"{name} has no free variable {levy_exponent}. It has {', '.join(joint)}.")

    inputs = {key: pt.tensor(key, shape=draws.shape[1:]) for key, draws in drawn.items()}
    ordered = [key for key, (_, transform) in joint.items() if _is_ordering(transform)]
    given = clone_replace(
        observed_rv, dict(zip(priors, inputs.values(), strict=True)), rebuild_strict=False
    )
    log_density, log_above = _formulas(name, given, inputs, len(observed), ordered)
    texts = {
        rv.name: f"{rv.name} ~ {distribution_text(rv, {*model.free_RVs, *model.deterministics})}"
        for rv in model.free_RVs
    }
    declared = [_declared(key, texts[key], *joint[key], drawn[key], priors) for key in joint]
    starts = _starts(declared, {k: np.sort(v) if k in ordered else v for k, v in drawn.items()})
    varies_by_item = isinstance(log_density, ItemFormula)
    if varies_by_item:
        _require_row_by_row(name, log_density, observed, starts[0])
    if not any(parameter.role == "latent" for parameter in declared):
        places = np.arange(0, len(observed), 1 if varies_by_item else len(observed) // 2000 + 1)
        terms = partial(_terms, log_density, observed, places=places)
        loose = unpinned(terms, declared, starts[SOME_STARTS])
        declared = [replace(p, role="latent") if p.name in loose else p for p in declared]
    is_discrete = observed_rv.dtype.startswith("int")
    law = PymcLaw(
        name,
        tuple(declared),
        levy_exponent,
        frozenset(as_names(contains)),
        log_density,
        lowest_bound="any" if is_discrete else "zero",
        parts=PymcParts(joint, log_above, observed, is_discrete, starts),
        varies_by_item=varies_by_item,
        why_no_evidence=_MIXED if "Mixture" in type(observed_rv.owner.op).__name__ else None,
    )
    return Model((law,))


def _observed_lengths(name: str, model: pm.Model) -> FloatArray:
    """Refuses a model whose score could not be put beside the others."""
    if not isinstance(model, pm.Model):
        raise InputError(f"from_pymc takes a name and a pm.Model, not a {type(model).__name__}.")
    if model.potentials:
        raise InputError(
            f"{name} has the potential {model.potentials[0].name}, which could be prior or "
            "likelihood, and has no CDF. Observe a distribution, or use custom_model."
        )
    if len(model.observed_RVs) != 1:
        raise InputError(
            f"{name} has {len(model.observed_RVs)} observed variables. Observe the lengths alone: "
            "turns are added as for every model, or left out with angles='none'."
        )
    (rv,) = model.observed_RVs
    if (
        rv.name.endswith("_observed")
        and f"{rv.name.removesuffix('_observed')}_unobserved" in model.named_vars
    ):
        raise InputError(f"{name} imputes missing lengths. Observe only those that are not NaN.")
    if any(word in type(rv.owner.op).__name__ for word in ("Censored", "Hurdle", "Minibatch")):
        raise InputError(
            f"{name} censors, inflates or subsamples its lengths. Observe the plain distribution, "
            "and give compare censored= or zero_mass=True, so that every model does the same."
        )
    if rv.ndim != 1 or getattr(rv.owner.op, "ndim_supp", 0):
        raise InputError(
            f"{name} must observe a flat vector of lengths, each with a distribution of its own."
        )
    if not model.free_RVs:
        raise InputError(f"{name} has no free variable. Give a parameter a prior.")
    for free in model.free_RVs:
        if free.dtype != "float64":
            raise InputError(f"{free.name} of {name} is discrete. Sum it out, as pm.Mixture does.")
        if re.fullmatch(_RESERVED, free.name):
            raise InputError(
                f"{name} has a parameter {free.name}, a name that is taken. Choose another."
            )
    return np.asarray(model.rvs_to_values[rv].eval(mode=INTERPRETED), float)


def _copies(variables: list[Tensor]) -> list[Tensor]:
    """With generators of their own, and with data as constants."""
    changes = {
        x: pt.constant(x.get_value())
        if hasattr(x, "ndim")
        else pytensor.shared(np.random.default_rng())
        for x in graph_inputs(variables)
        if isinstance(x, SharedVariable)
    }
    return clone_replace(variables, changes, rebuild_strict=False)


def _is_ordering(transform: Any) -> bool:
    parts = getattr(transform, "transform_list", [transform])
    return any(getattr(part, "name", "") == "ordered" for part in parts)


def _formulas(name: str, rv: Tensor, inputs: Point, n: int, ordered: list[str]) -> list[Any]:
    """The log density and log survival of one length or, if the parameters differ, of a vector."""
    by_place = tuple(
        x for x in graph_inputs([rv]) if hasattr(x, "ndim") and x.type.shape[:1] == (n,)
    )
    x = pt.vector("x") if by_place else pt.scalar("x")
    rv = change_dist_size(rv, (x.shape[0] if by_place else 1,))
    value = pt.floor(x + 1e-9).astype(rv.dtype) if rv.dtype.startswith("int") else x
    value = pt.atleast_1d(value)
    try:
        graphs = [pm.logp(rv, value, warn_rvs=False), _log_survival(rv, value)]
    except NotImplementedError, RuntimeError, TypeError:
        raise InputError(
            f"The distribution that {name} observes has no logcdf, so it cannot be put on the "
            "table's support. Give it one, or give its density to custom_model."
        ) from None
    for key in ordered:
        graphs[0] += pt.switch((pt.diff(inputs[key]) > 0).all(), 0.0, -np.inf)
    if not by_place:
        graphs = [graph[0] if graph.ndim else graph for graph in graphs]
    formulas = [Formula(graph, x, tuple(inputs.items())) for graph in frozen(graphs)]
    if not by_place:
        return formulas
    leaves = [x for x in graph_inputs([f.output for f in formulas]) if hasattr(x, "ndim")]
    by_place = tuple(x for x in leaves if x.type.shape[:1] == (n,))
    return [ItemFormula(formula, by_place) for formula in formulas]


def _log_survival(rv: Tensor, x: Tensor) -> Tensor:
    if isinstance(rv.owner.op, type(pm.Gamma.rv_op)):
        # PyMC takes it from 1 − CDF, which loses all its digits 35 scale lengths out.
        shape, scale = rv.owner.op.dist_params(rv.owner)
        return pt.log(pt.gammaincc(shape, pt.maximum(x, 0) / scale))
    return pm.logccdf(rv, x, warn_rvs=False)


def _declared(
    name: str, text: str, rv: Tensor, transform: Any, draws: FloatArray, priors: list[Tensor]
) -> Parameter:
    domain: Domain = SHARES
    shape, n_constraints = draws.shape[1:], 0
    if getattr(transform, "name", "") != "simplex":
        is_scalar_law = not rv.owner.op.ndim_supp
        domain = domain_between(*support_of(rv)) if is_scalar_law else Domain()
        if transform and not is_scalar_law:
            free = transform.forward(pt.as_tensor(draws[0]), *rv.owner.inputs)
            n_constraints = shape[-1] - pm.draw(free, mode=INTERPRETED).shape[-1]
    # A variable whose prior has free parameters is drawn from a population.
    is_latent = n_constraints or set(ancestors(rv.owner.inputs)) & set(priors)
    return Parameter(
        name,
        _ANY_SIZE if domain == Domain() else domain,
        Prior(text, lambda _: rv),
        shape,
        role="latent" if is_latent else "plain",
        n_constraints=n_constraints,
    )


def _starts(declared: list[Parameter], drawn: Point) -> list[Point]:
    """The priors' medians, then their draws, and those again pulled most of the way in."""
    linked = {}
    for p in declared:
        with np.errstate(divide="ignore"):
            draws = np.clip(p.domain.search_link.forward(drawn[p.name]), -30, 30)
        middle = np.median(draws, axis=0)
        near = middle + np.tanh(draws[:N_STARTS] - middle)
        linked[p.name] = [middle, *near, *(near / np.maximum(abs(middle), 1)), *draws[:N_STARTS]]
    points = zip(*linked.values(), strict=True)
    return [
        {p.name: p.domain.search_link.backward(x) for p, x in zip(declared, point, strict=True)}
        for point in points
    ]


def _terms(log_density: Any, x: FloatArray, point: Point, places: np.ndarray) -> FloatArray:
    return evaluate(log_density, x[places], point | {ITEM: places})


def _require_row_by_row(name: str, log_density: Any, observed: FloatArray, point: Point) -> None:
    places = np.arange(len(observed))
    some = np.random.default_rng(0).permutation(places)[: max(len(places) // 3, 1)]
    try:
        whole, part = (_terms(log_density, observed, point, at) for at in (places, some))
        holds = np.allclose(whole[some], part, equal_nan=True)
    except ValueError, IndexError, TypeError, AssertionError:
        holds = False
    if not holds:
        raise InputError(
            f"In {name}, one observation's distribution depends on the other rows, or on their "
            "number. Work out such quantities in NumPy first, with an entry for each observation."
        )
