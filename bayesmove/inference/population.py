"""Animals whose positions are normal about a population's: the posterior of any model so pooled.

Each animal's likelihood is the model's own compiled function, so nothing more is compiled.

A funnel arises wherever the width of one parameter's posterior depends on another. So each animal's
position, and the population's mean, is measured from where it would lie given the spread, in units
of how well it would be known. The spread's own posterior has steep walls when animals are few, so
it is measured by its normal score. All these come from a normal approximation to each likelihood,
which need only be rough: they are changes of variable, and the posterior stays exact.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy.special import log_softmax, ndtri_exp

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference import native
from bayesmove.inference.compiled import Compiled, Posterior
from bayesmove.inference.maximum import maximise
from bayesmove.inference.modes import find_modes
from bayesmove.inference.search import climb, curvature
from bayesmove.models.data import Data
from bayesmove.observations.observations import Observations

_ROUNDS = 6
_LEAST_SPREAD = 0.05
# Roughly that of any prior, on the sampler's scale.
_PRIOR_PRECISION = 1 / 9
_SCORES = np.linspace(-7, 7, 29)
_kernel = njit(cache=True, nogil=True, error_model="numpy")


class Animal(NamedTuple):
    """A log-likelihood by position, which near the posterior is pull·θ − θ·precision·θ / 2."""

    likelihood: Posterior
    precision: FloatArray
    pull: FloatArray


@dataclass(frozen=True, eq=False)
class Population:
    """`mean` and `spread` are rough estimates, and `prior` is the mean's."""

    animals: list[Animal]
    prior: Posterior
    mean: FloatArray
    spread: FloatArray

    @classmethod
    def of(cls, compiled: Compiled, observations: Observations) -> "Population":
        first = observations.rows(slice(1))
        nothing = Data.of(first.without(first.count), like=observations)
        own = [observations.rows(rows) for rows in observations.animal_rows.values()]
        likelihoods = [
            compiled.posterior(Data.of(each, like=observations), (-1, nothing)) for each in own
        ]
        pooled = _mode(compiled, observations, observations)
        positions = np.tile(pooled, (len(own), 1))
        # Pooled components can stand for different animals, and would be a poor start.
        for i, each in enumerate(own if compiled.model.parts else []):
            if each.n > 2 * compiled.n_free:
                with suppress(FitError):
                    positions[i] = _mode(compiled, each, observations)
        mean, spread = np.median(positions, axis=0), np.ones(len(pooled))
        for _ in range(_ROUNDS):
            found = [
                _near(*pair, mean, spread) for pair in zip(likelihoods, positions, strict=True)
            ]
            positions = np.array([position for position, _ in found])
            covariances = [np.linalg.inv(a.precision + np.diag(spread**-2)) for _, a in found]
            mean = positions.mean(axis=0)
            variance = positions.var(axis=0) + np.mean(covariances, axis=0).diagonal()
            spread = np.maximum(np.sqrt(variance), _LEAST_SPREAD)
        return cls([animal for _, animal in found], compiled.posterior(nothing), mean, spread)

    def posterior(self) -> "PopulationPosterior":
        """Its position holds the means, the spreads, and then each animal's."""
        precisions, pulls, prior = [], [], self.spread**-2
        for each in self.animals:
            # Coordinate by coordinate, with the animal's others integrated out.
            covariance = np.linalg.inv(each.precision + np.diag(prior))
            position = covariance @ (each.pull + prior * self.mean)
            precisions.append(np.maximum(1 / covariance.diagonal() - prior, 0))
            pulls.append(position * (precisions[-1] + prior) - prior * self.mean)
        programs = [each.likelihood.program for each in self.animals] + [self.prior.program]
        numbers = np.concatenate(
            [[len(self.animals)], np.cumsum([0, *map(len, programs)]), *programs]
        )
        columns = zip(self.mean, np.transpose(precisions), np.transpose(pulls), strict=True)
        knots = np.transpose([_log_spreads(*each) for each in columns])
        rows = np.vstack([self.mean, precisions, pulls, knots])
        size = (len(self.animals) + 2) * len(self.mean)
        program = native.program(native.address_of(_density), size, [(1, numbers, rows)])
        return PopulationPosterior(program, np.zeros(size), len(self.mean))


