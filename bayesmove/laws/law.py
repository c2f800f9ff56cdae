"""What every law declares, and the arrays of one stream that it reads."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.observations.observations import Observations
from bayesmove.observations.streams import Stream
from bayesmove.observations.support import Support
from bayesmove.problem.parameters import Parameter
from bayesmove.symbolic import Point, Tensor


class Bounds(NamedTuple):
    """The ends of the support and the width of a bin. None means unbounded, or continuous.

    Where bins are unequal, `StreamData` has a width for each row.
    """

    lower: Tensor
    upper: Tensor | None
    width: Tensor | None

    @classmethod
    def of(cls, support: Support) -> Bounds:
        upper = None if support.xmax is None else np.array(support.upper, float)
        width = np.array(support.bin_width, float) if support.bin_width else None
        return cls(np.array(support.lower, float), upper, width)

    def left_edge(self, x: Tensor) -> Tensor:
        """Where the bin of x starts."""
        return x if self.width is None else x - self.width / 2


class StreamData(NamedTuple):
    """Arrays, or the tensors that stand for them. What the stream lacks is None.

    A row that is not scored holds `harmless`, a value whose density is finite, and a 0 in
    `is_scored` cancels its term. `item` is each row's index in the sample as it was given.
    `cells` has a row of left edges and one of right edges.
    """

    values: Tensor
    is_scored: Tensor
    harmless: Tensor
    censored_rows: Tensor | None
    bounds: Bounds | None
    item: Tensor
    cells: Tensor | None
    errors: Tensor | None

    @classmethod
    def of(cls, stream: Stream, item: np.ndarray) -> StreamData:
        support = stream.support
        harmless = (support.least or min(1.0, support.upper / 2)) if support else 0.0
        values = np.where(stream.is_scored, stream.values, harmless)
        bounds = Bounds.of(support) if support else None
        if support and bounds and support.edges:
            values = support.to_bins(values)
            bounds = bounds._replace(width=support.right(values) - support.left(values))
        censored_rows = None if stream.censored is None else np.flatnonzero(stream.censored)
        is_scored = stream.is_scored.astype(float)
        cells = np.array(support.cells).T.copy() if support and support.cells else None
        ordinary = values, is_scored, np.array(harmless, float), censored_rows, bounds, item
        return cls(*ordinary, cells, stream.errors)


@dataclass(frozen=True)
class Law(ABC):
    """The distribution of one stream in one state. It knows no other stream, state or animal."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def description(self) -> str:
        """In plain words, for the verdict and the methods."""

    @abstractmethod
    def parameters(self, *, is_bounded: bool, is_component: bool) -> list[Parameter]:
        """With their default priors.

        Args:
            is_bounded: Whether the lengths have an upper bound.
            is_component: Whether there are other states, so that this one could become a spike.
        """

    @abstractmethod
    def log_terms(self, point: Point, stream: StreamData) -> Tensor:
        """Each row's log-likelihood, and 0 where it is not scored."""

    @abstractmethod
    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        """Rough values of the parameters, for some rows or for all."""

    @abstractmethod
    def draw(self, point: Point, n: int, like: Stream, rng: np.random.Generator) -> FloatArray:
        """So many independent values, before any binning or censoring."""

    def derived(self, point: Point) -> Point:
        """The parameters in the form that is usually quoted, if that is another."""
        return {}

    def verify(self, point: Point, observations: Observations) -> None:
        """Raise FitError if the density cannot be trusted at a fitted point."""
        return
