import numpy as np
import pymc as pm
import pytest
from scipy.signal import lfilter
from scipy.special import gammaln, logsumexp

import bayesmove as bm
from bayesmove.kernels.mixing import log_mean_exp
from bayesmove.scores.information import (
    criteria,
    stacking_weights,
    sum_and_error,
    sum_and_serial_error,
    weights,
)
from bayesmove.symbolic import against_rows
from tests.synthetic import steps_from

CONJUGATE = {"exponential": {"rate": pm.Gamma.dist(2, 1)}}


def exact_loo(x):
    def evidence(n, total):
        return gammaln(2 + n) - (2 + n) * np.log(1 + total)

    return evidence(len(x), x.sum()) - evidence(len(x) - 1, x.sum() - x)


def test_matches_the_closed_form_with_one_step_ten_thousand_times_the_rest():
    x = np.append(np.random.default_rng(0).exponential(1, 200), 1e4)
    result = bm.compare(x, xmin=0, models="exponential", priors=CONJUGATE, scale=1)
    pointwise = result["exponential"].pointwise.sort_values("row")
    assert pointwise["elpd_loo"].to_numpy() == pytest.approx(exact_loo(x), abs=0.03)
    assert list(pointwise["row"][pointwise["refitted"]]) == [201]
    assert "influential" in result.notes[0]
    assert "row 201 (length 10000)" in result.notes[0]


def test_an_outlier_that_is_not_refitted_is_reported_and_allowed_for():
    x = np.append(np.random.default_rng(0).exponential(1, 200), 1e4)
    result = bm.compare(x, xmin=0, models="exponential", max_refits=0)
    row = result.table.loc["exponential"]
    assert (row.n_refitted, row.n_high_pareto_k) == (0, 1)
    assert row.loo_allowance > 0
    assert "not refitted" in result.notes[0]


def test_psis_matches_brute_force_refits_of_a_mixture():
    x = steps_from("mixture", 40).lengths
    options = {"xmin": 0, "models": "mixture", "scale": 3, "max_refits": 0}
    found = bm.compare(x, **options)["mixture"].pointwise
    for _, row in found.iloc[[0, 20, -2, -1]].iterrows():
        draws = bm.compare(x[x != row.length], **options)["mixture"].posterior.posterior
        point = {name: draws[name].to_numpy().reshape(-1, 2) for name in ("rate", "weight")}
        logs = bm.distribution("mixture", xmin=0, **against_rows(point)).logpdf([row.length])
        assert row.elpd_loo == pytest.approx(log_mean_exp(logs)[0], abs=0.1)


def hmm_terms(lengths, rate, switch):
    """One-step-ahead terms by the textbook recursion, for many draws at once."""
    state = switch[:, ::-1] / switch.sum(axis=1, keepdims=True)
    for x in lengths:
        logs = np.log(state) + (0 if np.isnan(x) else np.log(rate) - rate * x)
        term = logsumexp(logs, axis=1)
        state = np.exp(logs - term[:, None])
        state = state * (1 - switch) + (state * switch)[:, ::-1]
        yield term


@pytest.mark.parametrize("max_refits", [0, 4])
def test_both_kinds_of_hmm_loo_match_integration_over_the_prior(max_refits):
    rng = np.random.default_rng(2)
    lengths = rng.exponential(np.repeat([1, 12, 1], 5))
    lengths[8] = 3000 if max_refits else 12
    result = bm.compare(bm.Steps(lengths), xmin=0, models="hmm", scale=3, max_refits=max_refits)
    found = result["hmm"].pointwise
    rate, switch = rng.lognormal(0, 3, (300_000, 2)) / 3, rng.random((300_000, 2))
    terms = np.array(list(hmm_terms(lengths, rate, switch)))
    assert found["refitted"][8] == bool(max_refits)
    for t in (3, 8):
        masked = sum(hmm_terms(np.where(np.arange(15) == t, np.nan, lengths), rate, switch))
        whole = logsumexp(terms.sum(axis=0))
        assert found["elpd_loo"][t] == pytest.approx(
            whole - logsumexp(np.delete(terms, t, 0).sum(axis=0)), abs=0.2
        )
        assert found["elpd_loo_two_sided"][t] == pytest.approx(whole - logsumexp(masked), abs=0.2)


def test_counts_act_as_repeats():
    scores, count = np.array([-1.0, -4, -2.5]), np.array([3.0, 1, 2])
    repeated = np.repeat(scores, [3, 1, 2])
    assert sum_and_error(scores, count) == pytest.approx(
        (repeated.sum(), np.sqrt(6 * repeated.var(ddof=1)))
    )


def test_criteria_and_weights():
    assert criteria(-100, 3, 20) == pytest.approx((206, 207.5, 200 + 3 * np.log(20)))
    assert weights(np.array([-5000, np.nan, -5000 - np.log(3)])) == pytest.approx(
        [0.75, np.nan, 0.25], nan_ok=True
    )


def test_errors_of_a_sequence_allow_for_serial_correlation():
    series = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=20_000))
    assert sum_and_serial_error(series, np.ones(20_000))[1] == pytest.approx(
        np.sqrt(20_000) / 0.2, rel=0.12
    )


def test_stacking_survives_an_observation_that_underflows_in_every_model():
    pointwise = np.array([[0, 0, 0, -50, -2000], [-50, -50, -50, 0, -2000.0]])
    assert stacking_weights(pointwise, np.ones(5)) == pytest.approx([0.75, 0.25], abs=1e-6)