@dataclass(frozen=True, eq=False)
class PopulationPosterior:
    program: FloatArray
    start: FloatArray
    n_coordinates: int

    def __call__(self, position: FloatArray) -> tuple[float, FloatArray]:
        results = native.run_at_positions(self.program, position[None].copy(), native.POSTERIOR)[0]
        return float(results[0]), results[1 : 1 + len(position)]

    def reported(self, positions: FloatArray) -> FloatArray:
        """By draw, the model's own positions: rows of the mean, the spread and each animal."""
        results = native.run_at_positions(
            self.program, np.ascontiguousarray(positions), _VALUES_ONLY
        )
        return results[:, -positions.shape[1] :].reshape(len(positions), -1, self.n_coordinates)


_VALUES_ONLY = native.HEIGHT_ONLY + 1


def _mode(compiled: Compiled, own: Observations, like: Observations) -> FloatArray:
    density = compiled.posterior(Data.of(own, like=like))
    peaks = maximise(compiled, own, profile=False, like=like).peaks
    position = find_modes(density, density.to_positions(peaks))[0].position
    return density.to_positions(density.reported(position[None]))[0]


def _near(
    likelihood: Posterior, last: FloatArray, mean: FloatArray, spread: FloatArray
) -> tuple[FloatArray, Animal]:
    def density(position: FloatArray) -> tuple[float, FloatArray]:
        height, gradient = likelihood(position)
        shift = (position - mean) / spread
        return height - float(shift @ shift) / 2, gradient - shift / spread

    found = (climb(density, start, tolerance=1e-10) for start in (last, mean))
    position, height = max(found, key=lambda peak: peak[1])
    if not np.isfinite(height):
        raise FitError("an animal's likelihood is not finite near the population's")
    eigenvalues, vectors = np.linalg.eigh(curvature(likelihood, position))
    precision = (vectors * np.maximum(eigenvalues, 0)) @ vectors.T
    return position, Animal(likelihood, precision, likelihood(position)[1] + precision @ position)


def _log_spreads(mean: float, precisions: FloatArray, pulls: FloatArray) -> FloatArray:
    """The log spread at each of `_SCORES`, under its approximate posterior made a little wider."""
    logs = np.concatenate([np.arange(-60, -9, 0.1), np.arange(-9, 4, 0.004)])
    variance, pulls = np.exp(2 * logs), pulls - precisions * mean
    shrink = 1 + variance[:, None] * precisions
    weight, pull = (
        (precisions / shrink).sum(axis=1) + _PRIOR_PRECISION,
        (pulls / shrink).sum(axis=1),
    )
    twice = variance * ((pulls**2 / shrink).sum(axis=1) - 1) + pull**2 / weight + 2 * logs
    twice -= np.log(shrink).sum(axis=1) + np.log(weight)
    masses = log_softmax(twice / 4 + np.log(np.gradient(logs)))
    below, above = np.logaddexp.accumulate(masses), np.logaddexp.accumulate(masses[::-1])[::-1]
    smaller = ndtri_exp(np.minimum(np.minimum(below, above), np.log(0.5)))
    found = np.interp(_SCORES, np.where(below < above, smaller, -smaller), logs)
    return found + 1e-3 * _SCORES


@_kernel
def _along(knots: FloatArray, score: complex) -> tuple[complex, complex]:
    """A smooth, rising curve near the knots (their cubic B-spline), and its slope."""
    place = (score - _SCORES[0]) / (_SCORES[1] - _SCORES[0])
    inner = min(max(place.real, 1.0), len(knots) - 2.0)
    i = min(int(inner), len(knots) - 3)
    u = place - i if inner == place.real else inner - i + 0j
    a, b, c, d = knots[i - 1], knots[i], knots[i + 1], knots[i + 2]
    first, second, third = (c - a) / 2, (a - 2 * b + c) / 2, (d - a) / 6 + (b - c) / 2
    slope = first + u * (2 * second + 3 * u * third)
    # Past the knots it runs straight on.
    return (a + 4 * b + c) / 6 + u * (first + u * (second + u * third)) + (
        place - i - u
    ) * slope, slope


