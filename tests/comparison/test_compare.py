import json

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest

import bayesmove as bm
from tests.synthetic import steps_from

plt.switch_backend("agg")


@pytest.fixture(scope="module")
def steps():
    walk = steps_from("hmm", 300, seed=3)
    return bm.Steps(walk.lengths, walk.angles, animals=np.repeat(["<b>&_%", "=1+1"], 150))


@pytest.fixture(scope="module")
def result(steps):
    return bm.compare(steps)


def test_json_has_the_documented_fields(result):
    found = json.loads(result.to_json(), parse_constant=pytest.fail)
    assert (found["n"], found["bin_width"], set(found["tail"])) == (299, 0, set(found))
    assert set(found["verdict"]) == {"model", "tied_with", "fits", "levy", "explained_by", "text"}
    for name, model in found["models"].items():
        assert set(model) - {"parameters", "checks", "contrast"} == set(result.table.columns)
        assert model["aic"] == pytest.approx(2 * model["n_parameters"] - 2 * model["loglik"])
        assert (model["sampler"], model["failure"]) == ("nuts", None)
        assert model["ess"] >= 400
        for label, each in model["parameters"].items():
            assert each["ci"][0] <= each["mle"] <= each["ci"][1]
            assert (
                each["interval"][0] < each["mean"] == result.parameters.loc[(name, label), "mean"]
            )


def test_text_fits_80_columns_and_html_is_escaped(result):
    assert max(map(len, str(result).splitlines())) <= 80
    result.remarks.append("<b>&")
    assert "&lt;b&gt;&amp;" in result._repr_html_()


def test_the_same_seed_gives_the_same_result_whatever_else_is_fitted(steps, result):
    def loo(**options):
        return bm.compare(steps, models="mixture", **options).table.loc["mixture", "elpd_loo"]

    assert loo() == result.table.loc["mixture", "elpd_loo"] != loo(seed=1)


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_units_change_nothing(steps, result, factor):
    other = bm.compare(bm.Steps(steps.lengths * factor, steps.angles, animals=steps.animals))
    assert other.cutoff.xmin == pytest.approx(result.cutoff.xmin * factor)
    assert other.table["delta_aic"].to_numpy() == pytest.approx(
        result.table["delta_aic"].to_numpy(), abs=1e-5
    )
    # The chains differ by rounding, and so LOO by Monte Carlo error.
    assert other.table["delta_loo"].to_numpy() == pytest.approx(
        result.table["delta_loo"].to_numpy(), abs=0.7
    )
    assert other["power_law"].mle["mu"] == pytest.approx(result["power_law"].mle["mu"])
    assert other["hmm"].mle["rate"] * factor == pytest.approx(result["hmm"].mle["rate"], rel=1e-5)
    assert (other.verdict.model, other.verdict.levy) == (result.verdict.model, result.verdict.levy)


def test_arviz_takes_the_results(result):
    tree = result["hmm"].posterior
    summary = az.summary(tree, round_to="none")
    assert summary.loc["rate[1]", "mean"] == pytest.approx(
        result.parameters.loc[("hmm", "rate[1]"), "mean"]
    )
    assert az.plot_trace(tree).viz["plot"]["kappa"].size == 2
    for each in ("loo", "posterior"):
        compared = az.compare(
            {name: getattr(result[name], each) for name in result},
            method="pseudo-BMA",
            round_to="none",
        )
        assert compared["elpd"].to_numpy() == pytest.approx(
            result.table["elpd_loo"].to_numpy(), abs=0.1
        )
        # Ours allow for serial correlation.
        assert (compared["dse"] <= result.table["se_delta_loo"] * 1.01).all()


def test_pymc_samples_the_same_posterior_from_the_model(result):
    draws = pm.sample(
        model=result["hmm"].model, chains=2, cores=1, random_seed=0, progressbar=False
    ).posterior
    for label, row in result.parameters.loc["hmm"].iterrows():
        name, index = label[:-3], int(label[-2])
        assert float(draws[name][..., index].mean()) == pytest.approx(
            row["mean"], abs=row["sd"] / 5
        )


