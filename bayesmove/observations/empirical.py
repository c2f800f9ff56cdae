"""The observed distribution of lengths, allowing for censoring."""

from typing import NamedTuple

import numpy as np

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.observations.observations import Observations


class Tally(NamedTuple):
    """The distinct lengths in order, with how many were seen to end and how many were censored."""

    values: FloatArray
    ended: FloatArray
    censored: FloatArray

    @classmethod
    def of(cls, observations: Observations) -> Tally:
        scored = observations.has_length
        values, which = np.unique(observations.length[scored], return_inverse=True)
        count, is_censored = observations.count[scored], observations.censored[scored]
        return cls(
            values, *(np.bincount(which, count * flags) for flags in (~is_censored, is_censored))
        )

    @property
    def reaching(self) -> FloatArray:
        """How many lengths are at least each value."""
        return np.cumsum((self.ended + self.censored)[::-1])[::-1]

    def survival(self) -> FloatArray:
        """Kaplan–Meier's P(X ≥ value), and then P(X > the last value)."""
        # A value censored in a bin is known only to have reached it, so is not at risk there.
        at_risk = np.maximum(self.reaching - self.censored, 1)
        return np.concatenate([[1.0], np.cumprod(1 - self.ended / at_risk)])

    def still_watched(self) -> FloatArray:
        """The same estimate for the length at which observation stops."""
        return np.concatenate([[1.0], np.cumprod(1 - self.censored / np.maximum(self.reaching, 1))])


def as_recorded(
    lengths: FloatArray, like: Observations, rng: np.random.Generator
) -> tuple[FloatArray, BoolArray]:
    """Simulated lengths, binned and censored as the real ones were, and which are censored."""
    support = like.support
    is_zero = (lengths == 0) & like.has_zero_mass
    lengths = np.where(is_zero, 0.0, support.to_bins(lengths))
    if support.edges:
        return lengths, lengths > support.edges[-1]
    if not like.censored.any():
        return lengths, np.zeros(len(lengths), bool)
    tally = Tally.of(like)
    which = np.searchsorted(1 - tally.still_watched()[1:], rng.random(len(lengths)), "right")
    stops = np.append(tally.values, np.inf)[which]
    censored = (lengths >= stops - support.bin_width / 2) & ~is_zero
    return np.where(censored, stops, lengths), censored
