"""What every process declares. It sees each state's log emissions, and not their laws."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pytensor.tensor as pt

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.laws.length import LengthLaw
from bayesmove.models.data import Data
from bayesmove.observations.observations import Observations
from bayesmove.problem.parameters import Parameter
from bayesmove.symbolic import Point, Tensor, evaluate


class Emitted(NamedTuple):
    """A run of rows under some draws. Arrays are (draws, states, rows)."""

    rows: slice
    data: Data
    logs: FloatArray  # log p(y_t | state_t)
    length_logs: FloatArray  # log p(length_t | state_t)


class StatePass(NamedTuple):
    """What the process makes of them."""

    emitted: Emitted
    forecasts: FloatArray  # p(state_t | earlier y)
    given_others: FloatArray | None  # p(state_t | all y but y_t), where that differs


@dataclass(frozen=True)
class Process(ABC):
    """How each row's state is chosen. The methods that are given here suit one with no memory.

    Attributes:
        keyword: The first word in the name of a model that has it.
        has_memory: Whether a step depends on earlier ones, so that data must be a sequence.
        marker: If it shares its keyword with another, the start of the word that asks for it.
        usage: The further words that such a name may have, for an error message.
    """

    n_states: int

    keyword: ClassVar[str] = ""
    has_memory: ClassVar[bool] = False
    marker: ClassVar[str] = ""
    usage: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        # With memory, the defaults would give a wrong LOO and no error.
        for name in ("log_forecasts", "passes", "decode") if cls.has_memory else ():
            if getattr(cls, name) is getattr(Process, name):
                raise TypeError(f"{cls.__name__} has memory, so it needs its own {name}.")

    @property
    def is_exchangeable(self) -> bool:
        """Whether every numbering of like states is the same model.

        If not, its own parameters must fix the numbering, since draws are then left as they are.
        """
        return True

    @property
    def laws(self) -> tuple[LengthLaw, ...]:
        """Any that it has of its own, such as those of its states' durations."""
        return ()

    @property
    def words(self) -> list[str]:
        """Its further words in a model's name, which `with_word` reads back."""
        return []

    def with_word(self, word: str, laws: Mapping[str, LengthLaw]) -> Self | None:
        """None if the word means nothing here."""
        return None

    @abstractmethod
    def describe(self, names: list[str], descriptions: list[str]) -> str:
        """The model in plain words, given those of its states' laws of lengths."""

    def contains(self, other: Process) -> bool:
        """Whether the other is this one or a special case of it, however many states each has."""
        return not other.has_memory

    @property
    def without_memory(self) -> Process:
        return self

    @abstractmethod
    def parameters(self) -> list[Parameter]: ...

    @abstractmethod
    def weights(self, point: Point) -> Tensor:
        """The share of the rows in each state, along a last axis."""

    @abstractmethod
    def log_likelihood(
        self, logs: list[Tensor], point: Point, data: Data, with_gradients: Tensor
    ) -> Tensor:
        """Of all the rows together. Without `with_gradients`, a kernel may skip them."""

    def log_forecasts(self, logs: list[Tensor], point: Point, data: Data) -> Tensor:
        """log p(state_t | earlier y) as a graph, with states along the first axis."""
        return pt.log(self.weights(point))

    def passes(
        self, draws: Point, chunks: list[slice], emit: Callable[[slice], Emitted]
    ) -> Iterator[StatePass]:
        """The same as numbers, for all draws, holding only one chunk of rows at a time."""
        weights = evaluate(self.weights, draws)[..., None]
        for rows in chunks:
            emitted = emit(rows)
            yield StatePass(emitted, np.broadcast_to(weights, emitted.logs.shape).copy(), None)

    def decode(self, logs: FloatArray, point: Point, data: Data) -> IntArray:
        """The most probable sequence of states."""
        return (np.log(evaluate(self.weights, point))[:, None] + logs).argmax(axis=0)

    @abstractmethod
    def draw_states(self, point: Point, data: Data, n: int, rng: np.random.Generator) -> IntArray:
        """For n observations: one for each row of a sequence."""

    @abstractmethod
    def groupings(
        self, observations: Observations
    ) -> Iterator[tuple[IntArray, Callable[[IntArray], Point]]]:
        """Ways to sort the rows into states (-1 for none), each a start for the search.

        With each comes a function that guesses the process's parameters from such states.
        """

    def with_state_unused(self, point: Point, state: int) -> Point | None:
        """Values of the process's parameters under which that state never occurs, if any."""
        return {}

    def verify(self, point: Point, n_rows: int) -> None:
        """Raise FitError if the likelihood cannot be trusted at a fitted point."""
        return

    def curves(self, draws: Point, design: dict[str, FloatArray]) -> dict[str, FloatArray]:
        """By label, what the covariates move, as (draws, rows of the design)."""
        return {}

    def as_chain(self, point: Point) -> tuple[FloatArray, FloatArray] | None:
        """The start and the one transition matrix of a Markov chain that is the same, if any."""
        return None
