import numpy as np
import pymc as pm
import pytest

import bayesmove as bm


def reason(data, model, **options):
    result = bm.compare(data, models=model, tail=False, **options)
    row, scores = result.contrast.loc[model], result.table.loc[model]
    assert row.gap == pytest.approx(scores.elpd_loo + scores.aic / 2)
    assert row[["penalty", "influence", "prior", "averaging"]].sum() == pytest.approx(row.gap)
    return row.fillna("").reason, row.explanation


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def test_a_true_regular_model_needs_no_reason(rng):
    assert reason(rng.exponential(1, 500), "exponential")[0] == ""


def test_data_more_varied_than_the_model_raise_the_penalty(rng):
    assert reason(rng.gamma(0.3, 1, 3000), "exponential")[0] == "penalty"


def test_an_influential_observation_is_named_by_animal_and_row(rng):
    values = bm.Values(np.append(rng.exponential(1, 100), 60), animals=["Ann"] * 100 + ["Bo"])
    found, explanation = reason(values, "exponential")
    assert found == "influence"
    assert "Bo, row 101" in explanation


def test_a_prior_at_odds_with_the_data(rng):
    priors = {"power_law": {"mu": pm.Normal.dist(3, 0.1)}}
    values = rng.pareto(1, 100) + 1
    assert reason(values, "power_law", priors=priors)[0] == "prior"
    assert "the prior has a say" in bm.compare(values, models="power_law", priors=priors).notes[0]


def test_an_estimate_on_a_boundary(rng):
    assert reason(1 + rng.gamma(1.3, 1, 500), "truncated_power_law")[0] == "boundary"


def test_a_component_that_is_not_identified():
    evenly_exponential = -np.log((np.arange(300) + 0.5) / 300)
    assert reason(evenly_exponential, "mixture")[0] == "not identified"


def test_the_verdict_says_why_the_frameworks_disagree():
    values = np.random.default_rng(0).pareto(1, 100) + 1
    options = {"models": "power_law,truncated_power_law", "xmin": 1}
    assert "AIC and LOO agree" in bm.compare(values, **options).verdict.text
    text = bm.compare(
        values, priors={"power_law": {"mu": pm.Normal.dist(3, 0.1)}}, **options
    ).verdict.text
    assert "AIC puts power_law first and LOO truncated_power_law" in text
    assert "its prior pulls" in text
