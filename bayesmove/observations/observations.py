"""The observations that a comparison scores."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.observations.support import Support
from bayesmove.tracks.samples import Sample

type Angles = Literal["fitted", "uniform", "none"]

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

    @cached_property
    def has_length(self) -> BoolArray:
        return np.isfinite(self.length)

    @cached_property
    def has_angle(self) -> BoolArray:
        return np.isfinite(self.angle)

    @cached_property
    def scored_count(self) -> FloatArray:
        """`count`, but 0 for a row with nothing to score, through which a chain merely runs."""
        return self.count * (self.has_length | self.has_angle)

    @property
    def n(self) -> int:
        """The number of lengths scored."""
        return int(self.count[self.has_length].sum())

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

    def rows(self, which: IntArray) -> "Observations":
        """Some of the rows, as observations to fit or simulate."""
        starts = self.starts_segment
        by_row = ("length", "angle", "count", "censored", "index")
        own = {name: getattr(self, name)[which] for name in by_row}
        return replace(self, starts_segment=None if starts is None else starts[which], **own)

    def place(self, row: int) -> str:
        """Where a row came from, and its length."""
        length = f" (length {self.length[row]:.6g})" if self.has_length[row] else ""
        return self.sample.place(int(self.index[row])) + length

    def __repr__(self) -> str:
        return f"<Observations: {self.n:,} lengths, {self.n_angles:,} angles, {self.support}>"
