"""The observations that a comparison scores."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.observations.support import Support
from bayesmove.tracks.samples import Sample

type Angles = Literal["fitted", "von_mises", "wrapped_cauchy", "uniform", "none"]

CONDITIONED = "equal to xmin, which was taken from the data"
BELOW, ABOVE = "below xmin", "above xmax"


@dataclass(frozen=True, eq=False, repr=False)
class Observations:
    """One row for each step of a sequence, or for each distinct value.

    Attributes:
        length: The value or step length; NaN where it is not scored.
        angle: The turn at the start of the step; NaN where it is not scored.
        count: How many observations the row stands for.
        censored: True where the length is only a lower limit.
        starts_segment: True where a sequence starts afresh. None for unordered values.
        scale: The reference length against which priors are stated.
        n_animals: How many animals have a length that is scored.
        index: For each row, an item of `sample` that it stands for.
        row_of: For each item of `sample`, its row, or -1.
        fate: For each item of `sample`, "scored" or why its length is not.
        left_out: Lengths that are not scored, by reason.
        zeros: True where a length of zero is scored, by a mass there. `length` is then NaN.
        covariates: By name, standardised, each at the row after: it moves the chain into that one.
    """

    length: FloatArray
    angle: FloatArray
    count: FloatArray
    censored: BoolArray
    starts_segment: BoolArray | None
    support: Support
    angles: Angles
    scale: float
    n_animals: int
    sample: Sample
    index: IntArray
    row_of: IntArray
    fate: pd.Categorical
    left_out: dict[str, int]
    notes: list[str]
    zeros: BoolArray | None = None
    covariates: dict[str, FloatArray] = field(default_factory=dict)

    @cached_property
    def has_length(self) -> BoolArray:
        return np.isfinite(self.length)

    @cached_property
    def is_zero(self) -> BoolArray:
        return np.zeros(len(self.length), bool) if self.zeros is None else self.zeros

    @cached_property
    def has_angle(self) -> BoolArray:
        return np.isfinite(self.angle)

    @cached_property
    def scored_count(self) -> FloatArray:
        """`count`, but 0 for a row with nothing to score, through which a chain merely runs."""
        return self.count * (self.has_length | self.has_angle | self.is_zero)

    @property
    def n(self) -> int:
        """The number of lengths scored by a density."""
        return int(self.count[self.has_length].sum())

    @property
    def n_zeros(self) -> int:
        return int(self.count[self.is_zero].sum())

    @property
    def n_scored(self) -> int:
        return self.n + self.n_zeros

    @property
    def n_simulated(self) -> int:
        """How many lengths a replicate needs: a sequence runs through its missing steps too."""
        return self.n_scored if self.starts_segment is None else len(self.length)

    @property
    def n_angles(self) -> int:
        return int(self.has_angle.sum())

    @property
    def share_kept(self) -> float:
        """The share of the positive lengths that lie within the bounds."""
        outside = sum(self.left_out.get(reason, 0) for reason in (BELOW, ABOVE))
        return 1 - outside / (self.n + outside + self.left_out.get(CONDITIONED, 0))

    @cached_property
    def excess(self) -> FloatArray:
        """How far each scored length lies above the lower end of the support."""
        return self.length[self.has_length] - self.support.lower

    def rows(self, which: IntArray | slice) -> "Observations":
        """Some of the rows, as observations to fit or simulate."""
        by_row = ("length", "angle", "count", "censored", "index", "starts_segment", "zeros")
        own = {name: each[which] for name in by_row if (each := getattr(self, name)) is not None}
        covariates = {name: each[which] for name, each in self.covariates.items()}
        return replace(self, covariates=covariates, **own)

    def without(self, held_out: np.ndarray) -> "Observations":
        """The same rows, with so many observations of each no longer scored."""
        is_gone = held_out >= self.count
        return replace(
            self,
            length=np.where(is_gone, np.nan, self.length),
            angle=np.where(is_gone, np.nan, self.angle),
            count=np.where(is_gone, 1, self.count - held_out),
            zeros=None if self.zeros is None else self.zeros & ~is_gone,
        )

    def animals_apart(self) -> "Observations":
        """The same observations, with each row one animal's. Steps already are."""
        if self.starts_segment is not None or self.sample.animals is None:
            return self
        items = np.flatnonzero(self.row_of >= 0)
        keys = (
            self.sample.animals.codes[items].astype(np.int64) * len(self.length)
            + self.row_of[items]
        )
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        row_of = np.full(len(self.sample), -1)
        row_of[items] = inverse
        count = np.bincount(inverse, self.sample.count[items]).astype(np.float64)
        return replace(
            self.rows(self.row_of[items[first]]), count=count, index=items[first], row_of=row_of
        )

    @cached_property
    def animal_rows(self) -> dict[str, IntArray]:
        """The rows of each animal, once animals are apart."""
        if self.sample.animals is None:
            return {"": np.arange(len(self.length))}
        animals = self.sample.animals[self.index]
        found = pd.Series(animals).groupby(animals, observed=True).indices
        return {str(name): rows for name, rows in found.items()}

    def place(self, row: int) -> str:
        """Where a row came from, and its length."""
        length = f" (length {self.length[row]:.6g})" if self.has_length[row] else ""
        return self.sample.place(int(self.index[row])) + length

    def __repr__(self) -> str:
        return f"<Observations: {self.n:,} lengths, {self.n_angles:,} angles, {self.support}>"


def standardised(values: FloatArray, among: FloatArray) -> FloatArray:
    return (values - among.mean()) / among.std(ddof=1)
