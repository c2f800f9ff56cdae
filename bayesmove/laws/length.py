"""Laws of lengths. Each gives a kernel and its integral; bounds, bins and censoring follow."""

from abc import abstractmethod
from typing import Any, Literal

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmove.arrays import FloatArray
from bayesmove.laws.inverse import tabulated_inverse
from bayesmove.laws.law import Bounds, Law, StreamData
from bayesmove.observations.observations import Observations
from bayesmove.observations.streams import Stream
from bayesmove.observations.support import Support
from bayesmove.problem.domains import RATE
from bayesmove.problem.parameters import Parameter, Prior
from bayesmove.problem.problem import Anchors
from bayesmove.symbolic import Point, Tensor, evaluate

type LowestBound = Literal["any", "zero", "positive"]

# In a point, the items of the sample to which x belongs, for a law that varies with them.
ITEM = "(item)"
RATE_PARAMETER = Parameter("rate", RATE, Prior.of("rate × scale", pm.LogNormal, 0, 3))
SHAPE_PRIOR = Prior.of("shape", pm.LogNormal, 0, 1)


class LengthLaw(Law):
    """A density on the support of the lengths.

    Attributes:
        special_cases: The names of the laws that are special cases or limits of this one.
        levy_exponent: The parameter that must lie in (1, 3] for a Lévy walk, if there is one.
        lowest_bound: Where the support may start.
        size: The parameter by which like states are numbered, and whether steps grow with it.
        varies_by_item: Whether each observation has a law of its own.
        has_joint_prior: Whether the priors come from `joint_prior`, and not one by one.
        why_no_evidence: Why its marginal likelihood could not be trusted, if so.
    """

    special_cases: frozenset[str] = frozenset()
    levy_exponent: str | None = None
    lowest_bound: LowestBound = "any"
    size: tuple[str, bool] = ("rate", False)
    varies_by_item: bool = False
    has_joint_prior: bool = False
    why_no_evidence: str | None = None

    @abstractmethod
    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        """The log density up to a constant, which may depend on the lower bound."""

    @abstractmethod
    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        """The log integral of the kernel from `left` over `width`; None runs to infinity."""

    def log_bin_integral(self, left: Tensor, width: Tensor, lower: Tensor, point: Point) -> Tensor:
        """`log_integral` over one of many equal bins, for which a law may have a cheaper rule."""
        return self.log_integral(left, width, lower, point)

    def inverse_survival(
        self, survival: FloatArray, lower: float, upper: float, point: Point
    ) -> FloatArray | None:
        """The x with P(X > x) = `survival`, where there is a closed form."""
        return None

    def as_exponentials(self, lower: float, point: Point) -> tuple[Tensor, Tensor] | None:
        """If the unbounded law is a mixture of exponentials, their rates and log weights.

        The point's values have a last axis of size 1, along which those come.
        """
        return None

    def from_straight(self, position: Point, anchors: Anchors) -> tuple[Point, Tensor]:
        """The parameters on their links' scale, and the log Jacobian, at a sampler's position.

        Where a bound cuts off the body of a law, the data fix one number and the prior the rest,
        so the posterior is a thin, curved ridge. A law can straighten the ridge, by making that
        number one of the sampler's coordinates.
        """
        return position, 0.0

    def to_straight(self, linked: Point, anchors: Anchors) -> Point:
        """The inverse of that."""
        return linked

    def for_data(self, observations: Observations) -> LengthLaw:
        """The law ready for these observations. Raises InputError if it cannot score them."""
        return self

    def require_pinned(self, maximum: Point, observations: Observations) -> None:
        """Raises NoMaximumError if K would count a parameter that the scored rows cannot fix."""

    def joint_prior(self) -> dict[str, tuple[Tensor, Any]]:
        """By parameter, a random variable and its transform."""
        return {}

    def allows(self, support: Support) -> bool:
        lower = min(support.lower, support.xmin)
        return {"any": True, "zero": lower >= 0, "positive": lower > 0}[self.lowest_bound]

    def log_density(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        """The log density of a length x, or the log probability of its bin."""
        if bounds.width is None:
            mass = self.log_kernel(x, bounds.lower, point)
        elif bounds.width.ndim:
            mass = self.log_integral(bounds.left_edge(x), bounds.width, bounds.lower, point)
        else:
            # Integrate over the bin: far in the tail a difference of CDFs would be 0.
            mass = self.log_bin_integral(bounds.left_edge(x), bounds.width, bounds.lower, point)
        return mass - self._log_beyond(bounds.lower, bounds, point)

    def log_survival(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        """log P(X > x) for the length X before any binning, with x inside the support."""
        return self._log_beyond(x, bounds, point) - self._log_beyond(bounds.lower, bounds, point)

    def _log_beyond(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        width = None if bounds.upper is None else bounds.upper - x
        return self.log_integral(x, width, bounds.lower, point)

    def log_terms(self, point: Point, stream: StreamData) -> Tensor:
        bounds, rows = stream.bounds, stream.censored_rows
        assert bounds
        terms = self.log_density(stream.values, bounds, point | {ITEM: stream.item})
        if stream.cells is not None:
            terms = self._in_cells(terms, point | {ITEM: stream.item}, stream, bounds)
        if rows is not None:
            reached = bounds.left_edge(stream.values)[rows]
            survival = self.log_survival(reached, bounds, point | {ITEM: stream.item[rows]})
            terms = terms[..., rows].set(survival)
        return terms * stream.is_scored

    def _in_cells(self, terms: Tensor, point: Point, stream: StreamData, bounds: Bounds) -> Tensor:
        """A length in a cell scores the cell's probability over its width, like a density."""
        assert stream.cells is not None
        x, left, right = stream.values, stream.cells[0], stream.cells[1]
        which = pt.maximum(pt.searchsorted(left, x, side="right") - 1, 0)
        is_inside = (x >= left[which]) & (x < right[which])
        if self.varies_by_item:
            left, right = left[which], right[which]
        logs = self.log_bin_integral(left, right - left, bounds.lower, point) - pt.log(right - left)
        logs -= self._log_beyond(bounds.lower, bounds, point)
        return pt.switch(is_inside, logs if self.varies_by_item else logs[..., which], terms)

    def survival(self, x: FloatArray, support: Support, point: Point) -> FloatArray:
        return np.exp(evaluate(self.log_survival, x, Bounds.of(support), point))

    def draw(self, point: Point, n: int, like: Stream, rng: np.random.Generator) -> FloatArray:
        support, survival = like.support, 1 - rng.random(n)
        assert support
        lengths = self.inverse_survival(survival, support.lower, support.upper, point)
        if lengths is not None:
            return lengths
        return tabulated_inverse(lambda x: self.survival(x, support, point), survival, support)
