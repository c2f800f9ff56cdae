"""A model's parameters as one flat vector of values, in the user's units."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pymc as pm
from pymc.distributions.shape_utils import change_dist_size

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.models.base import Model, Point
from bayesmove.models.parameters import Parameter
from bayesmove.models.symbolic import INTERPRETED, Tensor, evaluate

_PRIOR_DRAWS = 20_000


@dataclass(frozen=True, eq=False)
class Layout:
    model: Model
    parameters: list[Parameter]

    @cached_property
    def labels(self) -> list[str]:
        return [label for each in self.parameters for label in each.labels]

    @property
    def shared_labels(self) -> list[str]:
        """Those that belong to no one animal."""
        return [
            label for each in self.parameters if not each.is_individual for label in each.labels
        ]

    @cached_property
    def n_free(self) -> int:
        return sum(each.n_free for each in self.parameters)

    @cached_property
    def alike(self) -> tuple[int, ...]:
        """The states that may be numbered in any order."""
        return self.model.ordering.states if self.model.ordering else ()

    @cached_property
    def falling(self) -> IntArray:
        """The places of the values that fall from one to the next once states are numbered."""
        if not (ordering := self.model.ordering):
            return np.array([], np.int64)
        places = [self.labels.index(f"{ordering.parameter}[{i}]") for i in ordering.states]
        return np.array(places[::-1] if ordering.is_rising else places)

    def as_point(self, values: FloatArray) -> Point:
        return split(self.parameters, values)

    def as_values(self, point: Point, xp: Any = np) -> FloatArray:
        """Here and below, `xp` is NumPy, or PyTensor's namespace for tensors."""
        parts = []
        for each in self.parameters:
            part = np.asarray(point[each.name], float) if xp is np else point[each.name]
            leading = [part.shape[i] for i in range(part.ndim - len(each.shape))]
            parts.append(part.reshape((*leading, len(each.labels))))
        return xp.concatenate(parts, axis=-1)

    def order(self, values: FloatArray, xp: Any = np) -> IntArray:
        """Which of the like states should come first, second and so on."""
        assert self.model.ordering
        is_rising = self.model.ordering.is_rising
        keys = values[..., self.falling[::-1]] if is_rising else -values[..., self.falling]
        return xp.argsort(keys, axis=-1)

    def renumbered(self, values: FloatArray, order: Any, xp: Any = np) -> FloatArray:
        base, pairs, places = self._renumbering
        size = places.shape[-1]
        # A state that keeps its number, or an index that an entry lacks, maps to itself.
        is_alike = np.isin(pairs, self.alike)
        moved = xp.take(
            np.array(self.alike), order[..., np.searchsorted(self.alike, pairs) * is_alike]
        )
        states = moved * is_alike + pairs * ~is_alike
        source = xp.take(
            places.ravel(), (base * size + states[..., 0, :]) * size + states[..., 1, :]
        )
        return (
            values[..., source] if source.ndim == 1 else xp.take_along_axis(values, source, axis=-1)
        )

    def relabel(self, values: FloatArray, xp: Any = np) -> FloatArray:
        """The values with components in their reported order."""
        return self.renumbered(values, self.order(values, xp), xp) if self.alike else values

    @cached_property
    def _renumbering(self) -> tuple[IntArray, IntArray, IntArray]:
        """Each value's parameter and pair of states, and the place of each such triple."""
        none = max(max(e, default=0) for each in self.parameters for e in each.entries) + 1
        triples = np.array(
            [(i, *e, none, none)[:3] for i, p in enumerate(self.parameters) for e in p.entries]
        ).T
        places = np.zeros((len(self.parameters), none + 1, none + 1), np.int64)
        places[tuple(triples)] = np.arange(len(self.labels))
        return triples[0], triples[1:], places

    def log_prior(self, values: FloatArray, scale: float) -> FloatArray:
        """The priors' log density, each for its own variable, at each row of values."""
        return evaluate(self._log_prior, self.as_point(values), scale)

    def draw_prior(self, scale: float, rng: np.random.Generator) -> Point:
        """One point from the priors, with components in no order."""
        point = {}
        for each in self.parameters:
            drawn = pm.draw(each.prior.distribution(each.shape), random_seed=rng, mode=INTERPRETED)
            point[each.name] = each.domain.unscaled(evaluate(each.prior.to_parameter, drawn), scale)
        return point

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


def split(parameters: list[Parameter], flat: Tensor, *, free: bool = False) -> Point:
    """Values by parameter or, with `free`, a position by the sampler's variable."""
    point, start = {}, 0
    for each in parameters:
        shape = each.free_shape if free else each.shape
        part = flat[..., start : start + prod(shape)] if shape else flat[..., start]
        if len(shape) > 1:
            part = part.reshape((*(part.shape[i] for i in range(part.ndim - 1)), *shape))
        point[each.name], start = part, start + prod(shape)
    return point
