"""Where each length lies in its forecast distribution. Under the model, anywhere alike."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bayesmove.arrays import FloatArray
from bayesmove.models.base import Model, Point
from bayesmove.observations.observations import Observations

# A range narrower than this counts as a point.
_POINT = 1e-9
_MOST_PIT_DRAWS, _LEAST_PIT_DRAWS, _PIT_EVALUATIONS = 400, 20, 400_000


@dataclass(frozen=True)
class Ranks:
    """Each scored length's survival probability: a range, if it is binned or censored."""

    low: FloatArray
    high: FloatArray
    count: FloatArray

    def cumulative(self) -> tuple[FloatArray, FloatArray]:
        """The corners of the distribution function, with each range's count spread over it."""
        width = self.high - self.low
        is_point = width < _POINT
        slope = np.where(is_point, 0, self.count / np.maximum(width, _POINT))
        corners = np.concatenate([[0], self.low, np.where(is_point, self.low, self.high), [1]])
        order = np.argsort(corners, kind="stable")
        bends = np.concatenate([[0], slope, -slope, [0]])[order]
        jumps = np.concatenate([[0], 0 * slope, self.count * is_point, [0]])[order]
        corners = corners[order]
        rises = np.append(0, np.maximum(np.cumsum(bends)[:-1], 0) * np.diff(corners))
        return corners, np.cumsum(rises + jumps) / self.count.sum()


def ranks(model: Model, point: Point, observations: Observations) -> Ranks:
    support, scored = observations.support, observations.has_length
    values = np.where(scored, observations.length, support.xmin)
    high = low = model.forecast_survival(support.left(values), point, observations)
    if support.is_binned:
        right = np.minimum(support.right(values), support.upper)
        low = model.forecast_survival(right, point, observations)
    low = np.where(observations.censored, 0.0, low)
    # At the upper bound the survival is 0, whose logarithm a mixture cannot add up.
    low, high = (np.clip(np.nan_to_num(each[scored]), 0, 1) for each in (low, high))
    return Ranks(low, high, observations.count[scored])


def loo_ranks(model: Model, draws: Point, observations: Observations) -> Ranks:
    """LOO-PIT: the ranks averaged over the posterior that lacks each observation's own term."""
    n_draws = len(next(iter(draws.values())))
    # With many observations the posterior is narrow, and few draws serve.
    wanted = np.clip(
        _PIT_EVALUATIONS // len(observations.length), _LEAST_PIT_DRAWS, _MOST_PIT_DRAWS
    )
    chosen = np.linspace(0, n_draws - 1, wanted).astype(int)
    draws = {name: values[chosen] for name, values in draws.items()}
    terms = model.terms(draws, observations)
    weights = np.hstack([softmax(-each.joint, axis=0) for each in terms])[
        :, observations.has_length
    ]
    low, high = np.zeros((2, weights.shape[1]))
    for i, weight in enumerate(weights):
        found = ranks(model, {name: values[i] for name, values in draws.items()}, observations)
        low += weight * found.low
        high += weight * found.high
    return Ranks(low, high, found.count)
