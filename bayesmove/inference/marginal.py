"""A group's likelihood with its own parameters integrated out, and the maximum of the product."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from scipy.stats import multivariate_t

from bayesmove.arrays import FloatArray
from bayesmove.errors import NoMaximumError
from bayesmove.inference.density import on_links
from bayesmove.inference.optimise import optimise
from bayesmove.inference.population import Approximation, conditional_mode, population_of
from bayesmove.inference.search import Maximum
from bayesmove.problem.parameters import SPREAD
from bayesmove.problem.problem import Problem

# Gauss–Hermite nodes a coordinate, by the number of coordinates: to search, and then to check.
_NODES = {1: (21, 41), 2: (11, 19), 3: (7, 12), 4: (5, 8)}
_AGREEMENT = 0.1
_DRAWN_NODES = 32
# A spread below this is zero to the precision of the quadrature.
_NO_SPREAD = 0.01


class Rule(NamedTuple):
    """∫ f ≈ Σ exp(log_weights) f(nodes), for an f that is close to the standard normal density."""

    nodes: FloatArray
    log_weights: FloatArray

    @classmethod
    def hermite(cls, n: int, size: int) -> Rule:
        points, weights = np.polynomial.hermite_e.hermegauss(n)
        index = np.array(list(product(range(n), repeat=size)))
        return cls(points[index], (np.log(weights) + points**2 / 2)[index].sum(axis=1))

    @classmethod
    def drawn(cls, n_rules: int, size: int, rng: np.random.Generator) -> Rule:
        law = multivariate_t(np.zeros(size), df=7)
        nodes = law.rvs(n_rules * _DRAWN_NODES, rng).reshape(n_rules, _DRAWN_NODES, size)
        return cls(nodes, -law.logpdf(nodes) - np.log(_DRAWN_NODES))


def integrated(
    group: Approximation, means: FloatArray, spreads: FloatArray, rule: Rule
) -> tuple[FloatArray, FloatArray]:
    """For each row of means and spreads, the log marginal likelihood and its gradient for both."""
    size = means.shape[1]
    precision = np.eye(size) + spreads[:, :, None] * group.precision * spreads[:, None]
    linear = spreads * (group.linear - means @ group.precision)
    centre, root = np.linalg.solve(precision, linear[..., None]).mT, np.linalg.cholesky(precision)
    shifts = centre + rule.nodes @ np.linalg.inv(root)
    positions = means[:, None] + spreads[:, None] * shifts
    logliks, slopes = group.likelihood.with_gradients(positions.reshape(-1, size))
    logs = logliks.reshape(shifts.shape[:2]) + rule.log_weights
    logs -= ((shifts**2).sum(axis=-1) + size * np.log(2 * np.pi)) / 2
    with np.errstate(invalid="ignore"):
        weighted = softmax(logs, axis=1)[..., None] * slopes.reshape(shifts.shape)
    gradients = np.hstack([weighted.sum(axis=1), (weighted * shifts).sum(axis=1)])
    return np.logaddexp.reduce(logs, axis=1) - np.linalg.slogdet(root)[1], gradients


def maximise_marginal(problem: Problem) -> Maximum:
    """Groups have no estimates there, so `values` has each at its mode given the population."""
    layout, size = problem.layout, problem.pooled.layout.n_free
    if layout.has_states or size not in _NODES:
        raise NoMaximumError(
            "its marginal likelihood is not computed, since each animal has hidden components or "
            f"more than {max(_NODES)} parameters"
        )
    population = population_of(problem)
    groups = population.groups.values()
    (coarse, fine) = (Rule.hermite(n, size) for n in _NODES[size])

    def density(point: FloatArray, rule: Rule = coarse) -> tuple[float, FloatArray]:
        mean, spread = point.reshape(2, 1, size)
        logliks, gradients = zip(*(integrated(g, mean, spread, rule) for g in groups), strict=True)
        return float(np.sum(logliks)), np.sum(gradients, axis=(0, 1))

    start = np.concatenate([population.mean, population.spread])
    point, rough = optimise(density, start, start[:, None] + [-25, 25], tolerance=1e-10)
    loglik = density(point, fine)[0]
    if not abs(loglik - rough) < _AGREEMENT:
        raise NoMaximumError(
            "its marginal likelihood is not computed, since two quadratures of it differ by "
            f"{abs(loglik - rough):.2g}"
        )
    mean, spread = point[:size], np.where(abs(point[size:]) < _NO_SPREAD, 0, abs(point[size:]))
    modes = [conditional_mode(g.likelihood, mean, mean, np.maximum(spread, 1e-4)) for g in groups]
    at_mean, *by_group = on_links(problem.pooled.smallest()).to_values(np.array([mean, *modes]))
    shared = problem.pooled.layout.as_point(at_mean)
    shared |= {
        name + SPREAD: spreads for name, spreads in problem.pooled.layout.as_point(spread).items()
    }
    values = layout.from_animals(np.array(by_group), shared)
    problem.verify(layout.as_point(values))
    return Maximum(
        loglik=loglik,
        values=values,
        estimates=np.where(np.arange(len(values)) < 2 * size, values, np.nan),
        intervals=np.full((len(values), 2), np.nan),
        on_boundary=[layout.labels[size + i] for i in np.flatnonzero(spread == 0)],
        peaks=values[None],
    )