def test_states_follow_the_phases():
    rng, phase = np.random.default_rng(0), np.repeat([0, 1, 0, 1], 50)
    steps = bm.Steps(rng.exponential(1 + 9 * phase), rng.vonmises(0, 50 * phase))
    states = bm.compare(steps, models="hmm")["hmm"].states()
    assert (states["viterbi"] == phase).mean() > 0.97
    assert ((states["p_state1"] > 0.5) == phase).mean() > 0.97
    assert (states["p_state1_high"] - states["p_state1_low"]).max() > 0.01


def test_mostly_zero_steps_give_finite_results_and_say_so():
    walk = steps_from("mixture", 500)
    lengths = walk.lengths * (np.random.default_rng(0).random(500) < 0.2)
    found = bm.compare(bm.Steps(lengths, walk.angles), models="exponential,hmm")
    assert np.isfinite(found.table[["aic", "elpd_loo"]]).all(axis=None)
    assert found.n == (lengths > 0).sum() - 1
    assert f"only {found.n} of 500 lengths" in found.notes[0]


def test_an_upper_bound_normalises_every_model():
    values = np.minimum(np.random.default_rng(0).geometric(0.1, 400), 60)
    found = bm.compare(values, xmax=15, draws=500, tail=False)
    kept = values[values <= 15]
    for name in found:
        law = found[name].distribution
        assert np.exp(law.logpdf(np.arange(1, 16))).sum() == pytest.approx(1)
        assert law.logpdf(kept).sum() == pytest.approx(found.table.loc[name, "loglik"])


def test_weights_and_sensitivity_match_arviz():
    result = bm.compare(steps_from("truncated_power_law", 60).lengths, tail=False)
    scores = {name: result[name].loo for name in result}
    for method, column in (("stacking", "stacking_weight"), ("BB-pseudo-BMA", "bootstrap_weight")):
        peer = az.compare(scores, method=method, round_to="none")["weight"]
        assert result.table[column].to_numpy() == pytest.approx(
            peer[result.table.index].to_numpy(), abs=0.04
        )
    peer = az.psense_summary(result["mixture"].posterior)
    ours = result.parameters.loc["mixture", ["prior_sensitivity", "likelihood_sensitivity"]]
    assert ours.to_numpy() == pytest.approx(
        peer.loc[ours.index, ["prior", "likelihood"]].to_numpy(), abs=0.01
    )


def test_the_survival_plot_draws_each_fit_and_band(result):
    ax = result.plot_survival().axes[0]
    assert len(ax.collections) == 5
    for line in ax.lines[1:]:
        law = result[line.get_label()].distribution
        assert line.get_ydata() == pytest.approx(np.exp(law.logsf(line.get_xdata())))


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        ([], {}, "no values"),
        ([1, 2, "abc"], {}, "Row 3: the value is 'abc', which is not a number"),
        ([1, -2, 3], {}, "Row 2: the value is -2, but it cannot be negative"),
        ([1, 2, np.inf], {}, "must be finite"),
        ([4] * 50, {}, "All 50 values left to fit are equal"),
        ([1.5, 2.5, 7.1], {}, "Too few values"),
        (range(1, 30), {"xmin": 99}, "above all the data"),
        (range(1, 30), {"models": "levy"}, "Unknown model 'levy'"),
        (range(1, 30), {"models": "hmm"}, "needs a whole sequence"),
        (range(1, 30), {"models": "power_law", "xmin": 0}, "no density at zero"),
        (range(1, 30), {"seed": -1}, "seed is -1"),
        (range(1, 4), {"count": [1, 2.5, 1]}, "whole number"),
    ],
)
def test_bad_input_names_its_cause(data, options, cause):
    with pytest.raises(bm.InputError, match=cause):
        bm.compare(data, **options)
