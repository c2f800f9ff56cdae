"""A model with partial pooling, fitted in both frameworks and refitted to some of the animals."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.comparison.fitting import Settings, scored
from bayesmove.errors import FitError
from bayesmove.inference.chains import Chains
from bayesmove.inference.compiled import Compiled, Posterior, compile_model
from bayesmove.inference.evidence import bridge
from bayesmove.inference.marginal import Rule, integrated, maximise_marginal
from bayesmove.inference.maximum import Maximum
from bayesmove.inference.modes import find_modes
from bayesmove.inference.nuts import FOR_REFITS, STANDARD, Effort, Standard, sample_nuts
from bayesmove.inference.population import Population, PopulationPosterior
from bayesmove.models.base import Point
from bayesmove.models.data import Data
from bayesmove.models.layout import Layout, split
from bayesmove.models.parameters import Shares
from bayesmove.models.pooling import OWN, SPREAD, ByAnimal
from bayesmove.observations.observations import Observations
from bayesmove.scores.standing import Bayesian, Classical, Standing

# Small steps, and smaller if any diverges: a part of the posterior may then have been missed.
_CAREFUL, _MORE_CAREFUL = Effort(300, 0.9, 1), Effort(400, 0.98, 1)
_REFIT_DRAWS = 250
# A spread below this is zero to the precision of the quadrature.
_NO_SPREAD = 0.01


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A partially pooled model on some observations."""

    model: ByAnimal
    observations: Observations

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.model, self.model.parameters(Data.of(self.observations, slice(1))))

    @cached_property
    def base(self) -> Compiled:
        return compile_model(self.model.base, Data.of(self.observations, slice(1)))

    @cached_property
    def prior(self) -> Posterior:
        """Converts between the base model's positions and its values."""
        return self.base.posterior(Data.of(self.observations, slice(1)))

    @cached_property
    def population(self) -> Population:
        return Population.of(self.base, self.observations)

    @cached_property
    def posterior(self) -> PopulationPosterior:
        return self.population.posterior()

    @property
    def program(self) -> FloatArray:
        return self.posterior.program

    def reported(self, positions: FloatArray) -> FloatArray:
        return self.values_at(self.posterior.reported(positions))

    def values_at(self, placed: FloatArray) -> FloatArray:
        """From positions of the mean, the spread and each animal. The mean orders components."""
        base, (n_draws, n_rows, size) = self.base, placed.shape
        values = self.prior.to_values(placed.reshape(-1, size)).reshape(n_draws, n_rows, -1)
        spreads = split(base.parameters, placed[:, 1], free=True)
        by_state = [each.name for each in base.parameters if not isinstance(each.domain, Shares)]
        values[:, 1] = base.as_values(
            base.as_point(values[:, 0]) | {k: spreads[k] for k in by_state}
        )
        if base.alike:
            values = base.renumbered(values, base.order(values[:, :1]))
        spreads = {name: each.reshape(n_draws, -1) for name, each in spreads.items()}
        spreads |= {name: base.as_point(values[:, 1])[name] for name in by_state}
        point = base.as_point(values[:, 0]) | {k + SPREAD: v for k, v in spreads.items()}
        point |= {name + OWN: each for name, each in base.as_point(values[:, 2:]).items()}
        return self.layout.as_values(point)

    def population_at(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The mean's position and the spread, for each row of values."""
        n = len(self.base.labels)
        return self.prior.to_positions(values[:, :n]), values[:, n : n + self.base.n_free]

    def sample(
        self,
        draws: int,
        cores: int,
        rng: np.random.Generator,
        standard: Standard = STANDARD,
        report: Callable[[float], None] = lambda _: None,
    ) -> Chains:
        modes = find_modes(self.posterior, self.posterior.start[None])

        def run(first: Effort) -> Chains:
            return sample_nuts(
                self, modes, first, draws, cores, standard, rng, lambda _: None, report
            )

        chains = run(_CAREFUL)
        if chains.divergences and standard is STANDARD:
            with suppress(FitError):
                again = run(_MORE_CAREFUL)
                chains = replace(again, attempts=(chains.attempts or 1) + (again.attempts or 1))
        return chains

    def with_new_animals(self, point: Point, rng: np.random.Generator) -> FloatArray:
        """Values at a point's population, with every animal drawn from it afresh."""
        (mean,) = self.prior.to_positions(self.base.as_values(point)[None])
        spread = np.hstack([np.ravel(point[each.name + SPREAD]) for each in self.base.parameters])
        animals = rng.normal(mean, spread, (len(self.model.animals), len(mean)))
        return self.values_at(np.vstack([mean, spread, animals])[None])[0]

    def among(self, animals: Iterable[str]) -> "Hierarchy":
        rows = np.sort(np.concatenate([self.observations.animal_rows[name] for name in animals]))
        some = self.observations.rows(rows)
        return Hierarchy(replace(self.model, animals=tuple(some.animal_rows), shares=()), some)


def fit_partial(
    model: ByAnimal,
    observations: Observations,
    settings: Settings,
    show: Callable[[str, float], None],
) -> Standing:
    show("fitting each animal (the first run also compiles)", 0)
    hierarchy = Hierarchy(model, observations)
    layout, draws = hierarchy.layout, settings.draws_for(observations)
    try:
        report = partial(show, "sampling")
        chains = hierarchy.sample(draws, settings.cores, settings.rng(model.name), report=report)
        show("scoring", 0)
        scores = scored(model, layout.as_point(chains.flat), observations)
    except FitError as error:
        return Standing(layout, None, None, str(error))
    base = hierarchy.base
    log_prior = base.log_prior(chains.flat[:, : len(base.labels)], observations.scale)
    log_prior = log_prior - (hierarchy.population_at(chains.flat)[1] ** 2).sum(axis=1) / 2
    show("integrating over the animals' parameters", 0)
    unknown = np.full(len(observations.length), np.nan)
    classical = Classical(_maximum(hierarchy, chains), unknown, np.nan, None)
    return Standing(layout, classical, Bayesian(chains, scores, [], np.nan, log_prior), None)


def _maximum(hierarchy: Hierarchy, chains: Chains) -> Maximum:
    """Of the marginal likelihood. Animals have no estimates there, so `values` takes the mode's."""
    labels, values = hierarchy.layout.labels, chains.mode.copy()
    estimates, loglik, absent, on_boundary = np.full(len(values), np.nan), np.nan, None, []
    try:
        mean, spread, loglik = maximise_marginal(hierarchy.population)
    except FitError as error:
        absent = str(error)
    else:
        spread[spread < _NO_SPREAD] = 0
        n = len(mean)
        values[:n] = hierarchy.prior.to_values(mean[None])[0]
        values[n : 2 * n] = spread
        estimates[: 2 * n] = values[: 2 * n]
        on_boundary = [labels[n + i] for i in np.flatnonzero(spread == 0)]
    intervals = np.full((len(values), 2), np.nan)
    return Maximum(
        loglik, values, estimates, intervals, on_boundary, values[None], np.inf, None, absent
    )


@dataclass(frozen=True)
class PartialRefitter:
    hierarchy: Hierarchy
    chains: Chains
    rng: np.random.Generator
    cores: int

    @property
    def evidence(self) -> tuple[float, float]:
        raise FitError("the evidence is not computed with partial pooling")

    def predict(self, held_out: FloatArray) -> float:
        """log p(held out | the rest), with the animals' own parameters integrated out."""
        whole, observations = self.hierarchy, self.hierarchy.observations
        left = observations.without(held_out)
        rest = Hierarchy(whole.model, left).among(
            name for name, rows in left.animal_rows.items() if left.scored_count[rows].any()
        )
        refit = rest.sample(_REFIT_DRAWS, self.cores, self.rng, FOR_REFITS).flat
        drawn = self.chains.flat[np.linspace(0, len(self.chains.flat) - 1, len(refit)).astype(int)]
        affected = {name for name, rows in observations.animal_rows.items() if held_out[rows].any()}

        def gain(values: FloatArray) -> FloatArray:
            """What the held-out data add to the log-likelihood of each population drawn."""
            means, spreads = whole.population_at(values)
            total = np.zeros(len(values))
            for name in sorted(affected):
                rule = Rule.drawn(len(means), means.shape[1], self.rng)
                for sign, each in ((1, whole), (-1, rest)):
                    if name in each.model.animals:
                        animal = each.population.animals[each.model.animals.index(name)]
                        total += sign * integrated(animal, means, spreads, rule)[0]
            return total

        return bridge(gain(drawn), gain(refit))[0]
