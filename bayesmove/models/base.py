"""What a model declares, and what follows from that."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import pytensor.tensor as pt

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.models.data import Bounds, Data
from bayesmove.models.guesses import mean_turn
from bayesmove.models.parameters import ZERO_MASS, Parameter, Prior
from bayesmove.models.symbolic import Tensor, evaluate
from bayesmove.models.turns import DEFAULT_TURNS, TURNS, TurnLaw
from bayesmove.observations.observations import Angles, Observations
from bayesmove.observations.support import Support
from bayesmove.simulate.walks import turns as uniform

# Parameter values by name. Leading axes broadcast against x; a vector's entries come last.
type Point = dict[str, Any]
type LowestBound = Literal["any", "zero", "positive"]


class Terms(NamedTuple):
    """Pointwise log-likelihoods of a run of rows, each of shape (draws, rows)."""

    rows: slice
    joint: FloatArray  # log p(y_t | earlier y); sums to the log-likelihood
    lengths: FloatArray  # log p(length_t | earlier y)
    two_sided: FloatArray | None  # log p(y_t | all other y), for a model with memory


class Ordering(NamedTuple):
    """Like `states` are numbered by rising or falling values of a parameter."""

    parameter: str
    is_rising: bool
    states: tuple[int, ...]


class Response(NamedTuple):
    """Curves over a covariate's `values`, by label, with a row for each draw."""

    covariate: str
    values: FloatArray
    curves: dict[str, FloatArray]


