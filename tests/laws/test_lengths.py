import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayesmove as bm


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


@pytest.mark.parametrize(
    ("model", "point", "peer"),
    [
        ("gamma", {"mean": 3, "shape": 0.3}, stats.gamma(0.3, scale=10)),
        ("weibull", {"rate": 0.5, "shape": 3}, stats.weibull_min(3, scale=2)),
        ("lognormal", {"meanlog": 0, "sdlog": 2}, stats.lognorm(2)),
    ],
)
@pytest.mark.parametrize("xmax", [None, 40])
def test_laws_that_start_at_zero_match_scipy(model, point, peer, xmax):
    x = np.array([1e-5, 0.4, 7])
    found = bm.distribution(model, xmin=0, xmax=xmax, **point).logpdf(x)
    assert found == pytest.approx(peer.logpdf(x) - peer.logcdf(xmax or np.inf))
