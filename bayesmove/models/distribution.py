"""A model's law for lengths as an object of its own, for numbers and for PyMC models."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pytensor.graph import Variable

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.laws.inverse import exact_inverse
from bayesmove.laws.law import Bounds
from bayesmove.laws.zero_mass import ZERO_MASS
from bayesmove.models.emissions import Emissions
from bayesmove.models.likelihood import Likelihood
from bayesmove.models.model import Model
from bayesmove.models.names import find_model
from bayesmove.observations.support import Support, snap
from bayesmove.problem.domains import Shares
from bayesmove.problem.parameters import Parameter
from bayesmove.symbolic import Point, Tensor, evaluate


def distribution(
    model: str | Model,
    *,
    xmin: float,
    xmax: float | None = None,
    bin_width: float = 0.0,
    **parameters: Any,
) -> Distribution:
    """The lengths of a model, such as `distribution("power_law", mu=2, xmin=1)`.

    Parameters are numbers, or PyMC variables for use with `Distribution.to_pymc`. With bins,
    `xmin` and `xmax` are the smallest and largest possible values.
    """
    model = find_model(model)
    if model.pooling != "complete":
        raise InputError(f"{model.name} has a law for each animal. Name {model.pooled.name}.")
    if not (0 <= bin_width < np.inf and 0 <= xmin < (np.inf if xmax is None else xmax)):
        raise InputError("Need 0 ≤ xmin < xmax, and a bin_width of 0 or more.")
    if xmax == np.inf:
        xmax = None
    if bin_width:
        xmin = snap(xmin, bin_width, up=True)
        xmax = None if xmax is None else snap(xmax, bin_width, up=False)
    support = Support(xmin, xmax, bin_width)
    if not all(law.allows(support) for law in model.lengths):
        raise InputError(f"{model.name} has no density at zero. Set xmin above 0.")
    declared = _Formulas(model, support, has_zero_mass=False).declared
    if set(parameters) != {p.name for p in declared}:
        raise InputError(f"{model.name} takes {' and '.join(p.name for p in declared)}.")
    point = {p.name: checked_parameter(p, parameters[p.name]) for p in declared}
    return Distribution(model, support, point)


@dataclass(frozen=True, eq=False, repr=False)
class Distribution:
    """Lengths under one model on one support. Build it with `distribution`."""

    model: Model
    support: Support
    parameters: Point

    @classmethod
    def at(cls, model: Model, support: Support, point: Point) -> Distribution:
        """The law of one positive length at a fitted point."""
        declared = _Formulas(model, support, ZERO_MASS in point).declared
        return cls(model, support, {p.name: point[p.name] for p in declared})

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
        cores = ",".join(
            f"({','.join(f'k{n}' for n in parameter.shape)})"
            for parameter in self._formulas.declared
        )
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
    def _numbers(self) -> Point:
        if any(isinstance(value, Variable) for value in self.parameters.values()):
            raise InputError("These parameters are PyMC variables. Use to_pymc, or give numbers.")
        return self.parameters

    @property
    def _batch_shape(self) -> tuple[int, ...]:
        numbers, declared = self._numbers, self._formulas.declared
        leading = (np.shape(numbers[p.name])[: -len(p.shape) or None] for p in declared)
        return np.broadcast_shapes(*leading)

    @property
    def _formulas(self) -> _Formulas:
        return _Formulas(self.model, self.support, ZERO_MASS in self.parameters)

    def _inverse_survival(self, survival: FloatArray) -> FloatArray:
        support, (law, *others) = self.support, self.model.lengths
        point = self._numbers
        x = None if others else law.inverse_survival(survival, support.lower, support.upper, point)
        return support.value_at(self._solve(survival) if x is None else x)

    def _solve(self, survival: FloatArray) -> FloatArray:
        shape = np.broadcast_shapes(survival.shape, self._batch_shape)
        flat = {
            p.name: np.broadcast_to(self.parameters[p.name], shape + p.shape).reshape(-1, *p.shape)
            for p in self._formulas.declared
        }

        def log_survival(x: FloatArray, index: IntArray) -> FloatArray:
            point = {name: values[index] for name, values in flat.items()}
            return evaluate(self._formulas.likelihood.log_survival, x, self._bounds, point)

        wanted = np.broadcast_to(survival, shape).ravel()
        return exact_inverse(log_survival, wanted, self.support).reshape(shape)

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value}" for name, value in self.parameters.items())
        return f"<{self.model.name}({values}) on {self.support}>"


@dataclass(frozen=True)
class _Formulas:
    """Equal for all values of the parameters, so that their graphs are built once."""

    model: Model
    support: Support
    has_zero_mass: bool

    @cached_property
    def likelihood(self) -> Likelihood:
        is_bounded = self.support.xmax is not None
        emissions = Emissions(self.model.lengths, (), is_bounded, self.has_zero_mass)
        return Likelihood(self.model.process, emissions)

    @property
    def declared(self) -> list[Parameter]:
        """A mass at zero is among them, since it sets each state's share of positive lengths."""
        return self.likelihood.parameters

    def log_density(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        is_possible = _is_possible(x, bounds)
        density = self.likelihood.log_density(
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
        survival = pt.minimum(self.likelihood.log_survival(inside, bounds, point), 0)
        return self._if_valid(pt.switch(is_past, -np.inf, survival), x, point)

    def _if_valid(self, logs: Tensor, x: Tensor, point: Point) -> Tensor:
        """-inf where a sampler has left a parameter's domain, and NaN for a missing x."""
        for parameter in self.declared:
            holds = parameter.domain.holds(point[parameter.name])
            logs = pt.switch(
                holds.all(axis=tuple(range(-len(parameter.shape), 0)))
                if parameter.shape
                else holds,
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
    if isinstance(value, list | tuple) and any(isinstance(item, Variable) for item in value):
        return pt.stack(value, axis=-1)
    array = np.asarray(value, float)
    if (shape := parameter.full_shape) and array.shape[-len(shape) :] != shape:
        size = " × ".join(map(str, shape))
        raise InputError(f"{parameter.name} needs {size} values, one a component.")
    if not parameter.domain.holds(array).all():
        raise InputError(f"{parameter.name} is {value}, but it must be {parameter.domain}.")
    if isinstance(parameter.domain, Shares) and not np.allclose(array.sum(axis=-1), 1):
        raise InputError(f"{parameter.name} is {value}, but it must sum to 1.")
    return array
