"""The observations that a comparison scores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.observations.grid import turn_errors
from bayesmove.observations.streams import ANGLE, LENGTH, Stream
from bayesmove.observations.support import Support
from bayesmove.tracks.resolution import Cell
from bayesmove.tracks.samples import Sample

CONDITIONED = "equal to xmin, which was taken from the data"
BELOW, ABOVE = "below xmin", "above xmax"


class Extent(NamedTuple):
    """The sizes in a set of lengths, against which priors and searches are set.

    Attributes:
        scale: The reference length of the priors.
        finest: The width of a bin, or else the least distance above the lower bound.
        widest: The greatest distance above the lower bound.
    """

    scale: float
    finest: float
    widest: float

    @classmethod
    def of(cls, lengths: Stream, scale: float) -> Extent:
        assert lengths.support
        is_zero = (lengths.values == 0) & lengths.has_zero_mass
        excess = lengths.values[lengths.is_scored & ~is_zero] - lengths.support.lower
        return cls(scale, lengths.support.bin_width or excess[excess > 0].min(), excess.max())


@dataclass(frozen=True, eq=False, repr=False)
class Observations:
    """One row for each step of a sequence, or for each distinct value.

    Attributes:
        streams: What is scored, by name, starting with the lengths.
        count: How many observations the row stands for.
        starts_segment: True where a sequence starts afresh. None for unordered values.
        n_animals: How many animals have a length that is scored.
        index: For each row, an item of `sample` that it stands for.
        row_of: For each item of `sample`, its row, or -1.
        fate: For each item of `sample`, "scored" or why its length is not.
        left_out: Lengths that are not scored, by reason.
        cell: That of the positions' grid, in units of length.
    """

    streams: dict[str, Stream]
    count: FloatArray
    starts_segment: BoolArray | None
    extent: Extent
    n_animals: int
    sample: Sample
    index: IntArray
    row_of: IntArray
    fate: pd.Categorical
    left_out: dict[str, int]
    notes: list[str]
    cell: Cell = ()

    def __len__(self) -> int:
        return len(self.count)

    @property
    def scale(self) -> float:
        return self.extent.scale

    @property
    def support(self) -> Support:
        """That of the lengths."""
        support = self.streams[LENGTH].support
        assert support
        return support

    @property
    def has_zero_mass(self) -> bool:
        return self.streams[LENGTH].has_zero_mass

    @property
    def feels_grid(self) -> bool:
        """Whether the grid is coarse enough to change the likelihood."""
        is_blurred = any(stream.errors is not None for stream in self.streams.values())
        return bool(self.cell and (self.support.cells or is_blurred))

    @cached_property
    def is_zero(self) -> BoolArray:
        """True where a length is scored by the mass at zero."""
        return (self.streams[LENGTH].values == 0) & self.has_zero_mass

    @cached_property
    def length(self) -> FloatArray:
        """The lengths that a density scores, and NaN in other rows."""
        values = self.streams[LENGTH].values
        return np.where(self.is_zero, np.nan, values) if self.has_zero_mass else values

    @cached_property
    def has_length(self) -> BoolArray:
        return np.isfinite(self.length)

    @cached_property
    def censored(self) -> BoolArray:
        censored = self.streams[LENGTH].censored
        return np.zeros(len(self), bool) if censored is None else censored

    @property
    def angles(self) -> str:
        """The table's law of turns, or "none"."""
        return str(self.streams[ANGLE].law) if ANGLE in self.streams else "none"

    @cached_property
    def angle(self) -> FloatArray:
        return self.streams[ANGLE].values if ANGLE in self.streams else np.full(len(self), np.nan)

    @cached_property
    def has_angle(self) -> BoolArray:
        return np.isfinite(self.angle)

    @cached_property
    def scored_count(self) -> FloatArray:
        """`count`, but 0 for a row with nothing to score, through which a chain merely runs."""
        return self.count * np.any([stream.is_scored for stream in self.streams.values()], axis=0)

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
        return self.n_scored if self.starts_segment is None else len(self)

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

    def rows(self, which: IntArray | slice) -> Observations:
        """Some of the rows, as observations to fit or simulate."""
        return replace(
            self,
            streams={name: stream.rows(which) for name, stream in self.streams.items()},
            count=self.count[which],
            index=self.index[which],
            starts_segment=None if self.starts_segment is None else self.starts_segment[which],
        )

    def with_values(self, values: Mapping[str, FloatArray]) -> Observations:
        """The same rows, with other values in some streams."""
        changed = {name: replace(self.streams[name], values=values[name]) for name in values}
        return replace(self, streams=self.streams | changed)

    def with_steps(self, values: Mapping[str, FloatArray]) -> Observations:
        """The same for other steps, whose turns have the errors that their own lengths give."""
        changed = self.with_values(values)
        if ANGLE not in self.streams or self.streams[ANGLE].errors is None:
            return changed
        errors = turn_errors(values[LENGTH], self.cell, self.support.lower)
        turns = replace(changed.streams[ANGLE], errors=errors)
        return replace(changed, streams=changed.streams | {ANGLE: turns})

    def without(self, held_out: np.ndarray) -> Observations:
        """The same rows, with so many observations of each no longer scored."""
        is_gone = held_out >= self.count
        values = {name: np.where(is_gone, np.nan, s.values) for name, s in self.streams.items()}
        return replace(self.with_values(values), count=np.where(is_gone, 1, self.count - held_out))

    def one_a_row(self) -> Observations:
        """Each row repeated as often as it was seen, for libraries that take no counts."""
        repeated = self.rows(np.repeat(np.arange(len(self)), self.count.astype(np.int64)))
        return replace(repeated, count=np.ones(len(repeated)))

    def animals_apart(self) -> Observations:
        """The same observations, with no row shared between animals."""
        return self if self.sample.animals is None else self.apart(self.sample.animals.codes)

    def apart(self, labels: np.ndarray) -> Observations:
        """The same, with no row shared by items of the sample whose labels differ."""
        if self.starts_segment is not None:
            return self
        items = np.flatnonzero(self.row_of >= 0)
        keys = labels[items].astype(np.int64) * len(self) + self.row_of[items]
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
            return {"": np.arange(len(self))}
        animals = self.sample.animals[self.index]
        rows_by_name = pd.Series(animals).groupby(animals, observed=True).indices
        return {str(name): rows for name, rows in rows_by_name.items()}

    def place(self, row: int) -> str:
        """Where a row came from, and its length."""
        length = f" (length {self.length[row]:.6g})" if self.has_length[row] else ""
        return self.sample.place(int(self.index[row])) + length

    def __repr__(self) -> str:
        return f"<Observations: {self.n:,} lengths, {self.n_angles:,} angles, {self.support}>"
