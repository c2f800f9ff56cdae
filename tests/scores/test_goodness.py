import numpy as np
import pytest
from scipy import stats

import bayesmove as bm
from bayesmove.inference.maximum import maximise
from bayesmove.scores.goodness import g_test
from tests.synthetic import prepared, steps_from


def fitted_test(model, sample, **options):
    compiled, observations = prepared(model, sample, **options)
    point = compiled.as_point(maximise(compiled, observations).values)
    return g_test(compiled.model, point, observations), point


def test_matches_scipy_on_cells_of_equal_probability():
    values = np.random.default_rng(0).gamma(1.2, 1, 500)
    found, point = fitted_test("exponential", values, xmin=0)
    counts = np.histogram(-np.expm1(-point["rate"] * values), int(2 * 500**0.4), (0, 1))[0]
    peer = stats.power_divergence(counts, ddof=1, lambda_="log-likelihood")
    assert (found.statistic, found.p_value) == pytest.approx(peer)


@pytest.mark.parametrize("binned", [False, True])
def test_p_values_are_uniform_under_the_true_model(binned):
    rng = np.random.default_rng(0)
    samples = 0.5 * (rng.pareto(1, (100, 600)) + 1)
    samples = np.floor(samples + 0.5) if binned else samples
    p_values = [fitted_test("power_law", values)[0].p_value for values in samples]
    assert stats.kstest(p_values, "uniform").pvalue > 0.005


def test_the_hmm_is_tested_on_its_forecasts():
    assert fitted_test("hmm", steps_from("hmm"))[0].passes
    assert not fitted_test("hmm", steps_from("power_law"))[0].passes


def test_the_misfit_is_placed():
    rng = np.random.default_rng(0)
    values = np.append(rng.geometric(0.1, 2000), [7] * 150).astype(float)
    found = fitted_test("exponential", values)[0]
    assert (found.passes, found.place, found.observed) == (
        False,
        "at 7",
        pytest.approx((values == 7).sum()),
    )


def test_too_few_cells_give_no_test():
    assert fitted_test("exponential", bm.Values([1, 2], count=[50, 20]))[0] is None
