"""A model on a set of observations: the problem that inference solves."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from bayesmove.arrays import BoolArray, FloatArray
from bayesmove.errors import FitError, InputError
from bayesmove.kernels.mixing import log_mixed
from bayesmove.laws.catalogue import IN_SPACE, STREAM_LAWS
from bayesmove.laws.law import Law
from bayesmove.laws.length import LengthLaw
from bayesmove.models.data import Data
from bayesmove.models.emissions import Emissions
from bayesmove.models.likelihood import Likelihood
from bayesmove.models.model import Model
from bayesmove.models.process import StatePass
from bayesmove.models.pymc_model import build_graph
from bayesmove.models.terms import AnimalEffect, covariates_of
from bayesmove.observations.observations import Extent, Observations
from bayesmove.observations.streams import ANGLE, LENGTH
from bayesmove.problem.layout import Layout
from bayesmove.problem.parameters import BY_ANIMAL, SPREAD, Parameter
from bayesmove.problem.problem import Anchors, Graph, Group, Problem, Terms
from bayesmove.symbolic import Point, Tensor, map_arrays, n_draws_in
from bayesmove.tracks.samples import changes

# A spike on the first bin is a feature of the data, not an accident of which value was
# smallest, once that bin holds this many values.
_CROWDED_BIN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Candidate(Problem):
    """`fitted` are the observations that it was first put on, which standardise its covariates.

    `animals` are those that have parameters of their own.
    """

    model: Model
    likelihood: Likelihood
    observations: Observations
    fitted: Observations
    animals: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: Model, observations: Observations) -> Candidate:
        others = [name for name in observations.streams if name != LENGTH]
        emissions = Emissions(
            model.lengths,
            tuple((stream, _law_of(stream, model, observations)) for stream in others),
            observations.support.xmax is not None,
            observations.has_zero_mass,
        )
        animals = () if model.pooling == "complete" else tuple(observations.animal_rows)
        return cls(model, Likelihood(model.process, emissions), observations, observations, animals)

    def on(self, observations: Observations) -> Self:
        """The same on other rows of the same kind."""
        return replace(self, observations=observations)

    @cached_property
    def layout(self) -> Layout:
        return _layout(self.model, self.likelihood, self.animals)

    @cached_property
    def key(self) -> Hashable:
        kind_of_data = repr(map_arrays(np.ndim, self.data_in(slice(1))))
        return self.model, self.likelihood, len(self.animals), kind_of_data

    @property
    def data(self) -> Data:
        return self.data_in(slice(None))

    def data_in(self, rows: slice) -> Data:
        return Data.of(self.observations, self._design, rows)

    @cached_property
    def _design(self) -> dict[str, FloatArray]:
        terms = covariates_of(self.likelihood.parameters)
        for name in {term.name for term in terms} - set(self.observations.sample.covariates):
            raise InputError(
                f"{self.model.name} needs the covariate {name!r}. Read the track with "
                f"covariates=[{name!r}]."
            )
        return {term.name: term.column(self.observations, self.fitted) for term in terms}

    @property
    def count(self) -> FloatArray:
        return self.observations.scored_count

    @property
    def extent(self) -> Extent:
        return self.observations.extent

    def graph(self) -> Graph:
        return build_graph(self)

    def log_likelihood(self, point: Point, data: Data, with_gradients: Tensor) -> Tensor:
        return self.likelihood.total(point, data, with_gradients)

    def runs(self, point: Point, n_leading: int = 0) -> Iterator[tuple[slice, Candidate, Point]]:
        """Unbroken runs of rows with one set of parameters, each with its part of a point.

        The point's arrays have so many leading axes of draws.
        """
        if not self.animals:
            yield slice(0, len(self.observations)), self, point
        for animal, rows, run in self._runs:
            yield rows, run, of_animal(point, animal, n_leading)

    @cached_property
    def _runs(self) -> list[tuple[int, slice, Candidate]]:
        if not self.animals:
            return []
        number = np.empty(len(self.observations), np.int64)
        for name, rows in self.observations.animal_rows.items():
            number[rows] = self.animals.index(name)
        firsts = np.flatnonzero(changes(number)).tolist()
        runs = map(slice, firsts, [*firsts[1:], len(number)], strict=False)
        return [(number[r.start], r, self.pooled.on(self.observations.rows(r))) for r in runs]

    def passes(self, draws: Point) -> Iterator[tuple[slice, StatePass]]:
        """The states' probabilities, for some rows at a time."""
        for rows, run, run_draws in self.runs(draws, 1):
            chunks = row_chunks(rows.stop - rows.start, n_draws_in(draws))
            for state_pass in run.likelihood.passes(run_draws, chunks, run.data_in):
                chunk = state_pass.emitted.rows
                yield slice(rows.start + chunk.start, rows.start + chunk.stop), state_pass

    def terms(self, draws: Point) -> Iterator[Terms]:
        for rows, (emitted, forecasts, given_others) in self.passes(draws):
            joint = lengths = log_mixed(forecasts, emitted.logs)
            if emitted.length_logs is not emitted.logs:
                lengths = log_mixed(forecasts, emitted.length_logs)
            two_sided = None if given_others is None else log_mixed(given_others, emitted.logs)
            yield Terms(rows, joint, lengths, two_sided)

    def starts(self) -> Iterator[Point]:
        emissions, n = self.likelihood.emissions, len(self.model.lengths)
        for states, guess_process in self.model.process.groupings(self.observations):
            # Unlike laws are tried in every place.
            for shift in range(1 if emissions.are_alike else n):
                shifted = np.where(states < 0, -1, (states + shift) % n)
                for guess in emissions.guesses(self.observations, shifted):
                    yield guess | guess_process(shifted)

    def with_a_state_unused(self, point: Point) -> Iterator[Point]:
        for state in range(len(self.model.lengths)) if self.model.has_states else ():
            if (unused := self.model.process.with_state_unused(point, state)) is not None:
                yield point | unused

    def spikes(self) -> BoolArray:
        domains, observations = self.layout.domains, self.observations
        spikes, support = np.array([domain.collapses for domain in domains]), observations.support
        is_in_first_bin = observations.excess < support.right(support.least) - support.lower
        if observations.count[observations.has_length][is_in_first_bin].sum() >= _CROWDED_BIN:
            spikes[[domain.unit != 0 for domain in domains]] = False
        return spikes

    def centring_weights(self, point: Point) -> dict[str, Tensor]:
        emissions = self.likelihood.emissions
        if not (self.model.has_states and emissions.are_alike):
            return {}
        return dict.fromkeys(
            (p.name for p in emissions.parameters), self.model.process.weights(point)
        )

    @property
    def anchors(self) -> Anchors:
        rows, scale = self.observations, self.extent.scale
        mean = np.average(rows.excess, weights=rows.count[rows.has_length]) if rows.n else scale
        lower = rows.support.lower
        return Anchors(*np.log(np.maximum([lower / scale, (lower + mean) / scale], 1e-300)))

    def from_straight(self, position: Point, anchors: Anchors) -> tuple[Point, Tensor]:
        law = self._law_to_straighten
        return law.from_straight(position, anchors) if law else (position, 0.0)

    def to_straight(self, unconstrained: Point, anchors: Anchors) -> Point:
        law = self._law_to_straighten
        return law.to_straight(unconstrained, anchors) if law else unconstrained

    @property
    def _law_to_straighten(self) -> LengthLaw | None:
        """A user's prior may be sampled on some other scale than the link's."""
        has_own_priors = self.likelihood.emissions.length_names & set(dict(self.model.priors))
        return None if self.model.has_states or has_own_priors else self.model.lengths[0]

    @property
    def n_length_parameters(self) -> int:
        """The part of K on which the positive lengths depend."""
        names = {
            p.name + end
            for p in self.likelihood.length_parameters
            for end in ("", SPREAD, BY_ANIMAL)
        }
        return sum(
            p.n_free for p in self.layout.parameters if p.name in names and p.role != "latent"
        )

    @property
    def derivations(self) -> list[tuple[Parameter, Callable[[Point], Point]]]:
        """For each law of a further stream, its first shared parameter and its `derived`."""
        emissions, shared = self.likelihood.emissions, {p.name: p for p in self.layout.parameters}
        firsts = [
            (p.name, law) for _, law in emissions.others for p in emissions.parameters_of(law)[:1]
        ]
        return [(shared[name], law.derived) for name, law in firsts if name in shared]

    @property
    def turns(self) -> Law | None:
        """The law of turns, if it has anything to fit."""
        law = dict(self.likelihood.emissions.others).get(ANGLE)
        return law if law and self.likelihood.emissions.parameters_of(law) else None

    def verify(self, point: Point) -> None:
        emissions = self.likelihood.emissions
        for _, run, run_point in self.runs(point):
            self.model.process.verify(run_point, len(run.observations))
            for state, law in enumerate(emissions.lengths) if run.observations.n else ():
                law.verify(emissions.in_state(run_point, state), run.observations)

    def require_pinned(self, maximum: Point) -> None:
        for law in self.model.lengths:
            law.require_pinned(maximum, self.observations)

    def require_enough(self) -> None:
        size = self.layout.n_free
        if self.observations.n < size + 2 or np.ptp(self.observations.excess) == 0:
            raise FitError(f"there are too few distinct lengths for {size} parameters")

    def smallest(self) -> Self:
        firsts = (
            [rows[0] for rows in self.observations.animal_rows.values()] if self.animals else [0]
        )
        return self.on(
            replace(self.observations.rows(np.array(firsts)), count=np.ones(len(firsts)))
        )

    def without(self, held_out: FloatArray) -> Self:
        return self.on(self.observations.without(held_out))

    def without_term(self, row: int) -> list[tuple[int, Self]]:
        whole = self.observations
        rest = whole.without(np.arange(len(whole)) == row)
        if whole.starts_segment is None or not self.model.has_memory:
            return [(1, self.on(rest))]
        # The term is the likelihood of the segment up to the row, over that up to the row before.
        segment = slice(np.flatnonzero(whole.starts_segment[: row + 1])[-1], row + 1)
        return [(1, self), (-1, self.on(whole.rows(segment))), (1, self.on(rest.rows(segment)))]

    @cached_property
    def groups(self) -> dict[str, Group]:
        rows = self.observations.animal_rows if self.animals else {}
        return {
            name: Group(rows[name], self.pooled.on(self.observations.rows(rows[name])))
            for name in rows
        }

    @cached_property
    def pooled(self) -> Candidate:
        # A population's priors belong to no animal, and must not move its marginal likelihood.
        priors = () if self.model.pooling == "partial" else self.model.priors
        return replace(self, model=replace(self.model.pooled, priors=priors), animals=())

    def among(self, groups: list[str]) -> Self:
        some = self.observations.rows(
            np.sort(np.concatenate([self.groups[g].rows for g in groups]))
        )
        return replace(self, observations=some, animals=tuple(some.animal_rows))


