"""A model's parameters as one flat vector of values, in the user's units."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from bayesmove.problem.domains import Domain
from bayesmove.problem.parameters import BY_ANIMAL, Parameter
from bayesmove.symbolic import Point, Tensor, namespace

# ArviZ uses "component" for a dimension of its own.
STATE_AXES = ("component_number", "next_state")


class Symmetry(NamedTuple):
    """`states` that could swap numbers, and the parameter that says which has the longer steps."""

    states: tuple[int, ...]
    size: str
    grows_with_size: bool


@dataclass(frozen=True, eq=False)
class Layout:
    """Shared parameters come first, then any spreads, then the animals' own.

    Attributes:
        pooled: The layout of one animal's values, if animals have their own.
        n_states: The number of hidden states, to which the entries of an array belong.
    """

    parameters: list[Parameter]
    symmetry: Symmetry | None = None
    pooled: Layout | None = None
    n_states: int = 1

    @cached_property
    def labels(self) -> list[str]:
        return [label for parameter in self.parameters for label in parameter.labels]

    @cached_property
    def shared_labels(self) -> list[str]:
        """Those that belong to no one animal."""
        return [label for p in self.parameters if not p.animals for label in p.labels]

    @cached_property
    def domains(self) -> list[Domain]:
        return [parameter.domain for parameter in self.parameters for _ in parameter.labels]

    @cached_property
    def n_free(self) -> int:
        """K, the number of parameters that AIC counts."""
        return sum(p.n_free for p in self.parameters if p.role != "latent")

    @property
    def has_states(self) -> bool:
        return self.n_states > 1

    @property
    def has_latent(self) -> bool:
        return any(parameter.role == "latent" for parameter in self.parameters)

    @property
    def animals(self) -> tuple[str, ...]:
        """Those that have parameters of their own."""
        return self.parameters[-1].animals

    def as_point(self, values: Tensor) -> Point:
        return split({p.name: p.full_shape for p in self.parameters}, values)

    def as_values(self, point: Point) -> Tensor:
        xp, parts = namespace(point[self.parameters[0].name]), []
        for parameter in self.parameters:
            part = np.asarray(point[parameter.name], float) if xp is np else point[parameter.name]
            leading = [part.shape[i] for i in range(part.ndim - len(parameter.full_shape))]
            parts.append(part.reshape((*leading, len(parameter.labels))))
        return xp.concatenate(parts, axis=-1)

    def by_animal(self, values: Tensor) -> Tensor:
        """Each animal's own values, along a last axis but one."""
        assert self.pooled
        point = self.as_point(values)
        return self.pooled.as_values(
            {p.name: point[p.name + BY_ANIMAL] for p in self.pooled.parameters}
        )

    def from_animals(self, by_animal: Tensor, shared: Point | None = None) -> Tensor:
        """The inverse of that, given any shared parameters."""
        assert self.pooled
        point = {
            name + BY_ANIMAL: values for name, values in self.pooled.as_point(by_animal).items()
        }
        return self.as_values(point | (shared or {}))

    def dimensions(self) -> tuple[dict[str, list[str]], dict[str, list[Any]]]:
        """The dimensions of each parameter that has any, and their coordinates."""
        dims: dict[str, list[str]] = {}
        coords: dict[str, list[Any]] = {}
        for parameter in self.parameters:
            axes: dict[str, list[Any]] = {}
            if parameter.animals:
                axes["animal"] = list(parameter.animals)
            if parameter.states:
                axes[f"{parameter.name}_of"] = [",".join(map(str, at)) for at in parameter.states]
            else:
                for i, size in enumerate(parameter.shape):
                    name = STATE_AXES[i] if self.has_states else f"{parameter.name}_dim_{i}"
                    axes[name] = list(range(size))
            coords |= axes
            if axes:
                dims[parameter.name] = list(axes)
        return dims, coords


def split(shapes: Mapping[str, tuple[int, ...]], flat: Tensor) -> Point:
    """Cut the last axis into arrays of these shapes."""
    point, start = {}, 0
    for name, shape in shapes.items():
        part = flat[..., start : start + prod(shape)] if shape else flat[..., start]
        if len(shape) > 1:
            part = part.reshape((*(part.shape[i] for i in range(part.ndim - 1)), *shape))
        point[name], start = part, start + prod(shape)
    return point
