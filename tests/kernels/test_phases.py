import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp

from bayesmove.kernels import phases as kernels


def random_chain(rng, sizes, n_rows):
    n, state = len(sizes), np.repeat(np.arange(len(sizes)), sizes)
    is_last = np.diff(state, append=-1) != 0
    stay, advance, leave = rng.dirichlet([1, 1, 1], len(state)).T
    stay, advance = stay + advance * is_last, advance * ~is_last
    enter = np.concatenate([rng.dirichlet(np.ones(size)) for size in sizes])
    first = rng.dirichlet(np.ones(len(state)))
    phases = np.array([stay, np.roll(advance, 1), leave, enter, first, state])
    jumps = rng.random((n, n)) * (1 - np.eye(n))
    restarts = (rng.random(n_rows) < 3 / n_rows) | (np.arange(n_rows) == 0)
    return rng.normal(0, 2, (n, n_rows)), phases, jumps / jumps.sum(axis=1)[:, None], restarts


def as_matrix(phases, jumps):
    stay, arrive, leave, enter, _, state = phases
    state = state.astype(int)
    return (
        np.diag(stay)
        + np.diag(arrive[1:], 1)
        + np.outer(leave, enter) * jumps[np.ix_(state, state)]
    )


def dense_loglik(logs, phases, jumps, restarts):
    matrix, total, message = as_matrix(phases, jumps), 0.0, None
    for row, is_first in zip(logs.T, restarts, strict=True):
        message = (phases[4] if is_first else message @ matrix) * np.exp(row[phases[5].astype(int)])
        total, message = total + np.log(message.sum()), message / message.sum()
    return total


def loglik(logs, *chain):
    return kernels.run_likelihood(tuple(range(len(logs))), np.array(True), logs, *chain)


@given(st.integers(0, 10**6), st.sampled_from([(1, 3), (2, 1, 2)]))
def test_every_result_equals_the_sum_over_paths(seed, sizes):
    logs, phases, jumps, restarts = chain = random_chain(np.random.default_rng(seed), sizes, 6)
    states, rows, weights = tuple(range(len(sizes))), np.arange(6), []
    paths = np.array(list(itertools.product(states, repeat=6)))
    matrix = as_matrix(phases, jumps)
    for path in paths:
        message = np.ones(1)
        for t, state in enumerate(path):
            message = (message.sum() * phases[4] if restarts[t] else message @ matrix) * (
                phases[5] == state
            )
        weights.append(np.log(message.sum()) + logs[path, rows].sum())
    weights = np.array(weights)
    total, smoothed, *_ = loglik(*chain)
    assert total == pytest.approx(logsumexp(weights))
    shares = np.exp(weights - total)
    assert smoothed == pytest.approx(np.array([shares @ (paths == i) for i in states]))
    assert (kernels.viterbi(*chain) == paths[weights.argmax()]).all()

    earlier, later = phases[None, 4].copy(), np.ones((2, 1, phases.shape[1]))
    parts = [
        (logs[None, :, s].copy(), phases[None], jumps[None], restarts[s])
        for s in (slice(4), slice(4, 6))
    ]
    kernels.pass_backward(states, *parts[1], later[0])
    passes = [
        kernels.pass_both_ways(states, *part, earlier, back)
        for part, back in zip(parts, later, strict=True)
    ]
    forecasts, given_others = np.concatenate(passes, axis=-1)[:, 0]
    assert np.log((forecasts * np.exp(logs)).sum(axis=0)).sum() == pytest.approx(total)
    others = logsumexp(weights[:, None] - logs[paths, rows], axis=0)
    assert np.log((given_others * np.exp(logs)).sum(axis=0)) == pytest.approx(total - others)


def test_gradients_over_several_blocks_match_differences():
    rng = np.random.default_rng(0)
    *chain, restarts = random_chain(rng, (2, 5, 1), 12_300)
    other = random_chain(rng, (2, 5, 1), 12_300)[:3]
    cotangents, states = rng.normal(size=(3, 12_300)), (0, 1, 2)
    total, *of_total = loglik(*chain, restarts)
    assert total == pytest.approx(dense_loglik(*chain, restarts))
    of_forecasts = kernels.run_forecasts_pullback(states, cotangents, cotangents, *chain, restarts)
    functions = [
        (lambda *c: loglik(*c, restarts)[0], of_total),
        (
            lambda *c: (kernels.run_forecasts(states, *c, restarts)[0] * cotangents).sum(),
            of_forecasts,
        ),
    ]
    for (function, gradients), i in itertools.product(functions, range(3)):
        # Towards another valid chain, so that the chances still sum to one.
        way = other[i] - chain[i]
        up, down = (
            function(*chain[:i], chain[i] + h * way, *chain[i + 1 :]) for h in (1e-6, -1e-6)
        )
        assert (gradients[i] * way).sum() == pytest.approx((up - down) / 2e-6, rel=1e-5)


def test_simulated_runs_follow_the_tables():
    rng = np.random.default_rng(1)
    _, phases, jumps, _ = random_chain(rng, (4, 2), 5)
    path = kernels.follow((0, 1), phases, jumps, np.zeros(400_000, bool), rng.random((400_000, 3)))
    firsts = np.flatnonzero(np.diff(path)) + 1
    lengths = np.diff(firsts)[path[firsts[:-1]] == 0]
    chances, reaching = np.exp(kernels.duration_tables((0, 1), phases, kernels.ENTER, 6))[:, 0]
    assert np.bincount(lengths)[1:7] / len(lengths) == pytest.approx(chances, abs=0.006)
    assert reaching[1:] == pytest.approx(1 - np.cumsum(chances)[:-1])


@pytest.mark.parametrize("name", ["HSMM", "HSMMl", "HSMMs", "HSMMp"])
@pytest.mark.parametrize("n_ages", [10, 30])
def test_has_ccrwvslws_likelihood_given_its_law(shared, name, n_ages):
    peer = json.loads((shared / "reference/ccrwvslw_elk_hsmm.json").read_text())["models"][name]
    own, steps = peer["estimates"], pd.read_csv(shared / "reference/ccrwvslw_elk_steps.csv")
    logs, columns, ages = [], [], np.arange(n_ages)
    for state, letter in enumerate("IE"):
        size, chance = (own.get(key + letter, own.get(key)) for key in ("gS", "gP"))
        law = stats.nbinom(size, chance) if size else stats.poisson(own["la" + letter])
        reaching = law.sf(ages - 1)
        leave = np.where(reaching < 1e-12, 1, law.pmf(ages) / reaching)
        stay, arrive = (1 - leave) * (ages == ages[-1]), np.append(0, 1 - leave[:-1])
        time = np.cumprod(np.append(1, 1 - leave[:-1])) / (1 - stay)
        columns.append([stay, arrive, leave, ages == 0, time, 0 * ages + state])
        lengths = stats.weibull_min.logpdf(
            steps["step_km"], own["sh" + letter], scale=own["sc" + letter]
        )
        turns = stats.wrapcauchy.logpdf(steps["turn_angle_rad"] % (2 * np.pi), own["rE"])
        logs.append(lengths + (turns if state else -np.log(2 * np.pi)))
    phases = np.hstack(columns).astype(float)
    phases[kernels.FIRST] /= phases[kernels.FIRST].sum()
    ours = loglik(np.array(logs), phases, 1 - np.eye(2), np.arange(len(steps)) == 0)[0]
    key = "log_likelihood" + "_at_same_estimates_with_aggregates_of_30" * (n_ages == 30)
    assert ours == pytest.approx(peer[key], abs=1e-6)
