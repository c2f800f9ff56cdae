"""All that inference knows of a model and its data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, Self

import pymc as pm

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.observations.observations import Extent
from bayesmove.problem.layout import Layout
from bayesmove.symbolic import Point, Tensor


class Terms(NamedTuple):
    """Pointwise log-likelihoods of a run of rows, each of shape (draws, rows)."""

    rows: slice
    joint: FloatArray  # log p(y_t | earlier y); sums to the log-likelihood
    lengths: FloatArray  # log p(length_t | earlier y)
    two_sided: FloatArray | None  # log p(y_t | all other y), for a model with memory

    def of_row(self, row: int) -> Terms:
        """Those of one row of the data, as vectors of draws."""
        column = row - self.rows.start
        two_sided = None if self.two_sided is None else self.two_sided[:, column]
        return Terms(slice(row, row + 1), self.joint[:, column], self.lengths[:, column], two_sided)


class Graph(NamedTuple):
    """A PyMC model, with handles on its parts. Dicts are by parameter.

    Attributes:
        free: The free variable behind each parameter.
        point: Each parameter in the user's units, with states in no order.
        linked: The same on the scale of its link, for those that vary between groups.
        to_free: From any point of tensors, the values of the free variables there.
        scale: The data variable that holds the reference length.
    """

    pymc: pm.Model
    free: Point
    point: Point
    linked: Point
    to_free: Callable[[Point], Point]
    scale: Tensor


class Anchors(NamedTuple):
    """Logs of the lower bound and of the mean length, over the reference length."""

    log_lower: Tensor
    log_mean: Tensor


class Group(NamedTuple):
    """Some `rows`, and the problem that they are alone."""

    rows: IntArray
    problem: Problem


class Problem(ABC):
    """A PyMC model with pointwise terms, on data that can be changed without compiling again."""

    @property
    @abstractmethod
    def layout(self) -> Layout: ...

    @property
    @abstractmethod
    def key(self) -> Hashable:
        """Equal for problems that differ only in the numbers in `data`."""

    @property
    @abstractmethod
    def data(self) -> Any:
        """Arrays in a nest of dicts and tuples."""

    @property
    @abstractmethod
    def count(self) -> FloatArray:
        """How many observations are scored in each row."""

    @property
    @abstractmethod
    def extent(self) -> Extent: ...

    @abstractmethod
    def graph(self) -> Graph: ...

    @abstractmethod
    def log_likelihood(self, point: Point, data: Any, with_gradients: Tensor) -> Tensor:
        """The sum of the observed variables' terms, in the form that is quickest to compute."""

    @abstractmethod
    def terms(self, draws: Point) -> Iterator[Terms]:
        """Pointwise log-likelihoods, a few rows at a time. Draws are along each first axis."""

    @abstractmethod
    def starts(self) -> Iterator[Point]:
        """Points from which to search for the maximum. They depend on the data alone."""

    @abstractmethod
    def with_a_state_unused(self, point: Point) -> Iterator[Point]:
        """The point with each state in turn given a probability of zero."""

    @abstractmethod
    def spikes(self) -> BoolArray:
        """The ends of each value's domain at which a density collapses, as (values, 2)."""

    @abstractmethod
    def centring_weights(self, point: Point) -> dict[str, Tensor]:
        """For each vector whose weighted mean is better known than its entries, those weights.

        The sampler can then move along that mean. The weights must not depend on such a vector.
        """

    @property
    @abstractmethod
    def anchors(self) -> Anchors: ...

    @abstractmethod
    def from_straight(self, position: Point, anchors: Anchors) -> tuple[Point, Tensor]:
        """PyMC's unconstrained variables and a log Jacobian, from ones with no curved ridge."""

    @abstractmethod
    def to_straight(self, unconstrained: Point, anchors: Anchors) -> Point: ...

    @abstractmethod
    def verify(self, point: Point) -> None:
        """Raise FitError if the density cannot be trusted at a fitted point."""

    @abstractmethod
    def require_pinned(self, maximum: Point) -> None:
        """Raise NoMaximumError if K would count a parameter that the scored rows cannot fix."""

    @abstractmethod
    def require_enough(self) -> None:
        """Raise FitError if the rows are too few, or too alike, to estimate the parameters."""

    @abstractmethod
    def smallest(self) -> Self:
        """The same with as few rows as keep its `key`."""

    @abstractmethod
    def without(self, held_out: FloatArray) -> Self:
        """The same with so many observations of each row no longer scored."""

    @abstractmethod
    def without_term(self, row: int) -> list[tuple[int, Self]]:
        """Problems whose log-likelihoods, added (1) and subtracted (-1), lack one row's term."""

    @property
    @abstractmethod
    def groups(self) -> dict[str, Group]:
        """Sets of rows with parameters of their own, which share nothing or one population."""

    @property
    @abstractmethod
    def pooled(self) -> Problem:
        """All the rows under one group's model."""

    @abstractmethod
    def among(self, groups: list[str]) -> Self:
        """The same model for some of the groups."""

    @property
    def is_separable(self) -> bool:
        return bool(self.groups) and not self.layout.shared_labels

    @property
    def is_hierarchical(self) -> bool:
        return bool(self.groups) and not self.is_separable
