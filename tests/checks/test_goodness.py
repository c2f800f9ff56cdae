import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesmove as bm
from bayesmove.checks.replicates import replicate
from tests.synthetic import (
    CALIBRATION_CASES,
    length_tests,
    prepared,
    steps_from,
    track,
    true_model_p_values,
)


def test_matches_scipy_on_cells_of_equal_probability():
    values = np.random.default_rng(0).gamma(1.2, 1, 500)
    found, point = length_tests("exponential", values, xmin=0)
    counts = np.histogram(-np.expm1(-point["rate"] * values), int(2 * 500**0.4), (0, 1))[0]
    peer = stats.power_divergence(counts, ddof=1, lambda_="log-likelihood")
    assert found.g_statistic == pytest.approx(peer.statistic)
    assert found.ks_distance == pytest.approx(
        stats.kstest(values * point["rate"], "expon").statistic
    )


@pytest.mark.parametrize(
    "case",
    [case for case in CALIBRATION_CASES if "continuous" not in case or "exponential" in case],
)
def test_p_values_are_uniform_under_the_true_model(case):
    p_values = true_model_p_values(case, 80)
    for level in (0.05, 0.25, 0.5):
        for rejected in (p_values <= level).sum(axis=0):
            assert stats.binomtest(rejected, 80, level).pvalue > 0.001


def test_the_hmm_is_tested_on_its_forecasts():
    assert length_tests("hmm", steps_from("hmm"))[0].passes
    assert not length_tests("hmm", steps_from("power_law"))[0].passes


def test_the_misfit_is_placed():
    rng = np.random.default_rng(0)
    values = np.append(rng.geometric(0.1, 2000), [7] * 150).astype(float)
    found = length_tests("exponential", values)[0]
    assert (found.passes, found.place, found.observed) == (
        False,
        "at 7",
        pytest.approx((values == 7).sum()),
    )


def test_too_few_cells_give_no_test():
    assert length_tests("exponential", bm.Values([1, 2], count=[50, 20]))[0] is None


def failed_checks(data, model, **options):
    result = bm.compare(data, models=model, xmin=0, **options)
    checks = result.checks.loc[model]
    assert result.verdict.fits == checks["passes"].all()
    return list(checks.index[~checks["passes"]])


def test_each_predictive_check_finds_its_own_misfit():
    rng, walk = np.random.default_rng(0), track("crw", 1000, kappa=0.5).steps()
    circling, zigzag = rng.vonmises(0.6, 1, 1000), rng.vonmises(rng.choice([0, np.pi], 1000), 2)
    in_runs = np.sort(walk.lengths.reshape(-1, 10)).ravel()
    assert failed_checks(walk, "exponential") == []
    assert failed_checks(walk, "exponential", angles="uniform") == ["mean cosine of turns"]
    assert "mean sine of turns" in failed_checks(bm.Steps(walk.lengths, circling), "exponential")
    assert failed_checks(bm.Steps(walk.lengths, zigzag), "exponential") == [
        "mean cosine of doubled turns"
    ]
    assert failed_checks(bm.Steps(in_runs, walk.angles), "exponential") == [
        "autocorrelation of lengths"
    ]
    assert failed_checks(np.append(walk.lengths, 25), "exponential") == ["longest length"]


def test_the_longest_length_and_loo_pit_match_the_conjugate_posterior():
    x = np.random.default_rng(0).exponential(1, 30)
    priors = {"exponential": {"rate": pm.Gamma.dist(2, 1)}}
    result = bm.compare(x, xmin=0, models="exponential", priors=priors, scale=1)
    rates = np.random.default_rng(1).gamma(32, 1 / (1 + x.sum()), 20_000)
    longest = np.random.default_rng(2).exponential(1 / rates, (30, 20_000)).max(axis=0)
    check = result.checks.loc["exponential", "longest length"]
    assert [check.low, check.high] == pytest.approx(np.quantile(longest, [0.025, 0.975]), rel=0.08)
    found = result["exponential"].residuals().sort_values("row")
    assert found["loo_pit"].to_numpy() == pytest.approx(
        1 - (1 - x / (1 + x.sum())) ** 31, abs=0.015
    )
    assert found["residual"].to_numpy() == pytest.approx(stats.norm.isf(np.exp(-x / x.mean())))


@pytest.mark.parametrize(
    ("model", "point", "xmax"),
    [("power_law", {"mu": 1.8}, None), ("mixture", {"rate": [1, 0.001], "weight": [0.5, 0.5]}, 40)],
)
def test_a_large_histogram_is_replicated_by_its_counts(model, point, xmax):
    law = bm.distribution(model, xmin=1, xmax=xmax, bin_width=1, **point)
    candidate = prepared(law.model, bm.Values([1, 2], [500_000] * 2), xmax=xmax)
    found = replicate(candidate, law.parameters, np.random.default_rng(0))
    assert (found.n, len(found.length) < 10_000) == (10**6, True)
    for x in (1, 2, 39, 4000, 10**5):
        above = int(found.count[found.length > x].sum())
        assert stats.binomtest(above, 10**6, np.exp(law.logsf(x))).pvalue > 1e-3
