"""Numbering states that could swap, so that state 0 is the same one in every draw.

States are numbered by the size of their steps. Where that does not tell them apart, each draw
takes the numbering that brings all its parameters closest to a *pivot*, the maximum likelihood.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.problem.layout import Layout
from bayesmove.symbolic import Tensor, namespace

# Distances are those of Student's t, so that no one parameter can outvote the rest.
_DEGREES = 4.0


@dataclass(frozen=True, eq=False)
class Labelling:
    """`pivot` has a row of centres and one of standard errors, on each value's `entry_link`.

    Where it is NaN, or None, the size of the steps decides.
    """

    layout: Layout
    pivot: FloatArray | None = None

    def relabel(self, values: Tensor) -> Tensor:
        """The values, along a last axis, with the states in their reported order."""
        layout, xp = self.layout, namespace(values)
        if layout.pooled and not layout.shared_labels:
            pivot = None if self.pivot is None else layout.by_animal(self.pivot)
            return layout.from_animals(
                Labelling(layout.pooled, pivot).relabel(layout.by_animal(values))
            )
        if not layout.symmetry:
            return values
        states = np.arange(len(layout.symmetry.states))
        best = self._costs(values)[..., states, self.orders].sum(axis=-1).argmin(axis=-1)
        sources = xp.take(self.sources, best, axis=0)
        return xp.take_along_axis(values, sources, axis=-1)

    def _costs(self, values: Tensor) -> Tensor:
        """The cost of giving each number (last axis but one) to each state (last axis)."""
        assert self.layout.symmetry
        xp, places = namespace(values), self.by_state
        with np.errstate(divide="ignore"):
            linked = [
                self.layout.domains[at[0]].entry_link.forward(values[..., at]) for at in places
            ]
        linked = [xp.clip(feature, -1e6, 1e6)[..., None, :] for feature in linked]
        # By the rearrangement inequality, the cheapest order is the sorted one.
        numbers = np.arange(places.shape[1])[:, None]
        by_size = linked[0] * (-numbers if self.layout.symmetry.grows_with_size else numbers)
        if self.pivot is None or np.isnan(self.pivot).all():
            return by_size
        centres, errors = (np.moveaxis(row[..., places], -2, 0)[..., None] for row in self.pivot)
        by_distance = sum(
            xp.log1p(((feature - centre) / error) ** 2 / _DEGREES)
            for feature, centre, error in zip(linked, centres, errors, strict=True)
        )
        return xp.where(np.isnan(errors[0]), by_size, by_distance)

    @cached_property
    def orders(self) -> IntArray:
        """Every numbering of the like states, the present one first."""
        n = len(self.layout.symmetry.states) if self.layout.symmetry else 0
        return np.array(list(permutations(range(n))), np.int64)

    @cached_property
    def sources(self) -> IntArray:
        """For each numbering, where each value comes from."""
        like = self.layout.symmetry.states if self.layout.symmetry else ()
        keys = [
            (parameter.name, animal, at)
            for parameter in self.layout.parameters
            for animal in parameter.animals or [""]
            for at in parameter.entries
        ]
        place = {key: i for i, key in enumerate(keys)}
        fixed = {p.name for p in self.layout.parameters if not p.follows_states}
        sources = []
        for order in self.orders:
            moved = dict(zip(like, (like[i] for i in order), strict=True))
            sources.append(
                [
                    place[name, animal, at if name in fixed else tuple(moved.get(i, i) for i in at)]
                    for name, animal, at in keys
                ]
            )
        return np.array(sources)

    @cached_property
    def by_state(self) -> IntArray:
        """The places of what describes one state alone, as (features, states), the size first."""
        symmetry = self.layout.symmetry
        assert symmetry
        features, start = {}, 0
        for parameter in self.layout.parameters:
            places = [(state,) * len(parameter.entries[0]) for state in symmetry.states]
            if parameter.role == "plain" and set(places) <= set(parameter.entries) - {()}:
                features[parameter.name] = [start + parameter.entries.index(at) for at in places]
            start += len(parameter.labels)
        return np.array([features.pop(symmetry.size), *features.values()])
