import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logsumexp, softmax

import bayesmove as bm
from bayesmove.laws.catalogue import TURN_LAWS
from bayesmove.models.names import find_model
from bayesmove.models.predictions import decode
from bayesmove.problem.labelling import Labelling
from bayesmove.problem.variables import variables_of
from bayesmove.symbolic import as_draws, evaluate
from tests.synthetic import prepared


def example(rng, n):
    lengths = rng.exponential(2, n) * (np.arange(n) != 2)
    lengths[4] = np.nan
    steps = bm.Steps(
        lengths, rng.uniform(-3, 3, n), np.arange(n) >= 4, covariates={"depth": rng.normal(5, 2, n)}
    )
    candidate = prepared(
        "hmm3:gamma:~depth", steps, xmin=0, angles="wrapped_cauchy", zero_mass=True
    )
    values = variables_of(candidate).draw_prior(1, 1.0, rng)[0]
    return steps, candidate, candidate.layout.as_point(values)


def loglik(point, candidate):
    return evaluate(candidate.likelihood.total, point, candidate.data)


@given(seed=st.integers(0, 10**6))
def test_three_states_with_a_covariate_and_zeros_equal_the_sum_over_paths(seed):
    rng, n = np.random.default_rng(seed), 7
    steps, candidate, point = example(rng, n)
    point["mean"] = rng.uniform(0.5, 5, 3)
    x, angle = steps.lengths[:, None], steps.angles[:, None]
    density = stats.gamma.logpdf(x + (x == 0), point["shape"], scale=point["mean"] / point["shape"])
    logs = np.where(x == 0, np.log(point["zero_mass"]), density + np.log1p(-point["zero_mass"]))
    mean, rho = TURN_LAWS["wrapped_cauchy"].derived(point).values()
    logs = np.nan_to_num(logs) + np.nan_to_num(
        stats.wrapcauchy.logpdf((angle - mean) % (2 * np.pi), rho)
    )
    slopes = np.zeros((3, 3))
    slopes[~np.eye(3, dtype=bool)] = point["effect_depth"]
    depth = stats.zscore(steps.covariates["depth"], ddof=1)
    into = softmax(np.log(point["transition"]) + slopes * depth[:, None, None], axis=2)
    start = np.linalg.matrix_power(point["transition"], 2**20)[0]
    paths, t = np.array(list(itertools.product(range(3), repeat=n))), np.arange(n)
    moves = np.where(steps.starts_segment, start[paths], into[t, np.roll(paths, 1, 1), paths])
    weights = (np.log(moves) + logs[t, paths]).sum(axis=1)
    others = logsumexp(weights[:, None] - logs[t, paths], axis=0)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "bayesmove.models.candidate.row_chunks",
            lambda *_: [slice(0, 2), slice(2, 3), slice(3, n)],
        )
        terms = list(candidate.terms(as_draws(point)))
    assert loglik(point, candidate) == pytest.approx(logsumexp(weights))
    assert sum(each.joint.sum() for each in terms) == pytest.approx(logsumexp(weights))
    two_sided = np.hstack([each.two_sided[0] for each in terms])
    assert two_sided == pytest.approx(logsumexp(weights) - others, abs=1e-7)
    assert (decode(candidate, point) == paths[weights.argmax()]).all()


@given(seed=st.integers(0, 10**6))
def test_numbering_the_states_changes_no_likelihood(seed):
    _, candidate, point = example(np.random.default_rng(seed), 12)
    layout = candidate.layout
    ordered = layout.as_point(Labelling(layout).relabel(layout.as_values(point)))
    assert (np.diff(ordered["mean"]) > 0).all()
    assert loglik(ordered, candidate) == pytest.approx(loglik(point, candidate))


def test_simulated_moves_follow_the_covariate_at_the_step_they_lead_into():
    rng = np.random.default_rng(0)
    depth = rng.choice([-1.0, 1.0], 40_000)
    candidate = prepared(
        "hmm:~depth", bm.Steps(rng.random(40_000), covariates={"depth": depth}), xmin=0
    )
    point = {"switch": np.array([0.2, 0.5]), "effect_depth": np.array([1.0, 0.0])}
    states = candidate.model.process.draw_states(point, candidate.data, 40_000, rng)
    left = states[1:][(states[:-1] == 0) & (depth[1:] > 0)].mean()
    assert left == pytest.approx(np.e / (4 + np.e), abs=0.02)


@pytest.mark.parametrize(
    ("larger", "smaller", "holds"),
    [
        ("hmm3", "mixture", True),
        ("hmm:gamma", "hmm", True),
        ("hmm", "hmm:gamma", False),
        ("hmm:~a", "hmm", True),
        ("hmm:~a", "hmm:start", False),
        ("hmm:exponential+power_law", "power_law", True),
        ("hmm:exponential+power_law", "mixture", False),
        ("mixture3", "hmm", False),
        ("hmm:partial", "exponential", True),
        ("hmm", "exponential:partial", False),
    ],
)
def test_which_models_contain_which(larger, smaller, holds):
    assert find_model(larger).name == larger
    assert find_model(larger).contains(find_model(smaller)) == holds


@pytest.mark.parametrize(
    "name", ["hmm9", "hmm:levy", "mixture:start", "gamma:start", "hmm3:gamma+weibull"]
)
def test_a_bad_name_is_refused(name):
    with pytest.raises(bm.InputError, match=r"components|cannot take|can follow"):
        find_model(name)
