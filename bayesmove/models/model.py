"""A model before it meets any data: a row of the table."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import Literal

from bayesmove.errors import InputError
from bayesmove.laws.custom import CustomLaw
from bayesmove.laws.length import LengthLaw
from bayesmove.models.emissions import Emissions
from bayesmove.models.process import Process
from bayesmove.models.processes.independent import Independent
from bayesmove.models.terms import covariates_of
from bayesmove.problem.parameters import BY_ANIMAL, Prior

type Pooling = Literal["complete", "partial", "none"]

# The samplers weigh every numbering of the states.
MOST_STATES = 6
POOLING_WORDS: dict[str, Pooling] = {"partial": "partial", "unpooled": "none"}
_FREEDOM = {"complete": 0, "partial": 1, "none": 2}


@dataclass(frozen=True)
class Model:
    """A frozen value. `Candidate.of` puts it on data.

    Attributes:
        lengths: The law of lengths in each state.
        turns: A law of turns of its own, in place of the table's.
        priors: Replacements for the default priors, by parameter.
    """

    lengths: tuple[LengthLaw, ...]
    process: Process = field(default_factory=Independent)
    turns: str | None = None
    pooling: Pooling = "complete"
    priors: tuple[tuple[str, Prior], ...] = ()

    def __post_init__(self) -> None:
        if self.process.keyword and not 2 <= len(self.lengths) <= MOST_STATES:
            raise InputError(f"A mixture or HMM has from 2 to {MOST_STATES} components.")
        is_alone = len(self.lengths) == 1 and self.pooling == "complete"
        for law in self.lengths:
            if law.has_joint_prior and not is_alone:
                raise InputError(
                    f"{law.name} is a whole PyMC model, so it can be neither a state nor pooled. "
                    "Write that into the model, or give its density to custom_model."
                )
        if sum(n > 1 for n in Counter(self.lengths).values()) > 1:
            raise InputError("Only one kind of component may be repeated.")

    @property
    def name(self) -> str:
        """`find_model` reads it back."""
        names, first = [law.name for law in self.lengths], self.process.keyword
        if len(set(names)) > 1:
            words = [first, "+".join(names)]
        else:
            words = [f"{first}{len(names)}" if len(names) > 2 else first]
            words += [] if first and names[0] == "exponential" else names[:1]
        pooling = [word for word, kind in POOLING_WORDS.items() if kind == self.pooling]
        return ":".join(filter(None, [*words, self.turns, *self.process.words, *pooling]))

    @property
    def description(self) -> str:
        text = self.process.describe(
            [law.name for law in self.lengths], [law.description for law in self.lengths]
        )
        endings = {"partial": " that varies between animals", "none": " fitted to each animal"}
        return text + endings.get(self.pooling, "")

    @property
    def levy_exponent(self) -> str | None:
        """The parameter that must lie in (1, 3] for a Lévy walk, if there is one."""
        for law, names in zip(self.lengths, Emissions(self.lengths).names, strict=True):
            if law.levy_exponent:
                return names[law.levy_exponent] + (BY_ANIMAL if self.pooling == "none" else "")
        return None

    @property
    def has_states(self) -> bool:
        return len(self.lengths) > 1

    @property
    def has_memory(self) -> bool:
        return self.process.has_memory

    @property
    def covariates(self) -> list[str]:
        return [term.name for term in covariates_of(self.process.parameters())]

    @property
    def own_laws(self) -> list[CustomLaw]:
        """Those that are not built in."""
        laws = (*self.lengths, *self.process.laws)
        return list(dict.fromkeys(law for law in laws if isinstance(law, CustomLaw)))

    @property
    def has_density(self) -> bool:
        """False for a user's model in a saved result, whose code is not stored."""
        return all(law.kernel is not None for law in self.own_laws)

    @property
    def has_settled_pooling(self) -> bool:
        """By its name, or by a PyMC model of the user's that says how its parameters vary."""
        return self.pooling != "complete" or self.lengths[0].has_joint_prior

    @property
    def pooled(self) -> Model:
        """The same with one set of parameters for all animals."""
        return replace(self, pooling="complete")

    @property
    def without_memory(self) -> Model:
        return replace(self, process=self.process.without_memory)

    def contains(self, other: Model) -> bool:
        """Whether the other is a special case or a limit of this one."""

        def holds(law: LengthLaw, theirs: LengthLaw) -> bool:
            return theirs.name == law.name or theirs.name in law.special_cases

        is_within = self.process.contains(other.process) and any(
            all(map(holds, laws, other.lengths, strict=False))
            for laws in permutations(self.lengths, len(other.lengths))
        )
        return (
            other.name != self.name
            and other.turns == self.turns
            and _FREEDOM[other.pooling] <= _FREEDOM[self.pooling]
            and (is_within or any(other.pooled.name in law.special_cases for law in self.lengths))
        )