@dataclass(frozen=True)
class Model(ABC):
    """A law for lengths and turning angles, with its priors.

    Attributes:
        priors: Replacements for the default priors, by parameter name.
        turns: A law of turns of its own, in place of the comparison's.
    """

    priors: tuple[tuple[str, Prior], ...] = ()
    turns: str | None = None

    # The names of the models that are special cases or limits of this one.
    special_cases: ClassVar[frozenset[str]] = frozenset()
    # As a component: the parameter by which like ones are numbered, and whether steps grow with it.
    numbered_by: ClassVar[tuple[str, bool]] = ("rate", False)

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def description(self) -> str:
        """The model in plain words, for the verdict."""

    @property
    def levy_exponent(self) -> str | None:
        """The parameter that must lie in (1, 3] for a Lévy walk, if there is one."""
        return None

    @property
    def lowest_bound(self) -> LowestBound:
        """Where the support may start."""
        return "any"

    @property
    def has_memory(self) -> bool:
        """Whether a step depends on earlier ones, so that data must be a sequence."""
        return False

    @property
    def is_one_law(self) -> bool:
        """Whether every length has the same forecast."""
        return not self.has_memory

    @property
    def has_density(self) -> bool:
        """False for a user's model in a saved result, whose code is not stored."""
        return all(each.has_density for each in self.parts)

    @property
    def parts(self) -> tuple["Model", ...]:
        """The models of which it is made."""
        return ()

    @property
    def users_own(self) -> list["Model"]:
        """The laws in it that are not built in."""
        return list(dict.fromkeys(own for each in self.parts for own in each.users_own))

    @property
    def ordering(self) -> Ordering | None:
        """How components that are alike are numbered, if there are any."""
        return None

    @property
    def animals(self) -> tuple[str, ...]:
        """The animals that have parameters of their own."""
        return ()

    @property
    def pooled(self) -> "Model":
        """The same model with one set of parameters for all animals."""
        return self

    @property
    def without_memory(self) -> "Model":
        return self

    def allows(self, support: Support) -> bool:
        lower = support.lower
        return {"any": True, "zero": lower >= 0, "positive": lower > 0}[self.lowest_bound]

    def contains(self, other: "Model") -> bool:
        """Whether the other is a special case or a limit of this one."""
        return other.name in self.special_cases

    def for_data(self, observations: Observations) -> "Model":
        """The model ready for these observations. Raises InputError if they lack what it needs."""
        return self

    def reads(self, data: Data) -> Data:
        """Only what the likelihood needs, so that unused columns cause no compiling."""
        return data._replace(covariates={})

    def verify(self, point: Point, observations: Observations) -> None:
        """Raise FitError if the density cannot be trusted at a fitted point."""
        return

    @abstractmethod
    def length_parameters(self, bounds: Bounds) -> list[Parameter]:
        """The parameters of the lengths, with their default priors."""

    def component_parameters(self, bounds: Bounds) -> list[Parameter]:
        """The same within a mixture, where a density can also collapse into a spike."""
        return self.length_parameters(bounds)

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        """Rough values of the parameters of the lengths, for some rows or for all."""
        raise NotImplementedError

    def starts(self, observations: Observations, rows: BoolArray | None = None) -> Iterator[Point]:
        """Points from which to search for the maximum. They depend on the data alone."""
        law = self.turn_law(observations.angles)
        guessed = law.guess(mean_turn(observations, rows))
        others = dict(zip((each.name for each in law.parameters), guessed, strict=True))
        others[ZERO_MASS.name] = (observations.n_zeros + 0.5) / (observations.n_scored + 1)
        return (each | others for each in self.guesses(observations, rows))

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

    def fits_turns(self, angles: Angles) -> bool:
        return angles != "none" and (angles != "uniform" or self.has_memory or bool(self.turns))

    def turn_law(self, angles: Angles) -> TurnLaw:
        return TURNS.get(self.turns or angles, DEFAULT_TURNS)

    def turn_values(self, point: Point, angles: Angles) -> list[Any]:
        """Empty where the point has no parameters of turns, which are then uniform."""
        return [point[p.name] for p in self.turn_law(angles).parameters if p.name in point]

    def other_parameters(self, data: Data) -> list[Parameter]:
        """Those of the turns, and the mass at zero."""
        of_turns = self.turn_law(data.angles).parameters if self.fits_turns(data.angles) else ()
        return [*of_turns, *[ZERO_MASS] * (data.is_zero is not None)]

    def parameters(self, data: Data) -> list[Parameter]:
        declared = [*self.length_parameters(data.bounds), *self.other_parameters(data)]
        priors = dict(self.priors)
        return [replace(each, prior=priors.get(each.name, each.prior)) for each in declared]

    def log_lengths(self, point: Point, data: Data) -> Tensor:
        """Each row's term for its length: a density, a survival if censored, 0 if missing."""
        terms = self.log_density(data.length, data.bounds, point)
        if data.censored_rows is not None:
            reached = data.bounds.left_edge(data.length)[data.censored_rows]
            survival = self.log_survival(reached, data.bounds, point)
            terms = terms[..., data.censored_rows].set(survival)
        if data.is_zero is None:
            return terms * data.has_length
        mass = point[ZERO_MASS.name]
        return (terms + pt.log1p(-mass)) * data.has_length + pt.log(mass) * data.is_zero

    def log_turns(self, point: Point, data: Data) -> Tensor:
        """Each row's term for its angle."""
        if data.has_angle is None:
            return 0.0
        if not (values := self.turn_values(point, data.angles)):
            return -np.log(2 * np.pi) * data.has_angle
        law = self.turn_law(data.angles)
        return law.log_density(data.cosine, data.sine, *values) * data.has_angle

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
        self, point: Point, like: Observations, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        """A length, before any binning, and a turn for each step or value of some observations."""
        return self.draw(point, like.n_simulated, like, rng)

    def draw(
        self, point: Point, n: int, like: Observations, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        """So many independent lengths and turns."""
        support, survival = like.support, 1 - rng.random(n)
        lengths = self.inverse_survival(survival, support.lower, support.upper, point)
        if lengths is None:
            lengths = self._tabulated_inverse(survival, support, point)
        values = self.turn_values(point, like.angles)
        turns = self.turn_law(like.angles).draw(n, rng, *values) if values else uniform(0, n, rng)
        if ZERO_MASS.name in point:
            lengths = lengths * (rng.random(n) >= point[ZERO_MASS.name])
        return lengths, turns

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
        far = 2 ** np.arange(5.5, 9.5, 0.5)
        near = far[:0] if support.lower else -far[::-1]
        coarse = np.log(support.lower or 1.0) + np.concatenate([near, np.arange(-25, 40), far])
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

    def responses(self, draws: Point, observations: Observations) -> list[Response]:
        """How each covariate acts. Empty if the model has none."""
        return []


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
