"""An animal's likelihood with its own parameters integrated out, and the maximum of the product."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from scipy.stats import multivariate_t

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference.population import Animal, Population
from bayesmove.inference.search import climb

# Gauss–Hermite nodes a coordinate, by the number of coordinates: to search, and then to check.
_NODES = {1: (21, 41), 2: (11, 19), 3: (7, 12), 4: (5, 8)}
_AGREEMENT = 0.1
_DRAWN_NODES = 32


class Rule(NamedTuple):
    """∫ f ≈ Σ exp(log_weights) f(nodes), for an f that is close to the standard normal density."""

    nodes: FloatArray
    log_weights: FloatArray

    @classmethod
    def hermite(cls, n: int, size: int) -> "Rule":
        points, weights = np.polynomial.hermite_e.hermegauss(n)
        index = np.array(list(product(range(n), repeat=size)))
        return cls(points[index], (np.log(weights) + points**2 / 2)[index].sum(axis=1))

    @classmethod
    def drawn(cls, n_rules: int, size: int, rng: np.random.Generator) -> "Rule":
        law = multivariate_t(np.zeros(size), df=7)
        nodes = law.rvs(n_rules * _DRAWN_NODES, rng).reshape(n_rules, _DRAWN_NODES, size)
        return cls(nodes, -law.logpdf(nodes) - np.log(_DRAWN_NODES))


def integrated(
    animal: Animal, means: FloatArray, spreads: FloatArray, rule: Rule
) -> tuple[FloatArray, FloatArray]:
    """For each row of means and spreads, the log marginal likelihood and its gradient for both."""
    size = means.shape[1]
    precision = np.eye(size) + spreads[:, :, None] * animal.precision * spreads[:, None]
    pull = spreads * (animal.pull - means @ animal.precision)
    centre, root = np.linalg.solve(precision, pull[..., None]).mT, np.linalg.cholesky(precision)
    shifts = centre + rule.nodes @ np.linalg.inv(root)
    positions = means[:, None] + spreads[:, None] * shifts
    heights, slopes = animal.likelihood.with_gradients(positions.reshape(-1, size))
    logs = heights.reshape(shifts.shape[:2]) + rule.log_weights
    logs -= ((shifts**2).sum(axis=-1) + size * np.log(2 * np.pi)) / 2
    with np.errstate(invalid="ignore"):
        weighted = softmax(logs, axis=1)[..., None] * slopes.reshape(shifts.shape)
    gradients = np.hstack([weighted.sum(axis=1), (weighted * shifts).sum(axis=1)])
    return np.logaddexp.reduce(logs, axis=1) - np.linalg.slogdet(root)[1], gradients


def maximise_marginal(population: Population) -> tuple[FloatArray, FloatArray, float]:
    """The mean, the spread and the log-likelihood. Raises FitError where that cannot be trusted."""
    size = len(population.mean)
    if population.prior.owner.model.parts or size not in _NODES:
        raise FitError(
            "its marginal likelihood is not computed, since each animal has hidden components or "
            f"more than {max(_NODES)} parameters"
        )
    coarse, fine = (Rule.hermite(n, size) for n in _NODES[size])

    def density(point: FloatArray, rule: Rule = coarse) -> tuple[float, FloatArray]:
        mean, spread = point.reshape(2, 1, size)
        parts = [integrated(each, mean, spread, rule) for each in population.animals]
        return float(sum(h[0] for h, _ in parts)), np.sum([g[0] for _, g in parts], axis=0)

    start = np.concatenate([population.mean, population.spread])
    point, height = climb(density, start, start[:, None] + [-25, 25], tolerance=1e-10)
    checked = density(point, fine)[0]
    if not abs(checked - height) < _AGREEMENT:
        raise FitError(
            "its marginal likelihood is not computed, since two quadratures of it differ by "
            f"{abs(checked - height):.2g}"
        )
    return point[:size], abs(point[size:]), checked
