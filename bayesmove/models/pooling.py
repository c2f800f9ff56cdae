"""Any model with parameters for each animal: unpooled, or drawn from one population."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pymc as pm

from bayesmove.arrays import FloatArray
from bayesmove.errors import InputError
from bayesmove.models.base import LowestBound, Model, Point, Response, Terms
from bayesmove.models.data import Bounds, Data
from bayesmove.models.exponential import Exponential
from bayesmove.models.parameters import Domain, Parameter, Prior, Shares
from bayesmove.observations.observations import Observations
from bayesmove.observations.support import Support
from bayesmove.tracks.samples import changes

OWN, SPREAD = "_by_animal", "_spread"
_MOST_ANIMAL_PARAMETERS = 1500
_SPREAD_PRIOR = Prior("spread ~ HalfNormal(1)", lambda shape: pm.HalfNormal.dist(1, shape=shape))


@dataclass(frozen=True)
class ByAnimal(Model):
    """Each animal follows `base` at parameters of its own, NAME_by_animal.

    With partial pooling these are normal about the population's NAME, with standard deviation
    NAME_spread, on the scale on which the prior is sampled: the log of a rate, the logit of a
    probability. The population has the base model's priors; unpooled, each animal has them.

    The likelihood is the base model's, summed over animals, so it has no formulas of its own.
    """

    base: Model = Exponential()  # noqa: RUF009
    is_partial: bool = True
    animals: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()

    is_one_law = False

    @property
    def name(self) -> str:
        return f"{self.base.name}:{'partial' if self.is_partial else 'unpooled'}"

    @property
    def description(self) -> str:
        how = "that varies between animals" if self.is_partial else "fitted to each animal"
        return f"{self.base.description} {how}"

    @property
    def levy_exponent(self) -> str | None:
        name = self.base.levy_exponent
        return name and name + OWN * (not self.is_partial)

    @property
    def lowest_bound(self) -> LowestBound:
        return self.base.lowest_bound

    @property
    def has_memory(self) -> bool:
        return self.base.has_memory

    @property
    def parts(self) -> tuple[Model, ...]:
        return (self.base,)

    @property
    def pooled(self) -> Model:
        return self.base

    @property
    def without_memory(self) -> Model:
        return replace(self, base=self.base.without_memory)

    def contains(self, other: Model) -> bool:
        is_freer = isinstance(other, ByAnimal) and self.is_partial > other.is_partial
        holds = other.pooled.name == self.base.name or self.base.contains(other.pooled)
        return holds and not is_freer and other.name != self.name

    def fits_turns(self, angles: Any) -> bool:
        return self.base.fits_turns(angles)

    def turn_law(self, angles: Any) -> Any:
        return self.base.turn_law(angles)

    def for_data(self, observations: Observations) -> Model:
        rows = observations.animal_rows
        if len(rows) < 2:
            raise InputError(f"{self.name} needs several animals. Name their column with --id.")
        if sum(map(len, rows.values())) < len(observations.length):
            raise InputError(f"{self.name} needs the animal of every value. Name or drop the rest.")
        size = sum(p.n_free for p in self.base.parameters(Data.of(observations, slice(1))))
        if size * len(rows) > _MOST_ANIMAL_PARAMETERS:
            raise InputError(
                f"{self.name} would have {size * len(rows):,} parameters, and the limit is "
                f"{_MOST_ANIMAL_PARAMETERS:,}. Compare the animals in groups, with --by."
            )
        count = observations.count * observations.has_length
        shares = tuple(float(count[own].sum() / observations.n) for own in rows.values())
        base = self.base.for_data(observations)
        return replace(self, base=base, animals=tuple(rows), shares=shares)

    def parameters(self, data: Data) -> list[Parameter]:
        declared = self.base.parameters(data)
        own = [
            replace(
                each,
                name=each.name + OWN,
                shape=(len(self.animals), *each.shape),
                names=tuple(f"{label} of {who}" for who in self.animals for label in each.labels),
                is_individual=True,
                is_effect=self.is_partial,
            )
            for each in declared
        ]
        return [*declared, *map(_spread, declared), *own] if self.is_partial else own

    def length_parameters(self, bounds: Bounds) -> list[Parameter]:
        """As many as the lengths of all animals take, for a test's degrees of freedom."""
        return self.base.length_parameters(bounds)

    def of_animal(self, point: Point, animal: int, n_leading: int = 0) -> Point:
        """One animal's parameters, from a point whose arrays have so many axes of draws."""
        place = (*[slice(None)] * n_leading, animal)
        return {k.removesuffix(OWN): v[place] for k, v in point.items() if k.endswith(OWN)}

    def terms(self, draws: Point, observations: Observations) -> Iterator[Terms]:
        for animal, run, own in self._runs(observations):
            for each in self.base.terms(self.of_animal(draws, animal, 1), own):
                rows = slice(run.start + each.rows.start, run.start + each.rows.stop)
                yield each._replace(rows=rows)

    def forecast_survival(
        self, x: FloatArray, point: Point, observations: Observations
    ) -> FloatArray:
        return np.concatenate(
            [
                self.base.forecast_survival(x[run], self.of_animal(point, animal), own)
                for animal, run, own in self._runs(observations)
            ]
        )

    def survival(self, x: FloatArray, support: Support, point: Point) -> FloatArray:
        """Of a length picked at random from all the animals'."""
        first = self.base.length_parameters(Bounds.of(support))[0]
        n_leading = point[first.name + OWN].ndim - len(first.shape) - 1
        return np.asarray(
            sum(
                share * self.base.survival(x, support, self.of_animal(point, animal, n_leading))
                for animal, share in enumerate(self.shares)
            )
        )

    def simulate(
        self, point: Point, like: Observations, rng: np.random.Generator
    ) -> tuple[FloatArray, FloatArray]:
        runs = self._runs(like)
        found = np.hstack(
            [self.base.simulate(self.of_animal(point, a), own, rng) for a, _, own in runs]
        )
        return found[0], found[1]

    def states(self, draws: Point, estimate: Point, observations: Observations) -> dict[str, Any]:
        parts = [
            self.base.states(self.of_animal(draws, a, 1), self.of_animal(estimate, a), own)
            for a, _, own in self._runs(observations)
        ]
        return {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}

    def responses(self, draws: Point, observations: Observations) -> list[Response]:
        """The population's."""
        return self.base.responses(draws, observations) if self.is_partial else []

    def log_density(self, *_: Any) -> NoReturn:
        raise InputError(f"{self.name} has a law for each animal, not one. See its animals().")

    def log_survival(self, *_: Any) -> NoReturn:
        self.log_density()

    def _runs(self, observations: Observations) -> Iterator[tuple[int, slice, Observations]]:
        """Each unbroken run of one animal's rows, in order."""
        number = np.empty(len(observations.length), np.int64)
        for name, rows in observations.animal_rows.items():
            number[rows] = self.animals.index(name)
        firsts = np.flatnonzero(changes(number)).tolist()
        for start, stop in zip(firsts, [*firsts[1:], len(number)], strict=True):
            yield int(number[start]), slice(start, stop), observations.rows(slice(start, stop))


def _spread(parameter: Parameter) -> Parameter:
    """Shares have one fewer free coordinate than entries, and their spreads belong to no state."""
    name, domain = parameter.name + SPREAD, Domain(low=0, closed=True)
    if not isinstance(parameter.domain, Shares):
        return replace(parameter, name=name, domain=domain, prior=_SPREAD_PRIOR)
    places = tuple((i,) for i in range(parameter.n_free))
    return Parameter(name, domain, _SPREAD_PRIOR, (parameter.n_free,), places)