@_kernel
def _place(position: FloatArray, rows: FloatArray, j: int, placed: Any) -> Any:
    """Fill `placed` with coordinate j's mean, spread and animals, and return their log density.

    That leaves out the likelihoods and the mean's prior, and includes the Jacobian. Imaginary parts
    are 1e-30 times the derivatives by the spread's score.
    """
    size, n = rows.shape[1], len(placed) - 2
    log_spread, slope = _along(rows[1 + 2 * n :, j], position[size + j] + 1e-30j)
    spread = np.exp(log_spread)
    weight, pull = _PRIOR_PRECISION + 0j, _PRIOR_PRECISION * rows[0, j] + 0j
    for a in range(n):
        shrink = 1 + spread * spread * rows[1 + a, j]
        weight, pull = weight + rows[1 + a, j] / shrink, pull + rows[1 + n + a, j] / shrink
    mean = pull / weight + position[j] / np.sqrt(weight)
    total = log_spread + np.log(slope) - (spread * spread + np.log(weight)) / 2
    for a in range(n):
        shrink = 1 + spread * spread * rows[1 + a, j]
        shift = spread * (rows[1 + n + a, j] - rows[1 + a, j] * mean) / shrink
        shift += position[(2 + a) * size + j] / np.sqrt(shrink)
        placed[2 + a] = mean + spread * shift
        total -= (shift * shift + np.log(shrink)) / 2
    placed[0], placed[1] = mean, spread
    return total


@_kernel
def _density(*inputs: Any) -> tuple[FloatArray]:
    """`rows` are the rough mean, the animals' precisions and pulls, and the spreads' knots."""
    arguments, numbers, rows = inputs
    n, size = int(numbers[0]), rows.shape[1]
    length = (n + 2) * size
    position, results = arguments[1 : 1 + length], np.zeros(1 + 3 * length)
    gradient, values = results[1 : 1 + length], results[1 + 2 * length :]
    placed, own = np.empty((size, n + 2), np.complex128), np.empty(size, np.complex128)
    for j in range(size):
        own[j] = _place(position, rows, j, placed[j])
        for a in range(n + 2):
            values[a * size + j] = placed[j, a].real
    if arguments[0] == _VALUES_ONLY:
        return (results,)

    # The animals' likelihoods, and last the prior at the mean.
    slopes, programs = np.empty((n + 1, size)), numbers[n + 3 :]
    call = np.full(1 + size + int(programs[1]), native.POSTERIOR)
    for a in range(n + 1):
        for j in range(size):
            call[1 + j] = placed[j, 2 + a if a < n else 0].real
        found = native.run(programs[int(numbers[1 + a]) : int(numbers[2 + a])], call)
        results[0] += found[0]
        for j in range(size):
            slopes[a, j] = found[1 + j]
    for j in range(size):
        mean, spread = placed[j, 0].real, placed[j, 1].real
        by_mean, weight = slopes[n, j], _PRIOR_PRECISION
        by_score = own[j].imag + slopes[n, j] * placed[j, 0].imag
        for a in range(n):
            precision, at = rows[1 + a, j], (2 + a) * size + j
            shrink = 1 + spread * spread * precision
            shift = spread * (rows[1 + n + a, j] - precision * mean) / shrink
            by_shift = spread * slopes[a, j] - shift - position[at] / np.sqrt(shrink)
            gradient[at] = by_shift / np.sqrt(shrink)
            by_mean += slopes[a, j] - by_shift * spread * precision / shrink
            by_score += slopes[a, j] * placed[j, 2 + a].imag
            weight += precision / shrink
        results[0] += own[j].real
        gradient[j], gradient[size + j] = by_mean / np.sqrt(weight), by_score * 1e30
    return (results,)
