"""A model's law for lengths as an object of its own, for numbers and for PyMC models."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pytensor.graph import Variable
from scipy.optimize import elementwise

from bayesmove.arrays import FloatArray
from bayesmove.errors import InputError
from bayesmove.models.base import Model, Point
from bayesmove.models.catalogue import find_model
from bayesmove.models.data import Bounds
from bayesmove.models.parameters import ZERO_MASS, Parameter, Shares
from bayesmove.models.symbolic import Tensor, evaluate
from bayesmove.observations.support import Support, snap

_CHUNK = 20_000


def distribution(
    model: str | Model,
    *,
    xmin: float,
    xmax: float | None = None,
    bin_width: float = 0.0,
    **parameters: Any,
) -> "Distribution":
    """The lengths of a model, such as `distribution("power_law", mu=2, xmin=1)`.

    Parameters are numbers, or PyMC variables for use with `Distribution.to_pymc`. With bins,
    `xmin` and `xmax` are the smallest and largest possible values.
    """
    found = find_model(model)
    if found.pooled is not found:
        raise InputError(f"{found.name} has a law for each animal. Name {found.pooled.name}.")
    if not (0 <= bin_width < np.inf and 0 <= xmin < (np.inf if xmax is None else xmax)):
        raise InputError("Need 0 ≤ xmin < xmax, and a bin_width of 0 or more.")
    if xmax == np.inf:
        xmax = None
    if bin_width:
        xmin = snap(xmin, bin_width, up=True)
        xmax = None if xmax is None else snap(xmax, bin_width, up=False)
    support = Support(xmin, xmax, bin_width)
    if not found.allows(support):
        raise InputError(f"{found.name} has no density at zero. Set xmin above 0.")
    declared = found.length_parameters(Bounds.of(support))
    if set(parameters) != {each.name for each in declared}:
        raise InputError(f"{found.name} takes {' and '.join(each.name for each in declared)}.")
    point = {each.name: checked_parameter(each, parameters[each.name]) for each in declared}
    return Distribution(found, support, point)


@dataclass(frozen=True, eq=False, repr=False)
class Distribution:
    """Lengths under one model on one support. Build it with `distribution`."""

    model: Model
    support: Support
    parameters: Point

    @classmethod
    def at(cls, model: Model, support: Support, point: Point) -> "Distribution":
        """The law of one positive length at a fitted point."""
        names = [each.name for each in model.length_parameters(Bounds.of(support))]
        return cls(
            model, support, {k: v for k, v in point.items() if k in (*names, ZERO_MASS.name)}
        )

    def logpdf(self, x: ArrayLike) -> FloatArray:
        """The log density or, with bins, the log probability of x. It is -inf off the support."""
        return evaluate(
            self._formulas.log_density, np.asarray(x, float), self._bounds, self._numbers
        )[()]

    def logsf(self, x: ArrayLike) -> FloatArray:
        """log P(X > x). A value censored at x contributes `logsf(x - bin_width)`."""
        return evaluate(
            self._formulas.log_above, np.asarray(x, float), self._bounds, self._numbers
        )[()]

    def quantile(self, probability: ArrayLike) -> FloatArray:
        """The smallest x with P(X ≤ x) ≥ probability."""
        probability = np.asarray(probability, float)
        if not ((probability >= 0) & (probability <= 1)).all():
            raise InputError("Probabilities must lie between 0 and 1.")
        return self._inverse_survival(1 - probability)[()]

    def rvs(self, size: int | tuple[int, ...] = (), seed: Any = None) -> FloatArray:
        """Random values. `seed` is a number or a NumPy generator."""
        shape = np.broadcast_shapes(size, self._batch_shape)
        return self._inverse_survival(1 - np.random.default_rng(seed).random(shape))[()]

    def to_pymc(
        self,
        name: str,
        observed: ArrayLike | None = None,
        *,
        count: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        **options: Any,
    ) -> Tensor:
        """Add the distribution to the PyMC model whose `with` block is open.

        It becomes a random variable or, with `count` or `censored`, a potential, which has no
        predictive draws. Other options go to `pm.CustomDist`.
        """
        bounds = self._bounds
        if observed is not None and not isinstance(observed, Variable):
            observed = np.asarray(observed, float)
            if not evaluate(_is_possible, observed, bounds).all():
                raise InputError(f"Some observed values of {name} lie outside {self.support}.")
        if count is not None or censored is not None:
            x = pt.as_tensor(observed)
            point = {key: pt.as_tensor(value) for key, value in self.parameters.items()}
            terms = self._formulas.log_density(x, bounds, point)
            if censored is not None:
                reached = self._formulas.log_above(x - self.support.bin_width, bounds, point)
                terms = pt.switch(np.asarray(censored, bool), reached, terms)
            return pm.Potential(name, terms if count is None else terms * np.asarray(count))

        def named(values: tuple[Any, ...]) -> Point:
            return dict(zip(self.parameters, values, strict=True))

        def random(*values: Any, rng: np.random.Generator, size: Any) -> FloatArray:
            drawn = Distribution(self.model, self.support, named(values))
            return drawn.rvs(() if size is None else size, rng)

        def logcdf(x: Tensor, *values: Tensor) -> Tensor:
            return pt.log1mexp(self._formulas.log_above(x, bounds, named(values)))

        typical = self.support.xmin + (self.support.bin_width or min(self.support.xmin or 1, 1))
        cores = ",".join(f"({','.join(f'k{n}' for n in each.shape)})" for each in self._declared)
        return pm.CustomDist(
            name,
            *self.parameters.values(),
            logp=lambda x, *values: self._formulas.log_density(x, bounds, named(values)),
            logcdf=logcdf,
            random=random,
            support_point=lambda rv, *_: pt.full_like(
                rv, min(typical, self.support.xmax or np.inf)
            ),
            signature=f"{cores}->()",
            observed=observed,
            **options,
        )

    @property
    def _bounds(self) -> Bounds:
        return Bounds.of(self.support)

    @property
    def _declared(self) -> list[Parameter]:
        declared = self.model.length_parameters(self._bounds)
        if ZERO_MASS.name in self.parameters:
            # It sets each component's share of the positive lengths.
            declared.append(replace(ZERO_MASS, shape=np.shape(self.parameters[ZERO_MASS.name])))
        return declared

    @property
    def _numbers(self) -> Point:
        if any(isinstance(value, Variable) for value in self.parameters.values()):
            raise InputError("These parameters are PyMC variables. Use to_pymc, or give numbers.")
        return self.parameters

    @property
    def _batch_shape(self) -> tuple[int, ...]:
        shapes = [np.shape(self._numbers[each.name]) for each in self._declared]
        return np.broadcast_shapes(
            *(s[: len(s) - len(each.shape)] for s, each in zip(shapes, self._declared, strict=True))
        )

    @property
    def _formulas(self) -> "_Formulas":
        return _Formulas(self.model, self.support, tuple(self._declared))

    def _inverse_survival(self, survival: FloatArray) -> FloatArray:
        support = self.support
        x = self.model.inverse_survival(survival, support.lower, support.upper, self._numbers)
        if x is None:
            x = self._solve(survival)
        if support.bin_width:
            x = np.ceil(x / support.bin_width - 0.5 - 1e-9) * support.bin_width + 0.0
        return np.clip(x, support.xmin, np.inf if support.xmax is None else support.xmax)

    def _solve(self, survival: FloatArray) -> FloatArray:
        """Invert the survival function numerically, in the log of the distance from the bound."""
        shape = np.broadcast_shapes(survival.shape, self._batch_shape)
        flat = {
            each.name: np.broadcast_to(self.parameters[each.name], shape + each.shape).reshape(
                -1, *each.shape
            )
            for each in self._declared
        }
        survival = np.broadcast_to(survival, shape).ravel()
        lower, upper = self.support.lower, self.support.upper

        def position(log_distance: FloatArray) -> FloatArray:
            return np.minimum(lower + np.exp(log_distance), upper)

        def miss(log_distance: FloatArray, index: Any) -> FloatArray:
            point = {name: values[index.astype(int)] for name, values in flat.items()}
            logs = evaluate(self.model.log_survival, position(log_distance), self._bounds, point)
            # On a log(-log) scale exponential tails are straight lines, so few steps are needed.
            hazard = np.clip(np.nan_to_num(-logs, nan=1e300), 1e-300, 1e300)
            return np.log(hazard) - np.log(-np.log(survival[index.astype(int)]))

        x = np.where(survival == 1, lower, upper)
        inner = np.flatnonzero((survival > 0) & (survival < 1))
        for start in range(0, len(inner), _CHUNK):
            index = inner[start : start + _CHUNK]
            bracket = (-700.0, min(np.log(upper - lower) + 1e-9, 700.0))
            root = elementwise.find_root(miss, bracket, args=(index,), tolerances={"xatol": 1e-13})
            x[index] = position(root.x)
        return x.reshape(shape)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value}" for name, value in self.parameters.items())
        return f"<{self.model.name}({values}) on {self.support}>"


@dataclass(frozen=True)
class _Formulas:
    """Equal for all values of the parameters, so that their graphs are built once."""

    model: Model
    support: Support
    declared: tuple[Parameter, ...]

    def log_density(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        is_possible = _is_possible(x, bounds)
        density = self.model.log_density(
            pt.switch(is_possible, x, self.support.xmin or self.support.bin_width or 1e-300),
            bounds,
            point,
        )
        return self._if_valid(pt.switch(is_possible, density, -np.inf), x, point)

    def log_above(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        edge = (
            x if bounds.width is None else (pt.floor(x / bounds.width + 1e-9) + 0.5) * bounds.width
        )
        is_past = edge >= self.support.upper - 1e-9 * self.support.bin_width
        inside = pt.switch(is_past, bounds.lower, pt.maximum(edge, bounds.lower))
        survival = pt.minimum(self.model.log_survival(inside, bounds, point), 0)
        return self._if_valid(pt.switch(is_past, -np.inf, survival), x, point)

    def _if_valid(self, logs: Tensor, x: Tensor, point: Point) -> Tensor:
        """-inf where a sampler has left a parameter's domain, and NaN for a missing x."""
        for each in self.declared:
            holds = each.domain.holds(point[each.name])
            logs = pt.switch(
                holds.all(axis=tuple(range(-len(each.shape), 0))) if each.shape else holds,
                logs,
                -np.inf,
            )
        return pt.switch(pt.isnan(x), np.nan, logs)


def _is_possible(x: Tensor, bounds: Bounds) -> Tensor:
    inside = (x >= bounds.lower) & ((x < np.inf) if bounds.upper is None else (x <= bounds.upper))
    if bounds.width is None:
        return inside
    bins = x / bounds.width
    return inside & (pt.abs(bins - pt.round(bins)) < 1e-6 + 1e-14 * bins)


def checked_parameter(parameter: Parameter, value: Any) -> Any:
    if isinstance(value, Variable):
        return value
    if isinstance(value, list | tuple) and any(isinstance(each, Variable) for each in value):
        return pt.stack(value, axis=-1)
    array = np.asarray(value, float)
    if parameter.shape and array.shape[-len(parameter.shape) :] != parameter.shape:
        size = " × ".join(map(str, parameter.shape))
        raise InputError(f"{parameter.name} needs {size} values, one a component.")
    if not parameter.domain.holds(array).all():
        raise InputError(f"{parameter.name} is {value}, but it must be {parameter.domain}.")
    if isinstance(parameter.domain, Shares) and not np.allclose(array.sum(axis=-1), 1):
        raise InputError(f"{parameter.name} is {value}, but it must sum to 1.")
    return array
