"""Laws whose bound cuts off their body, so that the posterior is a thin, curved ridge."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

import bayesmove as bm


def test_a_lognormal_far_below_its_bound_has_the_posterior_of_a_grid():
    x = np.exp(np.random.default_rng(0).exponential(0.1, 100))
    result = bm.compare(x, models="lognormal", xmin=1, scale=3)
    # On this grid the ridge is straight: its slope is −meanlog / sdlog².
    log_sd, slope = np.meshgrid(np.linspace(-3.5, 2.5, 400), np.linspace(-4, 20, 400))
    sd, mean = np.exp(log_sd), -slope * np.exp(2 * log_sd)
    loglik = stats.norm.logpdf(np.log(x)[:, None, None], mean, sd).sum(0) - 100 * stats.norm.logsf(
        0, mean, sd
    )
    prior = stats.norm.logpdf(mean, np.log(3), 10) + stats.norm.logpdf(log_sd, 0, 1.5)
    weights = softmax(loglik + prior + 2 * log_sd)
    draws = result["lognormal"].posterior.posterior
    for name, grid in (("meanlog", mean), ("sdlog", sd)):
        for share in (0.025, 0.5, 0.975):
            below = weights[grid < np.quantile(draws[name], share)].sum()
            assert below == pytest.approx(share, abs=0.08 * np.sqrt(share * (1 - share)) + 0.005)


@pytest.mark.parametrize("law", ["lognormal", "weibull", "truncated_power_law"])
def test_fits_to_draws_from_the_priors_converge(law):
    design = {
        "replicates": 12,
        "steps": 100,
        "checks": False,
        "generator": [{"model": law}],
        "compare": {"models": law, "xmin": 1, "scale": 3, "draws": 500},
    }
    failures = bm.study(design, workers=1).table["failure"].dropna()
    assert not failures.str.contains("converge").any()
