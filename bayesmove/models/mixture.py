"""Mixtures: by default of two exponentials, the composite Brownian walk."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

import numpy as np
import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.models.base import LowestBound, Model, Ordering, Point
from bayesmove.models.data import Bounds, Data
from bayesmove.models.exponential import Exponential
from bayesmove.models.formulas import log_sum_exp
from bayesmove.models.kernel_op import KernelLikelihood
from bayesmove.models.parameters import ZERO_MASS, Parameter, shares
from bayesmove.models.partitions import partitions
from bayesmove.models.symbolic import Tensor
from bayesmove.models.turns import DEFAULT_TURNS, TURNS
from bayesmove.observations.observations import Observations

# The samplers weigh every numbering of the components.
MOST_COMPONENTS = 6
NUMBERS = dict(enumerate(["two", "three", "four", "five", "six"], 2))
_OF_EVERY_COMPONENT = (
    *dict.fromkeys(p.name for law in (DEFAULT_TURNS, *TURNS.values()) for p in law.parameters),
    ZERO_MASS.name,
)
_UNBOUNDED = Bounds(1.0, None, None)


@dataclass(frozen=True)
class Mixture(Model):
    """Density Σ weight[i] f_i(x), with each component f_i normalised on the support.

    So `weight[i]` is a component's share of the values kept. Each has its own parameters of turns
    and mass at zero, and one component gives both a step's length and its turn.
    """

    components: tuple[Model, ...] = (Exponential(), Exponential())

    def __post_init__(self) -> None:
        if not 2 <= len(self.components) <= MOST_COMPONENTS:
            raise InputError(f"A mixture or HMM has from 2 to {MOST_COMPONENTS} components.")
        if any(each.parts for each in self.components):
            raise InputError("A component must be a single distribution, such as gamma.")
        if sum(n > 1 for n in Counter(self.components).values()) > 1:
            raise InputError("Only one kind of component may be repeated.")

    @property
    def name(self) -> str:
        return ":".join(filter(None, self._words("mixture")))

    @property
    def description(self) -> str:
        if len(set(self.components)) > 1:
            return f"a mixture of {' and '.join(each.description for each in self.components)}"
        return f"a mixture of {NUMBERS[self.n_components]} {self.components[0].name}s"

    @property
    def n_components(self) -> int:
        return len(self.components)

    @property
    def parts(self) -> tuple[Model, ...]:
        return self.components

    @property
    def levy_exponent(self) -> str | None:
        pairs = zip(self.components, self._names, strict=True)
        return next((names[key] for each, names in pairs if (key := each.levy_exponent)), None)

    @property
    def lowest_bound(self) -> LowestBound:
        return max(
            (each.lowest_bound for each in self.components), key=("any", "zero", "positive").index
        )

    @cached_property
    def ordering(self) -> Ordering | None:
        kind, n = Counter(self.components).most_common(1)[0]
        states = tuple(i for i, each in enumerate(self.components) if each == kind)
        name, is_rising = kind.numbered_by
        return Ordering(self._names[states[0]][name], is_rising, states) if n > 1 else None

    def contains(self, other: Model) -> bool:
        def holds(own: Model, theirs: Model) -> bool:
            return own.name == theirs.name or own.contains(theirs)

        if other.name == self.name or other.turns != self.turns or other.pooled is not other:
            return False
        wanted = other.parts or (other,)
        return (self.has_memory or not other.has_memory) and any(
            all(map(holds, own, wanted)) for own in permutations(self.components, len(wanted))
        )

    def verify(self, point: Point, observations: Observations) -> None:
        for i, each in enumerate(self.components):
            each.verify(self.own(point, i), observations)

    def length_parameters(self, bounds: Bounds) -> list[Parameter]:
        found: dict[str, Parameter] = {}
        for each, names in zip(self.components, self._names, strict=True):
            for parameter in each.component_parameters(bounds):
                name = names[parameter.name]
                owners = self._owners[name]
                states = () if len(owners) == self.n_components else tuple((i,) for i in owners)
                found[name] = replace(parameter, name=name, shape=(len(owners),), states=states)
        return [*found.values(), *self.mixing_parameters()]

    def mixing_parameters(self) -> list[Parameter]:
        return [shares("weight", (self.n_components,))]

    def other_parameters(self, data: Data) -> list[Parameter]:
        return [replace(p, shape=(self.n_components,)) for p in super().other_parameters(data)]

    def weights(self, point: Point) -> Tensor:
        return point["weight"]

    def centring_weights(self, point: Point) -> dict[str, Tensor]:
        if len(set(self.components)) > 1:
            return {}
        names = [*self._owners, *_OF_EVERY_COMPONENT]
        return {name: self.weights(point) for name in names if name in point}

    def own(self, point: Point, i: int) -> Point:
        """One component's parameters, under the names that it knows."""
        names = self._names[i].items()
        found = {key: point[name][..., self._owners[name].index(i)] for key, name in names}
        return found | {key: point[key][..., i] for key in _OF_EVERY_COMPONENT if key in point}

    def starts(self, observations: Observations, rows: BoolArray | None = None) -> Iterator[Point]:
        # Identical components, so that the maximum is never below the single component's.
        yield self.start_from(np.full(len(observations.length), -1), observations)
        for labels in self.assigned(partitions(observations, self.n_components)):
            yield self.start_from(labels, observations)

    def assigned(self, labellings: Iterator[IntArray]) -> Iterator[IntArray]:
        """Each labelling, with unlike components tried in every place."""
        shifts = range(self.n_components if len(set(self.components)) > 1 else 1)
        for labels in labellings:
            yield from (np.where(labels < 0, -1, (labels + n) % self.n_components) for n in shifts)

    def start_from(self, labels: IntArray, observations: Observations) -> Point:
        groups = [labels == i for i in range(self.n_components)]
        sizes = np.array([max(observations.count[rows].sum(), 1) for rows in groups])
        point: Point = {}
        for each, names, rows in zip(self._turning, self._names, groups, strict=True):
            for key, value in next(
                each.starts(observations, rows if rows.any() else ~rows)
            ).items():
                point.setdefault(names.get(key, key), []).append(value)
        return {name: np.array(each) for name, each in point.items()} | {
            "weight": sizes / sizes.sum()
        }

    def simulate(
        self, point: Point, like: Observations, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        which = self.draw_components(point, like, rng)
        found = np.empty((2, len(which)))
        for i, each in enumerate(self._turning):
            if n := int((which == i).sum()):
                found[:, which == i] = each.draw(self.own(point, i), n, like, rng)
        return found[0], found[1]

    def draw_components(
        self, point: Point, like: Observations, rng: np.random.Generator
    ) -> IntArray:
        return np.searchsorted(np.cumsum(point["weight"][:-1]), rng.random(like.n_simulated))

    def each_component(
        self, formula: Callable[[Model, Point], Tensor], point: Point
    ) -> list[Tensor]:
        """A formula for each component at its own parameters."""
        return [formula(each, self.own(point, i)) for i, each in enumerate(self._turning)]

    def log_density(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        terms = self.each_component(lambda each, own: each.log_density(x, bounds, own), point)
        return _mix(self._weights_above_zero(point), terms)

    def log_survival(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        terms = self.each_component(lambda each, own: each.log_survival(x, bounds, own), point)
        return _mix(self._weights_above_zero(point), terms)

    def log_lengths(self, point: Point, data: Data) -> Tensor:
        terms = self.each_component(lambda each, own: each.log_lengths(own, data), point)
        return _mix(self.weights(point), terms)

    def log_rows(self, point: Point, data: Data) -> Tensor:
        return _mix(self.weights(point), self.log_rows_by_component(point, data))

    def log_rows_by_component(self, point: Point, data: Data) -> list[Tensor]:
        """log p(length_t, angle_t | component)."""
        return self.each_component(lambda each, own: each.log_rows(own, data), point)

    def log_likelihood(self, point: Point, data: Data) -> Tensor:
        logs = enumerate(self.log_rows_by_component(point, data))
        terms = pt.stack([pt.log(point["weight"][i]) + each for i, each in logs])
        return KernelLikelihood("mixture_likelihood", self.n_components)(
            data.with_gradients, terms, data.multiplicity
        )[0]

    def _weights_above_zero(self, point: Point) -> Tensor:
        if ZERO_MASS.name not in point:
            return self.weights(point)
        weights = self.weights(point) * (1 - point[ZERO_MASS.name])
        return weights / weights.sum(axis=-1, keepdims=True)

    def _words(self, kind: str) -> list[str | None]:
        """The parts of the name, which `find_model` reads back."""
        names = [each.name for each in self.components]
        if len(set(names)) > 1:
            return [kind, "+".join(names), self.turns]
        lengths = names[0] if names[0] != Exponential.name else None
        return [kind + f"{self.n_components}" * (self.n_components > 2), lengths, self.turns]

    @cached_property
    def _turning(self) -> list[Model]:
        return [replace(each, turns=self.turns) for each in self.components]

    @cached_property
    def _names(self) -> list[dict[str, str]]:
        """For each component, the name here of each of its parameters.

        Unlike components share a vector only where the parameter is the same in all but place.
        """
        declared = [each.component_parameters(_UNBOUNDED) for each in self.components]
        meanings = Counter(p.name for p in {p for own in declared for p in own})
        return [
            {p.name: p.name if meanings[p.name] == 1 else f"{p.name}_{each.name}" for p in own}
            for each, own in zip(self.components, declared, strict=True)
        ]

    @cached_property
    def _owners(self) -> dict[str, list[int]]:
        owners: dict[str, list[int]] = {}
        for i, names in enumerate(self._names):
            for name in names.values():
                owners.setdefault(name, []).append(i)
        return owners


def _mix(weights: Tensor, logs: list[Tensor]) -> Tensor:
    """log Σ weights[i] exp(logs[i])."""
    return log_sum_exp([pt.log(weights[..., i]) + each for i, each in enumerate(logs)])
