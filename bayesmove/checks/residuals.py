"""Where each length lies in its forecast distribution. Under the model, anywhere alike."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bayesmove.arrays import FloatArray
from bayesmove.models.candidate import Candidate
from bayesmove.models.predictions import forecast_survival
from bayesmove.symbolic import Point, points_in, thinned

# A range narrower than this counts as a point.
_POINT = 1e-9
_MOST_PIT_DRAWS, _LEAST_PIT_DRAWS, _PIT_EVALUATIONS = 400, 20, 400_000


@dataclass(frozen=True)
class Ranks:
    """Each scored length's survival probability: a range, if it is binned or censored."""

    low: FloatArray
    high: FloatArray
    count: FloatArray

    @property
    def middle(self) -> FloatArray:
        return (self.low + self.high) / 2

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


def ranks(candidate: Candidate, point: Point) -> Ranks:
    observations = candidate.observations
    support, scored = observations.support, observations.has_length
    values = np.where(scored, observations.length, support.least)
    high = low = forecast_survival(candidate, support.left(values), point)
    if support.is_binned:
        right = np.minimum(support.right(values), support.upper)
        low = forecast_survival(candidate, right, point)
    low = np.where(observations.censored, 0.0, low)
    # At the upper bound the survival is 0, whose logarithm a mixture cannot add up.
    low, high = (np.clip(np.nan_to_num(end[scored]), 0, 1) for end in (low, high))
    return Ranks(low, high, observations.count[scored])


def loo_ranks(candidate: Candidate, draws: Point) -> Ranks:
    """LOO-PIT: the ranks averaged over the posterior that lacks each observation's own term."""
    observations = candidate.observations
    # With many observations the posterior is narrow, and few draws serve.
    wanted = np.clip(_PIT_EVALUATIONS // len(observations), _LEAST_PIT_DRAWS, _MOST_PIT_DRAWS)
    draws = thinned(draws, wanted)
    weights = np.hstack([softmax(-terms.joint, axis=0) for terms in candidate.terms(draws)])
    low, high = np.zeros((2, observations.has_length.sum()))
    for point, weight in zip(points_in(draws), weights[:, observations.has_length], strict=True):
        at_point = ranks(candidate, point)
        low += weight * at_point.low
        high += weight * at_point.high
    return Ranks(low, high, at_point.count)
