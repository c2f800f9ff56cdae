"""Spells of like steps, such as bouts, and what was seen of their ends."""

from typing import NamedTuple

import numpy as np

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.tracks.samples import changes


class Spells(NamedTuple):
    first: IntArray
    state: FloatArray
    total: FloatArray
    start_seen: BoolArray
    end_seen: BoolArray


def find_spells(state: FloatArray, amount: FloatArray) -> Spells:
    """Sum `amount` over each run of one state. NaN is a break, next to which no end is seen."""
    first = np.flatnonzero(changes(state))
    states = state[first]
    is_known = np.concatenate([[False], np.isfinite(states), [False]])
    spells = (first, states, np.add.reduceat(amount, first), is_known[:-2], is_known[2:])
    return Spells(*(column[is_known[1:-1]] for column in spells))
