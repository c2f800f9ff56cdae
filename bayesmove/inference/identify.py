"""What tells the states of a fit apart, and so how they are to be numbered."""

from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.inference.objective import Objective
from bayesmove.inference.optimise import covariance_root, curvature
from bayesmove.problem.labelling import Labelling

# In standard errors: a difference that no draw would reverse, and one that is more than chance.
_SURE, _REAL = 6.0, 3.0
_WIDEST = 3.0


class Identification(NamedTuple):
    """`ordered` has runs of coordinates that must not rise, where only size tells states apart."""

    labelling: Labelling
    ordered: list[IntArray]


def identify(objective: Objective, best: FloatArray, has_spare_state: bool) -> Identification:
    """`best` is the maximum, with its states in order of size."""
    layout, by_size = objective.layout, Labelling(objective.layout)
    if not layout.symmetry:
        return Identification(by_size, [])
    places, n = by_size.by_state, len(layout.symmetry.states)
    centres, slopes = map(
        np.array, zip(*(objective.linked(best, i) for i in range(len(best))), strict=True)
    )
    root = slopes @ covariance_root(curvature(objective, best), _WIDEST)

    def needs_more_than_size(first: int, second: int) -> bool:
        ones, others = places[:, first], places[:, second]
        errors = np.linalg.norm(root[ones] - root[others], axis=1)
        by_size, *by_others = abs(centres[ones] - centres[others]) / np.maximum(errors, 1e-12)
        return by_size < _SURE and max(by_others, default=0) > max(_REAL, by_size)

    # If one of only two states is spare, whatever seems to tell them apart is chance.
    is_real = n > 2 or not has_spare_state
    apart = {pair for pair in combinations(range(n), 2) if is_real and needs_more_than_size(*pair)}
    runs = np.split(places[0], [j for i, j in pairwise(range(n)) if (i, j) in apart])
    ordered = [
        run[::-1] if layout.symmetry.grows_with_size else run for run in runs if len(run) > 1
    ]
    # A spare state wanders through the order of sizes, and would displace the real ones.
    if not (apart or (has_spare_state and n > 2)):
        return Identification(by_size, ordered)
    pivot = np.array([centres, np.linalg.norm(root, axis=1)])
    return Identification(Labelling(layout, pivot), ordered)
