"""Rough normal approximations to the likelihoods of groups that come from one population.

They place the nodes of the marginal likelihood, and the sampler's positions. All are on the scale
of the links, on which a group's own model is sampled.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import log_softmax, ndtri_exp

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference.density import Posterior, on_links
from bayesmove.inference.modes import find_modes
from bayesmove.inference.optimise import curvature, optimise
from bayesmove.inference.positions import PRIOR_PRECISION, SCORES, spline_cubics
from bayesmove.inference.search import Maximum, search
from bayesmove.problem.labelling import Labelling
from bayesmove.problem.problem import Problem

_ROUNDS = 6
_LEAST_SPREAD = 0.05


class Approximation(NamedTuple):
    """A log-likelihood, which near the posterior is linear·θ − θ·precision·θ / 2."""

    likelihood: Posterior
    precision: FloatArray
    linear: FloatArray


@dataclass(frozen=True, eq=False)
class Population:
    """`mean` and `spread` are rough estimates. `pivot` numbers the states of every group alike."""

    groups: dict[str, Approximation]
    mean: FloatArray
    spread: FloatArray
    pivot: FloatArray | None

    @classmethod
    def of(cls, problem: Problem) -> Population:
        members = {name: group.problem for name, group in problem.groups.items()}
        likelihoods = [on_links(member, with_prior=False) for member in members.values()]
        pooled = search(problem.pooled, profile=False)
        labelling = Labelling(problem.pooled.layout, pooled.pivot)
        positions = np.tile(_mode(problem.pooled, pooled, labelling), (len(members), 1))
        # Pooled states can stand for different groups, and would be a poor start.
        for i, member in enumerate(members.values() if problem.layout.has_states else []):
            if member.count.sum() > 2 * member.layout.n_free:
                with suppress(FitError):
                    member.require_enough()
                    positions[i] = _mode(member, search(member, profile=False), labelling)
        mean, spread = np.median(positions, axis=0), np.ones(positions.shape[1])
        for _ in range(_ROUNDS):
            pairs = zip(likelihoods, positions, strict=True)
            positions = np.array([conditional_mode(*pair, mean, spread) for pair in pairs])
            groups = list(map(_approximation, likelihoods, positions, strict=False))
            covariances = [np.linalg.inv(g.precision + np.diag(spread**-2)) for g in groups]
            mean = positions.mean(axis=0)
            variance = positions.var(axis=0) + np.mean(covariances, axis=0).diagonal()
            spread = np.maximum(np.sqrt(variance), _LEAST_SPREAD)
        return cls(dict(zip(members, groups, strict=True)), mean, spread, pooled.pivot)

    def settings(self) -> list[FloatArray]:
        """Those of `Whitened`, which treats each coordinate by itself."""
        precisions, linears, prior = [], [], self.spread**-2
        for group in self.groups.values():
            # The group's other coordinates are integrated out.
            covariance = np.linalg.inv(group.precision + np.diag(prior))
            position = covariance @ (group.linear + prior * self.mean)
            precisions.append(np.maximum(1 / covariance.diagonal() - prior, 0))
            linears.append(position * (precisions[-1] + prior) - prior * self.mean)
        columns = zip(self.mean, np.transpose(precisions), np.transpose(linears), strict=True)
        knots = np.transpose([_log_spreads(*column) for column in columns])
        return [self.mean, np.array(precisions), np.array(linears), spline_cubics(knots)]


_known: WeakKeyDictionary[Problem, Population] = WeakKeyDictionary()


def population_of(problem: Problem) -> Population:
    if problem not in _known:
        _known[problem] = Population.of(problem)
    return _known[problem]


def _mode(problem: Problem, maximum: Maximum, labelling: Labelling) -> FloatArray:
    density = on_links(problem)
    position = find_modes(density, density.to_positions(maximum.peaks))[0].position
    return density.to_positions(labelling.relabel(density.to_values(position[None])))[0]


def conditional_mode(
    likelihood: Posterior, start: FloatArray, mean: FloatArray, spread: FloatArray
) -> FloatArray:
    """A group's most probable position, given the population."""

    def density(position: FloatArray) -> tuple[float, FloatArray]:
        loglik, gradient = likelihood(position)
        scores = (position - mean) / spread
        return loglik - float(scores @ scores) / 2, gradient - scores / spread

    peaks = (optimise(density, point, tolerance=1e-10) for point in (start, mean))
    position, log_density = max(peaks, key=lambda peak: peak[1])
    if not np.isfinite(log_density):
        raise FitError("an animal's likelihood is not finite near the population's")
    return position


def _approximation(likelihood: Posterior, position: FloatArray) -> Approximation:
    eigenvalues, vectors = np.linalg.eigh(curvature(likelihood, position))
    precision = (vectors * np.maximum(eigenvalues, 0)) @ vectors.T
    return Approximation(likelihood, precision, likelihood(position)[1] + precision @ position)


def _log_spreads(mean: float, precisions: FloatArray, linears: FloatArray) -> FloatArray:
    """The log spread at each of `SCORES`, under its approximate posterior made a little wider."""
    logs = np.concatenate([np.arange(-60, -9, 0.1), np.arange(-9, 4, 0.004)])
    variance, slopes = np.exp(2 * logs), linears - precisions * mean
    shrinkage = 1 + variance[:, None] * precisions
    # Twice the log posterior, with the groups and then the mean integrated out.
    mean_precision = (precisions / shrinkage).sum(axis=1) + PRIOR_PRECISION
    twice = variance * ((slopes**2 / shrinkage).sum(axis=1) - 1) + 2 * logs
    twice += (slopes / shrinkage).sum(axis=1) ** 2 / mean_precision
    twice -= np.log(shrinkage).sum(axis=1) + np.log(mean_precision)
    masses = log_softmax(twice / 4 + np.log(np.gradient(logs)))
    below, above = np.logaddexp.accumulate(masses), np.logaddexp.accumulate(masses[::-1])[::-1]
    smaller = ndtri_exp(np.minimum(np.minimum(below, above), np.log(0.5)))
    return np.interp(SCORES, np.where(below < above, smaller, -smaller), logs) + 1e-3 * SCORES
