"""A law of lengths that the user writes: a kernel in PyTensor, with PyMC priors."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import _default_transform
from pytensor.gradient import disconnected_grad
from scipy.integrate import tanhsinh

from bayesmove.arrays import BoolArray
from bayesmove.errors import FitError, InputError
from bayesmove.models.base import LowestBound, Model, Point
from bayesmove.models.catalogue import MODELS
from bayesmove.models.data import Bounds, Data
from bayesmove.models.formulas import gauss_legendre, log_sum_exp
from bayesmove.models.kernel_model import KernelModel
from bayesmove.models.parameters import Above, Between, Domain, Parameter, Positive, Prior
from bayesmove.models.priors import as_prior, require_distribution
from bayesmove.models.symbolic import INTERPRETED, Tensor, evaluate
from bayesmove.observations.observations import Observations

# The trapezoid rule in v = log((x − left) / left), whose error falls exponentially with its step.
# Below -12 the nodes spread out, and they stop at 10^17 times the bound.
_STEP = 0.125
_GRID = np.arange(-15.5, 40, _STEP)
_NODES = _GRID - np.exp(-12 - _GRID)
_LOG_WEIGHTS = np.log(_STEP * (1 + np.exp(-12 - _GRID)))
_BIN_NODES, _BIN_WEIGHTS = gauss_legendre(16)
_N_STARTS = 12
# The most that an error of normalisation may add to the whole log-likelihood.
_TOLERANCE = 0.01
_TAKEN = r"(hmm|mixture)\d*|start|partial|unpooled|von_mises|wrapped_cauchy"
_RESERVED = r"kappa|ahead|left|zero_mass|weight|switch|transition|start|likelihood|y|effect_.*"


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
    if not re.fullmatch(r"[a-z]\w*", name) or name != name.lower():
        raise InputError(f"The model's name is {name!r}. Use lower-case letters, digits and _.")
    if name in MODELS or re.fullmatch(_TAKEN, name):
        raise InputError(f"The name {name} is taken. Choose another.")
    lengths, rates, contains = (
        [x] if isinstance(x, str) else x for x in (lengths, rates, contains)
    )
    units = dict.fromkeys(lengths, 1) | dict.fromkeys(rates, -1)
    if not priors or (unknown := {*units, *filter(None, [levy_exponent])} - set(priors)):
        raise InputError(f"{name} needs a prior for {unknown.pop() if priors else 'something'}.")
    declared = tuple(_declared(name, key, each, units.get(key, 0)) for key, each in priors.items())
    try:
        found = pt.as_tensor(log_kernel(pt.vector(), **{key: pt.scalar() for key in priors}))
    except Exception as error:
        raise InputError(
            f"The kernel of {name} cannot be called with x and {', '.join(priors)} as PyTensor "
            f"variables ({type(error).__name__}: {error})."
        ) from error
    if found.ndim != 1:
        raise InputError(f"The kernel of {name} must give one number for each x, and not sum them.")
    return Custom(
        name=name,
        kernel=log_kernel,
        declared=declared,
        levy_exponent=levy_exponent,
        contained=tuple(contains),
    )


def _declared(model: str, name: str, distribution: Tensor, unit: int) -> Parameter:
    if re.fullmatch(_RESERVED, name):
        raise InputError(f"{model} has a parameter {name}, a name that is taken. Choose another.")
    require_distribution(model, name, distribution)
    ends = np.array([-np.inf, np.inf])
    if (transform := _default_transform(distribution.owner.op, distribution)) is not None:
        far = transform.backward(pt.as_tensor([-700.0, 700.0]), *distribution.owner.inputs)
        found = np.sort(far.eval(mode=INTERPRETED))
        ends = np.where(abs(found) > 1e200, ends, found * (abs(found) > 1e-200))
    domain = domain_between(float(ends[0]), float(ends[1]), unit)
    if unit and not isinstance(domain, Positive):
        raise InputError(
            f"{name} of {model} is a length or a rate, so its prior must run from 0 to infinity, "
            "as pm.LogNormal.dist(0, 3) does."
        )
    parameter = Parameter(name, domain, Prior("", lambda _: None))
    return replace(parameter, prior=as_prior(model, parameter, distribution))


def domain_between(low: float, high: float, unit: int) -> Domain:
    if np.isfinite(low) and np.isfinite(high):
        return Between(low, high)
    if low == 0:
        return Positive(unit=unit)
    return Above(low) if np.isfinite(low) else Domain(high=high)


@dataclass(frozen=True)
class Custom(KernelModel):
    """`kernel` is None in a saved result."""

    name: str = ""
    kernel: Callable[..., Tensor] | None = field(default=None, repr=False)
    declared: tuple[Parameter, ...] = ()
    levy_exponent: str | None = None
    contained: tuple[str, ...] = ()

    description = "the user's own model"

    @property
    def lowest_bound(self) -> LowestBound:
        return "positive"

    @property
    def has_density(self) -> bool:
        return self.kernel is not None

    @property
    def users_own(self) -> list[Model]:
        return [replace(self, priors=(), turns=None)]

    @property
    def numbered_by(self) -> tuple[str, bool]:  # type: ignore[override]
        first = max(self.declared, key=lambda each: abs(each.domain.unit))
        return first.name, first.domain.unit > 0

    def contains(self, other: Model) -> bool:
        return other.name in self.contained

    def length_parameters(self, bounds: Bounds) -> list[Parameter]:
        return list(self.declared)

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        """The priors' medians and some of their draws, against the scale of these rows."""
        chosen = observations.has_length if rows is None else rows & observations.has_length
        scale = np.median(observations.length[chosen]) if chosen.any() else observations.scale
        for i in range(_N_STARTS):
            yield {p.name: p.domain.unscaled(self._drawn[p.name][i], scale) for p in self.declared}

    @cached_property
    def _drawn(self) -> Point:
        found = {}
        for seed, each in enumerate(self.declared):
            drawn = pm.draw(each.prior.distribution((500,)), random_seed=seed, mode=INTERPRETED)
            found[each.name] = [np.median(drawn), *drawn]
        return found

    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        if self.kernel is None:
            raise InputError(f"The code of {self.name} is not stored. Run compare again for this.")
        return self.kernel(x, **{each.name: point[each.name] for each in self.declared})

    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        start = pt.shape_padright(left)
        log_reach = pt.log(start) + _NODES
        log_slope = log_reach
        if width is not None:
            # The same nodes, bent so that they close in on the far end too.
            log_width = pt.log(pt.shape_padright(width))
            log_reach = pt.minimum(pt.log(start), log_width) + _NODES - log_width
            log_rest = log_sum_exp([log_reach, 0.0])
            log_slope = log_width + log_reach - 2 * log_rest
            log_reach = log_width + log_reach - log_rest
        logs = self._log_kernel_at(start + pt.exp(log_reach), point) + log_slope
        total = _log_total(logs + _LOG_WEIGHTS)
        if width is not None:
            return total
        # Past the last node the terms are taken to fall geometrically, as a power law's do.
        fall = pt.minimum(logs[..., -2] - logs[..., -1], 50.0)
        return log_sum_exp([total, logs[..., -1] + np.log(_STEP) - pt.log(pt.expm1(fall))])

    def log_bin_integral(self, left: Tensor, width: Tensor, lower: Tensor, point: Point) -> Tensor:
        span = pt.shape_padright(pt.log1p(width / left))
        logs = pt.shape_padright(pt.log(left)) + span * _BIN_NODES
        return _log_total(
            self._log_kernel_at(pt.exp(logs), point) + logs + pt.log(span * _BIN_WEIGHTS)
        )

    def _log_kernel_at(self, nodes: Tensor, point: Point) -> Tensor:
        against_nodes = {each.name: pt.shape_padright(point[each.name]) for each in self.declared}
        return self.log_kernel(nodes, None, against_nodes)

    def verify(self, point: Point, observations: Observations) -> None:
        """Integrate the density again, adaptively, between quantiles of the lengths."""
        support, own = observations.support, {p.name: point[p.name] for p in self.declared}
        bounds = Data.of(observations, slice(1)).bounds._replace(width=None)
        cuts = np.quantile(observations.length[observations.has_length], np.linspace(0, 1, 41))
        logs = np.log(np.unique([support.lower, *cuts, min(support.upper, cuts[-1] * 1e6)]))

        def density(log_x: Any) -> Any:
            found = evaluate(self.log_density, np.exp(log_x).ravel(), bounds, own)
            return np.exp(found.reshape(log_x.shape) + log_x)

        total = tanhsinh(density, logs[:-1], logs[1:], atol=1e-13, rtol=1e-11).integral.sum()
        if support.xmax is None:
            total += self.survival(np.exp(logs[-1:]), support, own)[0]
        error = abs(total - 1) * observations.n
        if support.bin_width:
            bins = support.left(support.to_bins(cuts)), support.bin_width, support.lower, own
            quick, careful = (
                evaluate(f, *bins) for f in (self.log_bin_integral, self.log_integral)
            )
            error += abs(quick - careful).mean() * observations.n
        if not error < _TOLERANCE:
            raise FitError(
                f"its log-likelihood could be off by {error:.2g}: its kernel is too sharply "
                "peaked, or not smooth, for the numerical normaliser"
            )


def _log_total(logs: Tensor) -> Tensor:
    largest = disconnected_grad(logs.max(axis=-1))
    return largest + pt.log(pt.exp(logs - largest[..., None]).sum(axis=-1))
