"""Exact predictive densities, by a refit without what is predicted.

The density is the ratio of the posterior's normalising constants with and without those terms.
Averaging it over the refit's draws would fail for an outlier or a whole animal, whose density is
appreciable only where the refit has no draws.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference.chains import ROUGH, Chains
from bayesmove.inference.density import Posterior, on_links
from bayesmove.inference.evidence import bridge, log_evidence
from bayesmove.inference.marginal import Rule, integrated
from bayesmove.inference.population import population_of
from bayesmove.inference.sampling import Sampler, is_spare, posterior_of
from bayesmove.inference.search import Maximum
from bayesmove.problem.labelling import Labelling
from bayesmove.problem.problem import Problem, Terms

_FRESH_STARTS = 6


@dataclass(frozen=True)
class Refitter:
    """`chains` and `maximum` are from the fit to all the data. Get one from `refitter_of`."""

    problem: Problem
    chains: Chains
    maximum: Maximum | None
    sampler: Sampler

    @cached_property
    def evidence(self) -> tuple[float, float]:
        """The log marginal likelihood of all the data, and its Monte Carlo error."""
        density = posterior_of(self.problem, self.maximum)
        return log_evidence(density, self.chains, self.sampler.rng)

    def predict(self, held_out: FloatArray) -> float:
        """log p(held out | the rest), given how many observations of each row are held out."""
        rest = self.problem.without(held_out)
        return self._refit(posterior_of(rest, self.maximum), rest)[0]

    def leave_out(self, row: int) -> tuple[float, Terms]:
        """The LOO density of one row's term, and that row's terms under the refit's draws."""
        problem = self.problem
        (_, first), *others = problem.without_term(row)
        rest = problem.without((np.arange(len(problem.count)) == row).astype(float))
        loo, draws = self._refit(posterior_of(first, self.maximum, *others), rest)
        runs = problem.terms(problem.layout.as_point(draws))
        return loo, next(terms for terms in runs if row < terms.rows.stop).of_row(row)

    def _refit(self, density: Posterior, rest: Problem) -> tuple[float, FloatArray]:
        layout = self.problem.layout
        if layout.has_latent:
            chains = self.sampler.from_afar(density)
        else:
            starts = self.maximum.peaks if self.maximum else self.chains.mode[None]
            with suppress(FitError):
                rest.require_enough()
                # Without an outlier, the mode may lie far from the first fit's.
                fresh = np.array([layout.as_values(point) for point in rest.starts()])
                starts = np.vstack([starts, fresh[:: ceil(len(fresh) / _FRESH_STARTS)]])
            labelling = Labelling(layout, self.chains.pivot)
            chains = self.sampler.near(density, starts, labelling, is_spare(rest, self.maximum))
        return self.evidence[0] - log_evidence(density, chains, self.sampler.rng)[0], chains.flat


class _Separable(Refitter):
    """Groups share nothing, so their log evidence and their predictions add up."""

    @cached_property
    def evidence(self) -> tuple[float, float]:
        logs, errors = zip(*(part.evidence for _, part in self._parts), strict=True)
        return sum(logs), float(np.linalg.norm(errors))

    def predict(self, held_out: FloatArray) -> float:
        """A whole group is predicted from the priors alone."""
        return sum(
            part.evidence[0]
            if (held_out[rows] >= part.problem.count).all()
            else part.predict(held_out[rows])
            for rows, part in self._parts
            if held_out[rows].any()
        )

    def leave_out(self, row: int) -> tuple[float, Terms]:
        rows, part = next((rows, part) for rows, part in self._parts if row in rows)
        return part.leave_out(int(np.searchsorted(rows, row)))

    @cached_property
    def _parts(self) -> list[tuple[np.ndarray, Refitter]]:
        return list(self._each_part())

    def _each_part(self) -> Iterator[tuple[np.ndarray, Refitter]]:
        chains, layout = self.chains, self.problem.layout
        values, modes = layout.by_animal(chains.values), layout.by_animal(chains.mode)
        maxima = self.maximum.parts if self.maximum else []
        for i, (rows, problem) in enumerate(self.problem.groups.values()):
            pivot = None if chains.pivot is None else layout.by_animal(chains.pivot)[:, i]
            of_group = replace(chains, values=values[:, :, i], mode=modes[i], pivot=pivot)
            yield rows, Refitter(problem, of_group, maxima[i] if maxima else None, self.sampler)


class _Hierarchical(Refitter):
    @cached_property
    def evidence(self) -> tuple[float, float]:
        raise FitError("the evidence is not computed with partial pooling")

    def leave_out(self, row: int) -> tuple[float, Terms]:
        raise FitError("single observations are not refitted with partial pooling")

    def predict(self, held_out: FloatArray) -> float:
        """The groups' own parameters are integrated out."""
        whole, rng = self.problem, self.sampler.rng
        left = whole.without(held_out)
        rest = left.among(
            [name for name, group in left.groups.items() if group.problem.count.any()]
        )
        refit = replace(self.sampler, draws=250).sample(rest, None).flat
        drawn = self.chains.flat[np.linspace(0, len(self.chains.flat) - 1, len(refit)).astype(int)]
        affected = [name for name, group in whole.groups.items() if held_out[group.rows].any()]
        pooled = on_links(whole.pooled.smallest())

        def gain(values: FloatArray) -> FloatArray:
            """What the held-out data add to the log-likelihood of each population drawn."""
            n, total = pooled.n_values, np.zeros(len(values))
            means, spreads = pooled.to_positions(values[:, :n]), values[:, n : n + pooled.size]
            for name in affected:
                rule = Rule.drawn(len(means), pooled.size, rng)
                for sign, problem in ((1, whole), (-1, rest)):
                    if group := population_of(problem).groups.get(name):
                        total += sign * integrated(group, means, spreads, rule)[0]
            return total

        return bridge(gain(drawn), gain(refit))[0]


def refitter_of(
    problem: Problem, chains: Chains, maximum: Maximum | None, rng: np.random.Generator, cores: int
) -> Refitter:
    kind = _Hierarchical if problem.is_hierarchical else _Separable if problem.groups else Refitter
    return kind(problem, chains, maximum, Sampler("importance", 400, cores, rng, ROUGH))
