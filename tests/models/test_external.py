import numpy as np
import pymc as pm
import pytest
from scipy import optimize, stats

import bayesmove as bm

RNG = np.random.default_rng(0)
X, ANIMAL = RNG.gamma(2, 3, 240), np.repeat(np.arange(6), 40)
BY_ANIMAL = RNG.exponential(np.exp(RNG.normal(0, 0.7, 6))[ANIMAL])


def gamma_model(x, width=5):
    with pm.Model() as model:
        pm.Gamma("x", pm.HalfNormal("alpha", width), pm.HalfNormal("beta", width), observed=x)
    return model


def exponentials(log_mean, x=BY_ANIMAL):
    with pm.Model() as model:
        pm.Exponential("x", scale=pm.math.exp(log_mean()), observed=x)
    return bm.from_pymc("mine", model)


def test_it_is_scored_on_the_tables_support_and_with_its_turns(tmp_path):
    lengths = np.where(np.arange(240) % 50 == 3, 0, X)
    steps = bm.Steps(lengths, RNG.vonmises(0, 2, 240))
    result = bm.compare(steps, models=[bm.from_pymc("mine", gamma_model(lengths)), "gamma"])
    mine, ours = (result.table.loc[name] for name in ("mine", "gamma"))
    assert (mine.n_parameters, mine.aic, mine.fits) == (3, pytest.approx(ours.aic, abs=1e-5), True)
    assert mine.elpd_loo == pytest.approx(ours.elpd_loo, abs=0.3)
    assert result["mine"].mle["alpha"] == pytest.approx(result["gamma"].mle["shape"], rel=1e-4)
    assert [rv.name for rv in result["mine"].model.observed_RVs] == ["length", "angle"]
    assert bm.load(result.save(tmp_path)).to_json() == result.to_json()


def test_bins_and_censoring_far_into_the_tail_match_scipy():
    whole = np.append(np.round(X), 400)
    stops = np.append(np.full(240, 15), 500)
    values = bm.Values(np.minimum(whole, stops), censored=whole >= stops)
    kept = values.lengths >= 3
    x, is_censored = values.lengths[kept], values.censored[kept]

    def cost(logs):
        law = stats.gamma(np.exp(logs[0]), scale=np.exp(logs[1]))
        return -np.log((law.sf(x - 0.5) - law.sf(x + 0.5) * ~is_censored) / law.sf(2.5)).sum()

    model = bm.from_pymc("mine", gamma_model(values.lengths))
    row = bm.compare(values, models=[model], xmin=3, sampler="none").table.loc["mine"]
    best = optimize.minimize(cost, [-1, 3], method="Nelder-Mead", tol=1e-9)
    assert row.aic == pytest.approx(2 * best.fun + 4, abs=1e-3)


def test_a_law_of_whole_numbers():
    counts = RNG.geometric(0.2, 300)
    with pm.Model() as model:
        pm.Geometric("x", pm.Beta("p", 50, 1), observed=counts)
    mine = bm.from_pymc("mine", model)
    aic = bm.compare(counts, models=[mine, "exponential"], xmin=2, sampler="none").table["aic"]
    assert aic["mine"] == pytest.approx(aic["exponential"])
    with pytest.raises(bm.InputError, match="whole numbers"):
        bm.compare(counts, models=[mine], bin_width=0)


def test_parameters_for_each_observation_follow_their_rows():
    order = RNG.permutation(240)
    x, animal = BY_ANIMAL[order], ANIMAL[order]
    mine = exponentials(lambda: pm.Normal("b", 0, 3, shape=6)[pm.Data("animal", animal)], x)
    result = bm.compare(
        bm.Values(x, animals=animal),
        models=[mine, "exponential:unpooled"],
        xmin=0.1,
        scale=1,
        draws=500,
    )
    rows = result.table.loc[["mine", "exponential:unpooled"]]
    assert rows["aic"].iloc[0] == pytest.approx(rows["aic"].iloc[1])
    assert rows["elpd_loo"].iloc[0] == pytest.approx(rows["elpd_loo"].iloc[1], abs=0.6)
    assert rows["fits"].all()
    longest = result.checks.xs("longest length", level=1)["high"]
    assert longest["mine"] == pytest.approx(longest["exponential:unpooled"], rel=0.1)
    means = result.derived().loc["mean", "mle"]
    assert list(means.dropna().index) == ["exponential:unpooled"]
    with pytest.raises(bm.InputError, match="a law for each observation"):
        result["mine"].derived()
    with pytest.raises(bm.InputError, match="in their order"):
        bm.compare(BY_ANIMAL, models=[mine])


def test_a_hierarchical_model_has_a_loo_and_no_aic():
    mine = exponentials(
        lambda: pm.Normal("mu", 0, 3) + pm.HalfNormal("sd", 1) * pm.Normal("z", shape=6)[ANIMAL]
    )
    result = bm.compare(
        bm.Values(BY_ANIMAL, animals=ANIMAL), models=[mine, "exponential:partial"], xmin=0, scale=1
    )
    row = result.table.loc["mine"]
    assert (np.isnan(row.aic), "latent" in row.why_no_aic) == (True, True)
    assert row.elpd_loo == pytest.approx(
        result.table.loc["exponential:partial", "elpd_loo"], abs=0.5
    )
    assert "survival" in result.figures()


