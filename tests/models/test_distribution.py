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
from bayesmove.models.catalogue import MODELS
from bayesmove.observations.select import select

POINTS = {
    "power_law": {"mu": 2.3},
    "exponential": {"rate": 0.3},
    "truncated_power_law": {"mu": 1.4, "rate": 0.05},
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
every_model = pytest.mark.parametrize("model", list(MODELS | POINTS))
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


def mass(mu, rate, low, high):
    mu, rate = mp.mpf(mu), mp.mpf(rate)
    if rate == 0:
        return (
            mp.log(high / mp.mpf(low))
            if mu == 1
            else (mp.mpf(high) ** (1 - mu) - mp.mpf(low) ** (1 - mu)) / (1 - mu)
        )
    return rate ** (mu - 1) * (mp.gammainc(1 - mu, rate * low) - mp.gammainc(1 - mu, rate * high))


@given(
    mu=st.floats(0, 6).map(lambda mu: round(mu, 3)),
    log_rate=st.floats(-9, 1),
    x=st.sampled_from([2, 3, 50, 10**3, 10**6]),
    width=st.sampled_from([0, 1]),
    xmax=st.sampled_from([None, 2 * 10**6]),
)
@mp.workdps(120)
def test_kernel_models_match_mpmath_far_into_the_tail(mu, log_rate, x, width, xmax):
    rate, low, high = 10**log_rate, 2 - width / 2, xmax + width / 2 if xmax else mp.inf
    cases = [("truncated_power_law", {"mu": mu, "rate": rate}), ("exponential", {"rate": rate})]
    if xmax or mu > 1:
        cases.append(("power_law", {"mu": mu}))
    for model, point in cases:
        each = bm.distribution(model, xmin=2, xmax=xmax, bin_width=width, **point)
        m, r = point.get("mu", 0), point.get("rate", 0)
        density = (
            mass(m, r, x - 0.5, x + 0.5) if width else mp.mpf(x) ** -m * mp.exp(-mp.mpf(r) * x)
        )
        for found, exact in (
            (each.logpdf(x), density),
            (each.logsf(x), mass(m, r, x + width / 2, high)),
        ):
            assert found == pytest.approx(
                float(mp.log(exact / mass(m, r, low, high))), rel=1e-9, abs=1e-9
            )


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


@given(
    meanlog=st.floats(-200, 20),
    sdlog=st.floats(0.3, 30),
    x=st.sampled_from([2, 3, 50, 10**3, 10**9]),
    width=st.sampled_from([0, 1]),
)
@mp.workdps(60)
def test_the_lognormal_matches_mpmath_far_into_both_tails(meanlog, sdlog, x, width):
    def z(value):
        return (mp.log(value) - meanlog) / sdlog

    def between(a, b):
        return mp.ncdf(z(b)) - mp.ncdf(z(a)) if z(a) < 0 else mp.ncdf(-z(a)) - mp.ncdf(-z(b))

    density = between(x - 0.5, x + 0.5) if width else mp.npdf(z(x)) / sdlog / x
    found = bm.distribution(
        "lognormal", meanlog=meanlog, sdlog=sdlog, xmin=2, bin_width=width
    ).logpdf(x)
    assert found == pytest.approx(
        float(mp.log(density / between(2 - width / 2, mp.inf))), abs=1e-8, rel=1e-9
    )


@every_model
@every_bound
def test_replicates_follow_the_distribution(model, xmax):
    each = law(model, xmax=xmax)
    like = select(
        bm.Steps(np.resize([3.0, 4.0], 20_000), segments=range(20_000)), xmin=2, xmax=xmax
    )
    lengths = each.model.simulate(each.parameters, like, np.random.default_rng(0))[0]
    assert stats.kstest(lengths, lambda x: -np.expm1(each.logsf(x))).pvalue > 1e-3


def exact(model, shape, size, low, high):
    """The mass between two lengths, where `size` is the gamma's mean or the Weibull's scale."""
    low, high, shape = mp.mpf(low), mp.mpf(high), mp.mpf(shape)
    if model == "weibull":
        return mp.exp(-((low / size) ** shape)) - mp.exp(-((high / size) ** shape))
    if high < size:
        return mp.gammainc(shape, 0, high * shape / size) - mp.gammainc(
            shape, 0, low * shape / size
        )
    return mp.gammainc(shape, low * shape / size) - mp.gammainc(shape, high * shape / size)


@pytest.mark.parametrize("model", ["gamma", "weibull"])
@given(
    log_shape=st.floats(-3.5, 6),
    log_size=st.floats(-6, 9),
    xmin=st.sampled_from([0, 1, 50]),
    bins=st.integers(1, 3000),
    xmax=st.sampled_from([None, 4000]),
)
def test_gamma_and_weibull_match_mpmath(model, log_shape, log_size, xmin, bins, xmax):
    mp.mp.dps = 50
    shape, size = np.exp(log_shape / (4 if model == "weibull" else 1)), np.exp(log_size)
    point = {"shape": shape} | ({"mean": size} if model == "gamma" else {"rate": 1 / size})
    width, x, top = int(xmin > 0), xmin + bins, xmax or mp.inf
    each = bm.distribution(model, xmin=xmin, xmax=xmax, bin_width=width, **point)
    whole = exact(model, shape, size, xmin - width / 2, top + width / 2)
    beyond = exact(model, shape, size, x + width / 2, top + width / 2)
    assert each.logsf(x) == pytest.approx(float(mp.log(beyond / whole)), abs=1e-7, rel=1e-7)
    if width:
        inside = exact(model, shape, size, x - 0.5, x + 0.5)
        assert each.logpdf(x) == pytest.approx(float(mp.log(inside / whole)), abs=1e-7, rel=1e-7)


@given(mu=st.floats(1.02, 8), log_knee=st.floats(-5, 15), x=st.floats(2, 1e6))
def test_a_kernel_of_the_users_is_normalised_as_scipy_has_it(mu, log_knee, x):
    each = bm.distribution(OWN["lomax"], xmin=2, mu=mu, knee=np.exp(log_knee))
    peer = stats.lomax(mu - 1, scale=np.exp(log_knee))
    assert each.logpdf(x) == pytest.approx(peer.logpdf(x) - peer.logsf(2), abs=1e-8)
    assert each.logsf(x) == pytest.approx(peer.logsf(x) - peer.logsf(2), abs=1e-8)


@pytest.mark.parametrize(
    ("model", "point", "peer"),
    [
        ("gamma", {"mean": 3, "shape": 0.3}, stats.gamma(0.3, scale=10)),
        ("weibull", {"rate": 0.5, "shape": 3}, stats.weibull_min(3, scale=2)),
        ("lognormal", {"meanlog": 0, "sdlog": 2}, stats.lognorm(2)),
    ],
)
@every_bound
def test_laws_that_start_at_zero_match_scipy(model, point, peer, xmax):
    x = np.array([1e-5, 0.4, 7])
    found = bm.distribution(model, xmin=0, xmax=xmax, **point).logpdf(x)
    assert found == pytest.approx(peer.logpdf(x) - peer.logcdf(xmax or np.inf))


def test_new_values_of_the_parameters_build_no_new_graph(monkeypatch):
    bm.distribution("power_law", mu=2, xmin=1).logpdf(3)
    monkeypatch.setattr("pytensor.function", None)
    assert bm.distribution("power_law", mu=3, xmin=1).logpdf(2) == pytest.approx(np.log(2 / 8))