def of_animal(point: Point, animal: int, n_leading: int = 0) -> Point:
    place = (*[slice(None)] * n_leading, animal)
    names = [name for name in point if name.endswith(BY_ANIMAL)]
    return {name.removesuffix(BY_ANIMAL): point[name][place] for name in names}


def row_chunks(n_rows: int, n_draws: int) -> list[slice]:
    """Runs of rows, short enough that a draws × rows matrix stays small."""
    # A model with memory keeps a message for each chunk; the square root bounds those too.
    size = max(400_000 // max(n_draws, 16), int(np.sqrt(n_rows) / 2))
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def _law_of(stream: str, model: Model, observations: Observations) -> Law:
    name = str(observations.streams[stream].law)
    if stream == ANGLE:
        # Where the table's turns are uniform, a model with memory still fits its own.
        name = model.turns or ("fitted" if name == "uniform" and model.has_memory else name)
    if not observations.sample.in_space:
        return STREAM_LAWS[name]
    if name not in IN_SPACE:
        raise InputError(
            f"{name} is a law of turns in a plane, and this track is in space. Leave it out, or "
            "read the track with --z none."
        )
    return IN_SPACE[name]


@lru_cache(256)
def _layout(model: Model, likelihood: Likelihood, animals: tuple[str, ...]) -> Layout:
    priors = dict(model.priors)
    symmetry = likelihood.emissions.symmetry if model.process.is_exchangeable else None
    shared = [replace(p, prior=priors.get(p.name, p.prior)) for p in likelihood.parameters]
    pooled = Layout(shared, symmetry, n_states=len(model.lengths))
    if not animals:
        return pooled
    effect = AnimalEffect(animals, is_partial=model.pooling == "partial")
    by_role = zip(*(effect.coefficients(parameter) for parameter in shared), strict=True)
    added = [replace(p, prior=priors.get(p.name, p.prior)) for role in by_role for p in role]
    if not effect.is_partial:
        return Layout(added, None, pooled, pooled.n_states)
    population = [replace(p, terms=(*p.terms, effect)) for p in shared]
    return Layout([*population, *added], symmetry, pooled, pooled.n_states)
