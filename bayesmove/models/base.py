"""What a model declares, and what follows from that."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.models.data import Bounds, Data
from bayesmove.models.formulas import log_von_mises
from bayesmove.models.parameters import KAPPA_PARAMETER, Parameter, Prior
from bayesmove.models.symbolic import Tensor, evaluate
from bayesmove.observations.observations import Observations
from bayesmove.observations.support import Support
from bayesmove.simulate.walks import turns

# Parameter values by name. Leading axes broadcast against x; a vector's entries come last.
type Point = dict[str, Any]


class Terms(NamedTuple):
    """Pointwise log-likelihoods of a run of rows, each of shape (draws, rows)."""

    rows: slice
    joint: FloatArray  # log p(y_t | earlier y); sums to the log-likelihood
    lengths: FloatArray  # log p(length_t | earlier y)
    two_sided: FloatArray | None  # log p(y_t | all other y), for a model with memory


@dataclass(frozen=True)
class Model(ABC):
    """A law for lengths and turning angles, with its priors.

    Attributes:
        priors: Replacements for the default priors, by parameter name.
        description: The model in plain words, for the verdict.
        contains: The models that are special cases or limits of this one.
        levy_exponent: The parameter that must lie in (1, 3] for a Lévy walk, if there is one.
        singular_at_zero: Whether the support must start above zero.
        is_look_alike: Whether its tail can pass for a power law, so that it is tried before a
            tail alone may support a Lévy walk.
        has_memory: Whether a step depends on earlier ones, so that data must be a sequence.
        ordered_by: The vector whose descending order numbers the components, if there are any.
    """

    priors: tuple[tuple[str, Prior], ...] = ()

    name: ClassVar[str]
    description: ClassVar[str]
    contains: ClassVar[frozenset[str]] = frozenset()
    levy_exponent: ClassVar[str | None] = None
    singular_at_zero: ClassVar[bool] = False
    is_look_alike: ClassVar[bool] = False
    has_memory: ClassVar[bool] = False
    ordered_by: ClassVar[str | None] = None

    @abstractmethod
    def length_parameters(self, bounds: Bounds) -> list[Parameter]:
        """The parameters of the lengths, with their default priors."""

    @abstractmethod
    def starts(self, observations: Observations) -> Iterator[Point]:
        """Points from which to search for the maximum. They depend on the data alone."""

    @abstractmethod
    def log_density(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        """The log density of a length x, or the log probability of its bin."""

    @abstractmethod
    def log_survival(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        """log P(X > x) for the length X before any binning, with x inside the support."""

    def inverse_survival(
        self, survival: FloatArray, lower: float, upper: float, point: Point
    ) -> FloatArray | None:
        """The x with P(X > x) = `survival`, where there is a closed form."""
        return None

    def fits_turns(self, data: Data) -> bool:
        return data.angles == "fitted"

    def turn_parameter(self) -> Parameter:
        return KAPPA_PARAMETER

    def parameters(self, data: Data) -> list[Parameter]:
        declared = self.length_parameters(data.bounds)
        if self.fits_turns(data):
            declared = [*declared, self.turn_parameter()]
        priors = dict(self.priors)
        return [replace(each, prior=priors.get(each.name, each.prior)) for each in declared]

    def log_lengths(self, point: Point, data: Data) -> Tensor:
        """Each row's term for its length: a density, a survival if censored, 0 if missing."""
        terms = self.log_density(data.length, data.bounds, point)
        if data.censored_rows is not None:
            reached = data.bounds.left_edge(data.length[data.censored_rows])
            survival = self.log_survival(reached, data.bounds, point)
            terms = terms[..., data.censored_rows].set(survival)
        return terms * data.has_length

    def log_turns(self, point: Point, data: Data) -> Tensor:
        """Each row's term for its angle, which is uniform where the point has no kappa."""
        if data.has_angle is None:
            return 0.0
        if "kappa" not in point:
            return -np.log(2 * np.pi) * data.has_angle
        return log_von_mises(data.cosine, point["kappa"]) * data.has_angle

    def log_rows(self, point: Point, data: Data) -> Tensor:
        """Each row's term for its length and angle together."""
        return self.log_lengths(point, data) + self.log_turns(point, data)

    def log_likelihood(self, point: Point, data: Data) -> Tensor:
        return pt.sum(self.log_rows(point, data) * data.multiplicity)

    def terms(self, draws: Point, observations: Observations) -> Iterator[Terms]:
        """Pointwise log-likelihoods, a few rows at a time. Draws are along each first axis."""
        point = against_rows(draws)
        for rows in chunks(observations, draws):
            data = Data.of(observations, rows)
            joint = evaluate(self.log_rows, point, data)
            lengths = joint if data.cosine is None else evaluate(self.log_lengths, point, data)
            yield Terms(rows, joint, lengths, None)

    def forecast_survival(
        self, x: FloatArray, point: Point, observations: Observations
    ) -> FloatArray:
        """P(length_t > x_t | earlier steps) for each row t."""
        parts = np.array_split(x, len(x) // 10_000 + 1)
        return np.concatenate([self.survival(part, observations.support, point) for part in parts])

    def survival(self, x: FloatArray, support: Support, point: Point) -> FloatArray:
        return np.exp(evaluate(self.log_survival, x, Bounds.of(support), point))

    def simulate(
        self, point: Point, support: Support, restarts: BoolArray, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        """A length, before any binning, and a turn for each item of `restarts`."""
        survival = 1 - rng.random(len(restarts))
        lengths = self.inverse_survival(survival, support.lower, support.upper, point)
        if lengths is None:
            lengths = self._tabulated_inverse(survival, support, point)
        return lengths, turns(point.get("kappa", 0.0), len(restarts), rng)

    def _tabulated_inverse(
        self, survival: FloatArray, support: Support, point: Point
    ) -> FloatArray:
        """Good to about 1e-4 in probability: ample for checks, and far quicker than exact."""
        span = support.upper - support.lower

        def hazards(logs: FloatArray) -> tuple[FloatArray, FloatArray]:
            # The log of the cumulative hazard is nearly straight against log(x - lower).
            x = support.lower + 1 / (np.exp(-logs) + 1 / span)
            beyond = np.clip(np.nan_to_num(self.survival(x, support, point)), 1e-300, 1 - 1e-16)
            return np.maximum.accumulate(np.log(-np.log(beyond))), logs

        wanted = np.log(-np.log(np.minimum(survival, 1 - 1e-16)))
        coarse = np.log(support.lower or 1.0) + np.concatenate(
            [np.arange(-25, 40), 2 ** np.arange(5.5, 9.5, 0.5)]
        )
        low, high = np.interp([wanted.min(), wanted.max()], *hazards(coarse))
        logs = np.interp(wanted, *hazards(np.linspace(low - 1, high + 1, 300)))
        return support.lower + 1 / (np.exp(-logs) + 1 / span)

    def states(self, draws: Point, estimate: Point, observations: Observations) -> dict[str, Any]:
        """Columns that describe each step's hidden state. Empty if the model has none."""
        return {}

    def centring_weights(self, point: Point) -> dict[str, Tensor]:
        """For each vector whose weighted mean is better known than its entries, those weights.

        The sampler then moves along that mean. The weights must not depend on such a vector.
        """
        return {}

    def relabel(self, point: Point) -> Point:
        """Number the components from the shortest mean step."""
        if self.ordered_by is None:
            return point
        order = pt.argsort(-point[self.ordered_by], axis=-1)
        return {name: pt.take_along_axis(vector, order, axis=-1) for name, vector in point.items()}


class KernelModel(Model):
    """A model given by an unnormalised density and its integral. Bounds and bins follow."""

    @abstractmethod
    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        """The log density up to a constant, which may depend on the lower bound."""

    @abstractmethod
    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        """The log integral of the kernel from `left` over `width`; None runs to infinity."""

    def log_bin_integral(self, left: Tensor, width: Tensor, lower: Tensor, point: Point) -> Tensor:
        """`log_integral` over one bin, for which a model may have a cheaper rule."""
        return self.log_integral(left, width, lower, point)

    def log_density(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        if bounds.width is None:
            mass = self.log_kernel(x, bounds.lower, point)
        else:
            # Integrate over the bin: far in the tail a difference of CDFs would be 0.
            mass = self.log_bin_integral(bounds.left_edge(x), bounds.width, bounds.lower, point)
        return mass - self._log_beyond(bounds.lower, bounds, point)

    def log_survival(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        return self._log_beyond(x, bounds, point) - self._log_beyond(bounds.lower, bounds, point)

    def _log_beyond(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        width = None if bounds.upper is None else bounds.upper - x
        return self.log_integral(x, width, bounds.lower, point)


def as_draws(point: Point) -> Point:
    """One point as a sample of one draw."""
    return {name: np.asarray(value)[None] for name, value in point.items()}


def against_rows(draws: Point) -> Point:
    """Give draws an axis along which rows can broadcast."""
    return {name: values[:, None] for name, values in draws.items()}


def chunks(observations: Observations, draws: Point) -> list[slice]:
    """Runs of rows, short enough that a draws × rows matrix stays small."""
    n_rows, n_draws = len(observations.length), len(next(iter(draws.values())))
    # A model with memory keeps a message for each chunk; the square root bounds those too.
    size = max(400_000 // max(n_draws, 16), int(np.sqrt(n_rows) / 2))
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
