"""A law for each stream in each state, with their parameters gathered into vectors over states."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.laws.law import Law
from bayesmove.laws.length import ITEM, LengthLaw
from bayesmove.laws.zero_mass import WithZeroMass
from bayesmove.models.data import Data
from bayesmove.observations.observations import Observations
from bayesmove.observations.streams import LENGTH
from bayesmove.problem.layout import Symmetry
from bayesmove.problem.parameters import Parameter
from bayesmove.symbolic import Point, Tensor


@dataclass(frozen=True)
class Emissions:
    """Given its state, a row's streams are independent.

    Attributes:
        lengths: The law of the positive lengths in each state.
        others: Each further stream and its law, which all states share.
        is_bounded: Whether the lengths have an upper bound.
    """

    lengths: tuple[LengthLaw, ...]
    others: tuple[tuple[str, Law], ...] = ()
    is_bounded: bool = False
    has_zero_mass: bool = False

    @cached_property
    def laws(self) -> list[dict[str, Law]]:
        """For each state, by stream."""
        return [
            {LENGTH: WithZeroMass(law) if self.has_zero_mass else law, **dict(self.others)}
            for law in self.lengths
        ]

    @property
    def are_alike(self) -> bool:
        return len(set(self.lengths)) == 1

    def parameters_of(self, law: Law) -> list[Parameter]:
        return law.parameters(is_bounded=self.is_bounded, is_component=len(self.lengths) > 1)

    @cached_property
    def _declared(self) -> list[list[Parameter]]:
        """For each state. The mass at zero, which wraps the law of lengths, comes last."""
        declared = []
        for positive, laws in zip(self.lengths, self.laws, strict=True):
            in_order = [positive, *dict(self.others).values(), laws[LENGTH]]
            declared.append(
                list({p.name: p for law in in_order for p in self.parameters_of(law)}.values())
            )
        return declared

    @cached_property
    def names(self) -> list[dict[str, str]]:
        """For each state, the name here of each parameter of its laws.

        Unlike laws share a vector only where the parameter is the same in all but place.
        """
        meanings = Counter(p.name for p in {p for state in self._declared for p in state})
        return [
            {p.name: p.name if meanings[p.name] == 1 else f"{p.name}_{law.name}" for p in state}
            for law, state in zip(self.lengths, self._declared, strict=True)
        ]

    @cached_property
    def _owners(self) -> dict[str, list[int]]:
        owners: dict[str, list[int]] = {}
        for state, names in enumerate(self.names):
            for name in names.values():
                owners.setdefault(name, []).append(state)
        return owners

    @cached_property
    def parameters(self) -> list[Parameter]:
        if len(self.lengths) == 1:
            return self._declared[0]
        gathered = {}
        for declared, names in zip(self._declared, self.names, strict=True):
            for parameter in declared:
                name = names[parameter.name]
                owners = self._owners[name]
                states = () if len(owners) == len(self.lengths) else tuple((i,) for i in owners)
                gathered[name] = replace(parameter, name=name, shape=(len(owners),), states=states)
        return list(gathered.values())

    @cached_property
    def length_names(self) -> set[str]:
        """Those of the parameters of the positive lengths."""
        pairs = zip(self.lengths, self.names, strict=True)
        return {names[p.name] for law, names in pairs for p in self.parameters_of(law)}

    @cached_property
    def symmetry(self) -> Symmetry | None:
        repeated, n = Counter(self.lengths).most_common(1)[0]
        states = tuple(i for i, law in enumerate(self.lengths) if law == repeated)
        size, grows_with_size = repeated.size
        return Symmetry(states, self.names[states[0]][size], grows_with_size) if n > 1 else None

    def in_state(self, point: Point, state: int) -> Point:
        """One state's parameters, where the point has them, as its laws name them."""
        names = {law_name: name for law_name, name in self.names[state].items() if name in point}
        if len(self.lengths) == 1:
            return {name: point[name] for name in (*names, ITEM) if name in point}
        return {
            law_name: point[n][..., self._owners[n].index(state)] for law_name, n in names.items()
        }

    def log_terms(self, point: Point, data: Data) -> list[list[Tensor]]:
        """By state, the log-likelihoods of the first stream, of the first two, and so on."""
        by_state = []
        for state, laws in enumerate(self.laws):
            totals: list[Tensor] = []
            for stream, law in laws.items():
                terms = law.log_terms(self.in_state(point, state), data.streams[stream])
                totals.append(totals[-1] + terms if totals else terms)
            by_state.append(totals)
        return by_state

    def guesses(self, observations: Observations, states: IntArray) -> Iterator[Point]:
        """From rows that are sorted into states. A single state tries all its laws' guesses."""
        if len(self.lengths) == 1:
            for parts in product(
                *(law.guesses(observations, None) for law in self.laws[0].values())
            ):
                yield {name: value for part in parts for name, value in part.items()}
            return
        point: Point = {}
        for state, (laws, names) in enumerate(zip(self.laws, self.names, strict=True)):
            rows = states == state
            for law in laws.values():
                for name, value in next(
                    law.guesses(observations, rows if rows.any() else None)
                ).items():
                    point.setdefault(names[name], []).append(value)
        yield {name: np.array(values) for name, values in point.items()}

    def draw(
        self, point: Point, states: IntArray, like: Observations, rng: np.random.Generator
    ) -> dict[str, FloatArray]:
        """By stream, a value for each of some rows whose states are given."""
        drawn = {stream: np.empty(len(states)) for stream in self.laws[0]}
        for state, laws in enumerate(self.laws):
            rows, in_state = states == state, self.in_state(point, state)
            for stream, law in laws.items() if rows.any() else ():
                drawn[stream][rows] = law.draw(in_state, int(rows.sum()), like.streams[stream], rng)
        return drawn
