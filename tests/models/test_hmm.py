import itertools

import numpy as np
import pytest
from hmmlearn.base import BaseHMM
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

import bayesmove as bm
from bayesmove.models.predictions import decode, forecast_survival, state_probabilities
from bayesmove.symbolic import as_draws
from tests.synthetic import loglik_of, prepared, steps_from

POINT = {
    "rate": np.array([1.3, 0.2]),
    "switch": np.array([0.1, 0.3]),
    "kappa": np.array([-0.7, 6.0]),
}


def emissions(lengths, angles, point):
    centre = np.where(point["kappa"] < 0, np.pi, 0)
    by_length = stats.expon.logpdf(lengths[:, None], scale=1 / point["rate"])
    by_angle = stats.vonmises.logpdf(angles[:, None], abs(point["kappa"]), centre)
    return np.nan_to_num(by_length), np.nan_to_num(by_angle)


def chain(point):
    a, b = point["switch"]
    return np.array([b, a]) / (a + b), np.array([[1 - a, a], [b, 1 - b]])


def every_path(logs, restarts, point):
    start, transition = chain(point)
    paths = np.array(list(itertools.product(range(2), repeat=len(logs))))
    moves = np.where(restarts, start[paths], transition[np.roll(paths, 1, axis=1), paths])
    return paths, (np.log(moves) + logs[np.arange(len(logs)), paths]).sum(axis=1)


@given(seed=st.integers(0, 10**6), outlier=st.sampled_from([1, 3000]))
def test_everything_equals_the_sum_over_state_paths(seed, outlier):
    rng, n = np.random.default_rng(seed), 8
    lengths, angles = rng.exponential(2, n), rng.uniform(-3, 3, n)
    lengths[rng.integers(n)] *= outlier
    lengths[rng.integers(n, size=2)] = angles[rng.integers(n, size=2)] = np.nan
    steps = bm.Steps(lengths, angles, np.cumsum(rng.random(n) < 0.25))
    point = POINT | {"switch": rng.uniform(0.001, 0.999, 2)}
    candidate = prepared("hmm", steps, xmin=0)
    by_length, by_angle = emissions(lengths, angles, point)
    logs, t = by_length + by_angle, np.arange(n)[:, None]

    def evidence(seen):
        return logsumexp(every_path(seen, steps.starts_segment, point)[1])

    before = np.array([evidence(logs * (t < i)) for i in range(n + 1)])
    with_length = [evidence(logs * (t < i) + by_length * (t == i)) for i in range(n)]
    without = np.array([evidence(logs * (t != i)) for i in range(n)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "bayesmove.models.candidate.row_chunks",
            lambda *_: [slice(0, 3), slice(3, 4), slice(4, n)],
        )
        terms = list(candidate.terms(as_draws(point)))
        in_state_1 = state_probabilities(candidate, as_draws(point))[0, 1]
        viterbi = decode(candidate, point)
    joint, of_lengths, two_sided = (np.hstack([each[i][0] for each in terms]) for i in (1, 2, 3))
    paths, weights = every_path(logs, steps.starts_segment, point)

    assert loglik_of(candidate)(candidate.layout.as_values(point)) == pytest.approx(before[-1])
    assert joint == pytest.approx(np.diff(before), abs=1e-8)
    assert of_lengths == pytest.approx(with_length - before[:-1], abs=1e-8)
    assert two_sided == pytest.approx(before[-1] - without, abs=1e-8)
    assert in_state_1 == pytest.approx(np.exp(weights - before[-1]) @ paths, abs=1e-8)
    assert weights[(paths == viterbi).all(axis=1)] == pytest.approx(weights.max())


def test_a_long_track_matches_hmmlearn():
    class Peer(BaseHMM):
        def _compute_log_likelihood(self, rows):
            return rows

    walk = steps_from("hmm", 20_000)
    steps = bm.Steps(walk.lengths, walk.angles, np.arange(20_000) >= 7000)
    peer = Peer(2)
    peer.startprob_, peer.transmat_ = chain(POINT)
    candidate = prepared("hmm", steps, xmin=0)
    found = loglik_of(candidate)(candidate.layout.as_values(POINT))
    assert found == pytest.approx(
        peer.score(sum(emissions(steps.lengths, steps.angles, POINT)), [7000, 13_000]), rel=1e-11
    )


def test_forecasts_do_not_carry_from_one_animal_to_the_next():
    def forecasts(first):
        steps = bm.Steps([first] * 5 + [1.0, 2.0, 3.0], animals=list("aaaaabbb"))
        point = {name: POINT[name] for name in ("rate", "switch")}
        return forecast_survival(prepared("hmm", steps, xmin=0), steps.lengths, point)[5:]

    assert forecasts(0.01) == pytest.approx(forecasts(80.0))
    assert forecasts(0.01)[0] == pytest.approx(0.75 * np.exp(-1.3) + 0.25 * np.exp(-0.2))