@pytest.mark.parametrize(
    ("log_mean", "latent"),
    [
        (lambda: pm.Normal("b", pm.Normal("mu"), pm.HalfNormal("sd"), shape=6)[ANIMAL], ["b"]),
        (lambda: pm.Normal("a") + pm.ZeroSumNormal("b", shape=6)[ANIMAL], ["b"]),
        (lambda: pm.Normal("a") + pm.Normal("b", shape=240), ["b"]),
        (lambda: pm.Normal("a") + pm.Normal("b"), ["a", "b"]),
        (lambda: pm.math.dot(np.vander(X / 10, 4), pm.Normal("b", shape=4)), []),
    ],
)
def test_what_counts_as_latent(log_mean, latent):
    (law,) = exponentials(log_mean).lengths
    assert [p.name for p in law.declared if p.role == "latent"] == latent


@pytest.mark.parametrize(
    ("observed", "cause"),
    [(np.log1p(X), "not in the data"), (X / 1000, "same units"), (X[:-1], "It lacks")],
)
def test_other_data_than_the_tables_are_refused(observed, cause):
    with pytest.raises(bm.InputError, match=cause):
        bm.compare(X, models=[bm.from_pymc("mine", gamma_model(observed))])


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda a: pm.Potential("p", -a), "potential"),
        (lambda a: None, "0 observed"),
        (lambda a: [pm.Exponential(name, a, observed=X) for name in "xy"], "2 observed"),
        (lambda a: pm.CustomDist("x", a, logp=lambda x, a: -a * x, observed=X), "no logcdf"),
        (lambda a: pm.Censored("x", pm.Exponential.dist(a), None, 9, observed=X), "censored="),
        (lambda a: pm.Exponential("x", a + pm.Poisson("k", 1), observed=X), "discrete"),
        (lambda a: pm.Exponential("x", a + pm.HalfFlat("b"), observed=X), "proper"),
        (
            lambda a: pm.Exponential("x", a / pm.math.cumsum(pm.Data("z", X)), observed=X),
            "other rows",
        ),
    ],
)
def test_a_model_that_cannot_be_compared_is_refused(write, cause):
    with pm.Model() as model:
        write(pm.HalfNormal("a"))
    with pytest.raises(bm.InputError, match=cause):
        bm.from_pymc("mine", model)


def test_a_cdf_that_is_not_the_densitys_fails_and_gives_no_score():
    with pm.Model() as model:
        pm.CustomDist(
            "x",
            pm.HalfNormal("rate"),
            logp=lambda x, rate: pm.math.log(2 * rate) - rate * x,
            logcdf=lambda x, rate: pm.math.log1mexp(-rate * x),
            observed=X,
        )
    row = bm.compare(X, models=[bm.from_pymc("mine", model)], sampler="none").table.loc["mine"]
    assert (np.isnan(row.aic), "does not match the density" in row.failure) == (True, True)


PARETO = 2 * (1 + np.random.default_rng(1).pareto(1.3, 200))


def classical(model, data, rival, **options):
    models = [bm.from_pymc("mine", model), rival]
    return bm.compare(data, models=models, sampler="none", tail=False, **options)


def test_a_cdf_that_overflows_far_away_puts_no_estimate_there():
    with pm.Model() as model:
        pm.Pareto("y", pm.HalfNormal("a", 3), 2, observed=PARETO)
    row = classical(model, PARETO, "power_law", xmin=3).parameters.loc["mine", "a"]
    assert row["mle"] == pytest.approx(1 / np.log(PARETO[PARETO > 3] / 3).mean(), rel=1e-4)
    assert not row["on_boundary"]
    # Its support now starts inside the table's.
    row = classical(model, PARETO, "power_law", xmin=1).table.loc["mine"]
    exact = stats.pareto(1 / np.log(PARETO / 2).mean(), scale=2).logpdf(PARETO).sum()
    assert row["loglik"] == pytest.approx(exact)


@pytest.mark.parametrize("xmax", [20, None])
def test_a_distribution_with_limits_of_its_own(xmax):
    x = np.random.default_rng(0).lognormal(1, 0.8, 300)
    x = x[(x > 1) & (x < 20)]
    with pm.Model() as model:
        uncut = pm.LogNormal.dist(pm.Normal("m", 0, 2), pm.HalfNormal("s", 3))
        pm.Truncated("y", uncut, lower=1, upper=20, observed=x)
    ours = bm.compare(x, models="lognormal", sampler="none", xmin=1, xmax=20).table["loglik"]
    table = classical(model, x, "exponential", xmin=1, xmax=xmax).table
    assert table.loc["mine", "loglik"] == pytest.approx(ours.item())


def test_a_parameter_that_the_bounds_cut_off_leaves_no_aic():
    with pm.Model() as model:
        pm.Pareto("y", pm.HalfNormal("a", 3), pm.Uniform("m", 0.5, 2), observed=PARETO)
    result = bm.compare(PARETO, models=[bm.from_pymc("mine", model), "power_law"], xmin=3)
    row, loo = result.table.loc["mine"], result.table["elpd_loo"]
    assert loo["mine"] == pytest.approx(loo["power_law"], abs=0.3)
    assert np.isnan(row["aic"])
    assert "do not fix m" in row["why_no_aic"]


def test_a_support_that_ends_at_a_parameter_costs_no_other_model_its_fit():
    values = np.random.default_rng(2).gamma(2, 3, 300)
    with pm.Model() as model:
        pm.Uniform("x", 0, pm.Uniform("top", 1, 100), observed=values)
    result = bm.compare(
        values, models=[bm.from_pymc("flat", model), "gamma"], sampler="none", tail=False
    )
    assert result.verdict.model == "gamma"
