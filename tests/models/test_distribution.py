import runpy
from pathlib import Path

import mpmath as mp
import numpy as np
import pymc as pm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import bayesmove as bm
from bayesmove.laws.catalogue import LENGTH_LAWS
from bayesmove.models.candidate import Candidate
from bayesmove.models.predictions import simulate
from bayesmove.observations.select import select
from bayesmove.observations.streams import LENGTH

POINTS = {
    "power_law": {"mu": 2.3},
    "exponential": {"rate": 0.3},
    "truncated_power_law": {"mu": 1.4, "rate": 0.05},
    "shifted_power_law": {"mu": 2.6, "shift": 4.0},
    "mixture": {"rate": [1.0, 0.05], "weight": [0.7, 0.3]},
    "mixture3": {"rate": [2.0, 0.3, 0.02], "weight": [0.5, 0.3, 0.2]},
    "lognormal": {"meanlog": 1.5, "sdlog": 1.2},
    "gamma": {"mean": 6.0, "shape": 1.7},
    "weibull": {"rate": 0.3, "shape": 0.6},
    "hmm:gamma+power_law": {"mean": [3.0], "shape": [4.0], "mu": [2.5], "switch": [0.2, 0.1]},
    "lomax": {"mu": 2.6, "knee": 4.0},
    "hmm": {"rate": [1.0, 0.05], "switch": [0.03, 0.07]},
}
OWN = {"lomax": runpy.run_path(str(Path(__file__).parents[2] / "models/lomax.py"))["lomax"]}
every_model = pytest.mark.parametrize("model", list(LENGTH_LAWS | POINTS))
every_bound = pytest.mark.parametrize("xmax", [None, 40])


def law(model, **support):
    return bm.distribution(OWN.get(model, model), **{"xmin": 2} | support, **POINTS[model])


@every_model
@every_bound
def test_density_integrates_to_one(model, xmax):
    each = law(model, xmax=xmax)
    area = integrate.tanhsinh(
        lambda u: each.logpdf(np.exp(u)) + u, np.log(2), np.log(xmax or 1e12), log=True
    )
    assert area.integral == pytest.approx(0, abs=1e-8)


@every_model
@every_bound
def test_bin_masses_sum_to_one(model, xmax):
    each = law(model, xmax=xmax, bin_width=0.5)
    values = np.arange(2, 300, 0.5)
    below = np.cumsum(np.exp(each.logpdf(values)))
    assert below + np.exp(each.logsf(values)) == pytest.approx(1, abs=1e-12)


@every_model
@every_bound
@pytest.mark.parametrize("width", [0, 1])
def test_quantiles_invert_the_distribution_function(model, xmax, width):
    each = law(model, xmax=xmax, bin_width=width)
    shares = np.array([1e-6, 0.01, 0.4321, 0.9, 1 - 1e-6])
    x = each.quantile(shares)
    assert (-np.expm1(each.logsf(x)) >= shares - 1e-10).all()
    assert (-np.expm1(each.logsf(x - width)) <= shares + 1e-10).all()


@every_model
def test_random_values_follow_the_distribution(model):
    each = law(model)
    assert stats.kstest(each.rvs(3000, seed=1), lambda x: -np.expm1(each.logsf(x))).pvalue > 1e-3


@pytest.mark.parametrize("model", ["mixture", "hmm"])
def test_mixture_matches_mpmath_far_into_the_tail(model):
    x = 10**5
    beyond = [
        sum(w * mp.exp(-r * (edge - 1.5)) for w, r in [(0.7, 1), (0.3, 0.05)])
        for edge in (x - 0.5, x + 0.5)
    ]
    each = law(model, bin_width=1)
    assert each.logpdf(x) == pytest.approx(float(mp.log(beyond[0] - beyond[1])), rel=1e-12)
    assert each.logsf(x) == pytest.approx(float(mp.log(beyond[1])), rel=1e-12)


def test_values_off_the_support_are_impossible():
    assert (law("power_law", xmax=40, bin_width=1).logpdf([1, 2.5, 41, np.inf]) == -np.inf).all()


@every_model
def test_is_a_random_variable_in_a_users_model(model):
    each = law(model, bin_width=1)
    with pm.Model():
        variable = each.to_pymc("x", size=4)
    values = np.array([2.0, 3, 10, 500])
    assert pm.logp(variable, values).eval(mode="FAST_COMPILE") == pytest.approx(each.logpdf(values))
    assert np.isfinite(each.logpdf(pm.draw(variable, random_seed=0, mode="FAST_COMPILE"))).all()


def test_a_users_model_with_counts_and_censoring_has_the_conjugate_posterior():
    x, count, censored = np.array([1.5, 2, 4, 7]), np.array([9, 5, 3, 2]), np.array([0, 0, 0, 1])
    with pm.Model():
        rate = pm.Gamma("rate", 2, 1)
        bm.distribution("exponential", xmin=1, rate=rate).to_pymc(
            "x", x, count=count, censored=censored
        )
        draws = pm.sample(chains=2, cores=1, random_seed=0, progressbar=False).posterior["rate"]
    exact = stats.gamma(2 + 17, scale=1 / (1 + count @ (x - 1)))
    assert float(draws.mean()) == pytest.approx(exact.mean(), abs=exact.std() / 6)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("power_law", {"mu": 1.0, "xmin": 1}, "above 1"),
        ("power_law", {"mu": 2.0, "xmin": 0}, "no density at zero"),
        ("exponential", {"mu": 2.0, "xmin": 1}, "takes rate"),
        ("mixture", {"rate": [1, 2], "weight": [0.5, 0.6], "xmin": 1}, "sum to 1"),
    ],
)
def test_impossible_parameters_are_refused(model, options, cause):
    with pytest.raises(bm.InputError, match=cause):
        bm.distribution(model, **options)


@every_model
@every_bound
def test_replicates_follow_the_distribution(model, xmax):
    each = law(model, xmax=xmax)
    like = select(
        bm.Steps(np.resize([3.0, 4.0], 20_000), segments=range(20_000)), xmin=2, xmax=xmax
    )
    lengths = simulate(Candidate.of(each.model, like), each.parameters, np.random.default_rng(0))[
        LENGTH
    ]
    assert stats.kstest(lengths, lambda x: -np.expm1(each.logsf(x))).pvalue > 1e-3


@given(mu=st.floats(1.02, 8), log_knee=st.floats(-5, 15), x=st.floats(2, 1e6))
def test_a_kernel_of_the_users_is_normalised_as_scipy_has_it(mu, log_knee, x):
    each = bm.distribution(OWN["lomax"], xmin=2, mu=mu, knee=np.exp(log_knee))
    peer = stats.lomax(mu - 1, scale=np.exp(log_knee))
    assert each.logpdf(x) == pytest.approx(peer.logpdf(x) - peer.logsf(2), abs=1e-8)
    assert each.logsf(x) == pytest.approx(peer.logsf(x) - peer.logsf(2), abs=1e-8)


def test_new_values_of_the_parameters_build_no_new_graph(monkeypatch):
    bm.distribution("power_law", mu=2, xmin=1).logpdf(3)
    monkeypatch.setattr("pytensor.function", None)
    assert bm.distribution("power_law", mu=3, xmin=1).logpdf(2) == pytest.approx(np.log(2 / 8))
