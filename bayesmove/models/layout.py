"""A model's parameters as one flat vector of values, in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pymc as pm
from pymc.distributions.shape_utils import change_dist_size

from bayesmove.arrays import FloatArray
from bayesmove.models.base import Model, Point
from bayesmove.models.parameters import Parameter
from bayesmove.models.symbolic import INTERPRETED, Tensor, evaluate

_PRIOR_DRAWS = 20_000


@dataclass(frozen=True, eq=False)
class Layout:
    model: Model
    parameters: list[Parameter]

    @property
    def labels(self) -> list[str]:
        return [label for each in self.parameters for label in each.labels]

    @property
    def n_free(self) -> int:
        return sum(each.n_free for each in self.parameters)

    @property
    def n_components(self) -> int:
        return max(len(each.labels) for each in self.parameters) if self.model.ordered_by else 1

    def renumbered(self, values: FloatArray, order: Sequence[int]) -> FloatArray:
        point = self.as_point(values)
        return self.as_values({name: vector[..., list(order)] for name, vector in point.items()})

    def as_point(self, values: FloatArray) -> Point:
        return split(self.parameters, values)

    def as_values(self, point: Point) -> FloatArray:
        parts = [np.asarray(point[each.name], float) for each in self.parameters]
        pairs = zip(parts, self.parameters, strict=True)
        return np.concatenate([p if each.shape else p[..., None] for p, each in pairs], axis=-1)

    def relabel(self, values: FloatArray) -> FloatArray:
        """The values with components in their reported order."""
        if self.model.ordered_by is None:
            return values
        return self.as_values(evaluate(self.model.relabel, self.as_point(values)))

    def log_prior(self, values: FloatArray, scale: float) -> FloatArray:
        """The priors' log density, each for its own variable, at each row of values."""
        return evaluate(self._log_prior, self.as_point(values), scale)

    def draw_prior(self, scale: float, rng: np.random.Generator) -> FloatArray:
        """One row of values from the priors."""
        point = {}
        for each in self.parameters:
            drawn = pm.draw(each.prior.distribution(each.shape), random_seed=rng, mode=INTERPRETED)
            point[each.name] = each.domain.unscaled(evaluate(each.prior.to_parameter, drawn), scale)
        return self.relabel(self.as_values(point))

    def mean_log_prior(self, rng: np.random.Generator) -> float:
        """The mean of that over the prior itself."""
        total = 0.0
        for each in self.parameters:
            many = change_dist_size(each.prior.distribution(each.shape), _PRIOR_DRAWS, expand=True)
            drawn = pm.draw(many, random_seed=rng, mode=INTERPRETED)
            total += pm.logp(many, drawn).eval(mode=INTERPRETED).sum() / _PRIOR_DRAWS
        return float(total)

    def _log_prior(self, point: Point, scale: Tensor) -> Tensor:
        total = 0.0
        for each in self.parameters:
            variable = each.prior.from_parameter(each.domain.scaled(point[each.name], scale))
            logs = pm.logp(each.prior.distribution(each.shape), variable)
            total += logs.sum(axis=tuple(range(1, logs.ndim)))
        return total


def split(parameters: list[Parameter], flat: Tensor, sizes: Sequence[int] = ()) -> Point:
    point, start = {}, 0
    for each, size in zip(parameters, sizes or [len(p.labels) for p in parameters], strict=True):
        point[each.name] = flat[..., start : start + size] if each.shape else flat[..., start]
        start += size
    return point
