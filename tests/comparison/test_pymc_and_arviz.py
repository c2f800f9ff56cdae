import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayesmove as bm
from bayesmove.symbolic import INTERPRETED
from tests.synthetic import track

plt.switch_backend("agg")
QUICKLY = {"compile_kwargs": {"mode": INTERPRETED}}


@pytest.fixture(scope="module")
def result():
    steps = track("composite_crw", 150, animals=2, switch=0.1, seed=1).steps()
    return bm.compare(
        steps,
        models="exponential,mixture,hmm,exponential:partial,hmm:unpooled",
        tail=False,
        draws=500,
    )


def some_draws(result, name):
    return result[name].posterior.isel(draw=slice(25))


@pytest.mark.parametrize(
    "name", ["exponential", "mixture", "hmm", "exponential:partial", "hmm:unpooled"]
)
def test_pymcs_pointwise_terms_are_the_tables(result, name):
    tree, observations = some_draws(result, name), result.observations
    terms = pm.stats.compute_log_likelihood(
        tree, model=result[name].model, extend_inferencedata=False, progressbar=False, **QUICKLY
    )
    by_row = np.zeros((4, 25, len(observations)))
    for stream in ("length", "angle"):
        by_row[..., terms[f"{stream}_row"]] += terms[stream].to_numpy()
    assert by_row[..., observations.scored_count > 0] == pytest.approx(
        tree["log_likelihood"]["y"].to_numpy()
    )


def test_pymc_draws_whole_tracks_from_our_posterior_and_from_the_prior(result):
    model, tree = result["hmm"].model, some_draws(result, "hmm")
    assert [rv.name for rv in model.observed_RVs] == ["length", "angle"]
    drawn = pm.sample_posterior_predictive(tree, model=model, random_seed=0, progressbar=False)
    lengths, angles = (
        drawn["posterior_predictive"][name].to_numpy() for name in ("length", "angle")
    )
    assert lengths.mean() == pytest.approx(np.nanmean(result.observations.length), rel=0.15)
    assert stats.spearmanr(lengths[..., 1:].ravel(), lengths[..., :-1].ravel())[0] > 0.25
    # One state gives both a step's length and its turn.
    _, of_lengths, of_angles = np.intersect1d(
        *(model.coords[f"{s}_row"] for s in ("length", "angle")), return_indices=True
    )
    assert np.cos(angles[..., of_angles][lengths[..., of_lengths] > 8]).mean() > 0.95
    prior = pm.sample_prior_predictive(200, model, random_seed=0, **QUICKLY)
    assert (prior["prior"]["rate"].diff("component_number") < 0).all()
    assert prior["prior_predictive"]["length"].shape == (1, 200, result.n)
    assert "hmm" in model.str_repr()


def test_counted_binned_and_censored_values_are_observed_one_by_one():
    values = bm.Values([1, 2, 3, 5, 9, 30], [40, 20, 9, 5, 4, 1], [0, 0, 0, 0, 1, 0])
    result = bm.compare(values, models="power_law", draws=250)
    model = result["power_law"].model
    drawn = pm.sample_posterior_predictive(
        some_draws(result, "power_law"), model=model, random_seed=0, progressbar=False, **QUICKLY
    )
    assert (
        np.sort(drawn["observed_data"]["length"]).tolist()
        == np.repeat(values.lengths, values.count.astype(int)).tolist()
    )
    lengths = drawn["posterior_predictive"]["length"].to_numpy()
    assert (lengths == np.round(lengths)).all()
    assert (lengths == 1).mean() == pytest.approx(
        np.exp(result["power_law"].distribution.logpdf(1)), abs=0.03
    )


@pytest.mark.parametrize("name", ["hmm", "exponential:partial"])
def test_arviz_plots_the_predictive_tree(result, name):
    tree = result.predictive(name, draws=200)
    assert set(az.plot_ppc_dist(tree, num_samples=5).viz["plot"].data_vars) == {"length", "angle"}
    assert "rate" in az.plot_prior_posterior(tree, var_names=["rate"]).viz["plot"]
    plt.close("all")


def test_loo_pit_of_an_hmm_is_one_step_ahead(result):
    pit = az.loo_pit(result.predictive("hmm", draws=2000))
    assert pit["length"].to_numpy() == pytest.approx(
        result["hmm"].residuals()["loo_pit"].to_numpy(), abs=0.06
    )
    assert stats.kstest(pit["angle"], "uniform").pvalue > 0.01
    assert "log_likelihood" not in result.predictive("hmm", draws=100, whole_tracks=True).children
