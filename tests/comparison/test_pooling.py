import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import logsumexp

import bayesmove as bm
from tests.synthetic import track

SIZES = np.array([4, 12, 30, 60, 25])
ANIMALS = np.repeat(list("abcde"), SIZES)
LENGTHS = np.random.default_rng(0).exponential(np.repeat([1, 3, 0.5, 2, 6], SIZES))
TOTALS = pd.Series(LENGTHS).groupby(ANIMALS).sum().to_numpy()
MEANS, SPREADS = np.meshgrid(np.linspace(-6, 5, 111), np.arange(0.0125, 4, 0.025), indexing="ij")


@pytest.fixture(scope="module")
def result():
    values = bm.Values(LENGTHS, animals=ANIMALS)
    return bm.compare(
        values, models="exponential", xmin=0, scale=1, pooling="complete,partial,none"
    )


def marginals(mean, spread):
    """Each animal's log-likelihood, summed over a fine grid of its log rate."""
    z = np.linspace(-9, 9, 601)
    logs = (np.asarray(mean)[..., None] + np.asarray(spread)[..., None] * z)[..., None, :]
    terms = SIZES[:, None] * logs - TOTALS[:, None] * np.exp(logs) + stats.norm.logpdf(z)
    return logsumexp(terms, axis=-1) + np.log(z[1] - z[0])


@pytest.fixture(scope="module")
def grid():
    own = np.array([marginals(*row) for row in zip(MEANS, SPREADS, strict=True)])
    return own, stats.norm.logpdf(MEANS, 0, 3) + stats.halfnorm.logpdf(SPREADS) + own.sum(axis=-1)


def test_aic_is_that_of_the_marginal_likelihood(result):
    best = optimize.minimize(lambda x: -marginals(*x).sum(), [0, 1], method="Nelder-Mead")
    row, mle = result.table.loc["exponential:partial"], result["exponential:partial"].mle
    assert row["aic"] == pytest.approx(2 * best.fun + 4, abs=1e-3)
    assert (np.log(mle["rate"]), mle["rate_spread"]) == pytest.approx(tuple(best.x), abs=1e-3)


def test_the_posterior_matches_quadrature(result, grid):
    weights, draws = (
        np.exp(grid[1] - logsumexp(grid[1])),
        result["exponential:partial"].posterior.posterior,
    )
    for found, values in ((np.log(draws["rate"]), MEANS), (draws["rate_spread"], SPREADS)):
        mean = (weights * values).sum()
        sd = np.sqrt((weights * (values - mean) ** 2).sum())
        assert (float(found.mean()), float(found.std())) == pytest.approx((mean, sd), abs=sd / 10)
    assert result.table.loc["exponential:partial", "divergences"] == 0


def test_leaving_out_an_animal_integrates_its_rate_out(result, grid):
    own, joint = grid
    exact = logsumexp(joint) - logsumexp(joint[..., None] - own, axis=(0, 1))
    found = result.leave_one_animal_out().filter(like="elpd[")
    assert found.loc["exponential:partial"].tolist() == pytest.approx(exact, abs=0.15)
    # Unpooled, a new animal has only the prior: a population with no doubt about it.
    assert found.loc["exponential:unpooled"].tolist() == pytest.approx(marginals(0, 3), abs=0.1)


def test_unpooled_is_each_animals_own_fit(result):
    found = result["exponential:unpooled"].animals()
    assert found["mle"].tolist() == pytest.approx(SIZES / TOTALS)
    row = result.table.loc["exponential:unpooled"]
    assert (row["loglik"], row["n_parameters"]) == (
        pytest.approx(SIZES @ (np.log(SIZES / TOTALS) - 1)),
        5,
    )
    alone = bm.compare(LENGTHS[ANIMALS == "d"], models="exponential", xmin=0, scale=1)
    pointwise = result["exponential:unpooled"].pointwise.query("animal == 'd'")
    assert pointwise["elpd_loo"].sum() == pytest.approx(alone.table["elpd_loo"].iloc[0], abs=0.15)
    assert result.by_animal().xs("exponential:unpooled", level="model")["n"].tolist() == [*SIZES]


def test_groups_are_contrasted_as_populations(result):
    row = result.contrast_groups(dict(zip("abcde", "xyxyy", strict=True))).iloc[0]
    assert (row["first"], row["second"], row["parameter"]) == ("x", "y", "rate")
    assert row["p_positive"] < 0.1
    with pytest.raises(bm.InputError, match="e has no group"):
        result.contrast_groups(dict(zip("abcd", "xyxy", strict=True)))


def test_the_result_is_saved_and_reported(result, tmp_path):
    names = {path.name for path in result.export(tmp_path)}
    assert {"animals_exponential_partial.png", "by_animal.csv"} <= names
    assert bm.load(tmp_path).to_json() == result.to_json()


def test_a_hierarchical_hmm_has_no_aic_and_says_why():
    tracks = track("composite_crw", 120, animals=3, switch=0.1)
    found = bm.compare(tracks, models="hmm:partial,exponential", draws=500)
    row = found.table.loc["hmm:partial"]
    assert (np.isnan(row["aic"]), found.verdict.model) == (True, "hmm:partial")
    assert "marginal likelihood is not computed" in row["why_no_aic"]
    rates = found["hmm:partial"].animals()["mean"].unstack()[["rate[0]", "rate[1]"]]
    assert rates.to_numpy() == pytest.approx(np.tile([1, 0.1], (3, 1)), rel=0.35)
    assert len(found["hmm:partial"].states()) == 360
    assert np.isfinite(found.leave_future_out()["elpd"]).all()


def test_pooling_needs_animals():
    with pytest.raises(bm.InputError, match="needs several animals"):
        bm.compare(LENGTHS, pooling="partial")
