import numpy as np
import pandas as pd
import pytest

import bayesmove as bm
from bayesmove.verdict.ranking import tied_models
from tests.synthetic import TRUTHS, steps_from, track


@pytest.mark.parametrize(
    ("trail", "se", "allowance", "ties"),
    [
        (3.9, 0.1, 0, True),
        (4.1, 2, 0, False),
        (7, 3.6, 0, True),
        (10.1, 500, 0, False),
        (12, 1, 9, True),
    ],
)
def test_the_rule_for_ties(trail, se, allowance, ties):
    columns = {"elpd_loo": [0, -trail], "delta_loo": [0, -trail], "se_delta_loo": [0, se]}
    table = pd.DataFrame(columns | {"loo_allowance": [allowance, 0]}, ["a", "b"])
    assert tied_models(table) == ["a", "b"][: 1 + ties]


@pytest.mark.parametrize("truth", list(TRUTHS))
def test_names_the_model_that_made_the_data(truth):
    verdict = bm.compare(steps_from(truth)).verdict
    assert (verdict.model, verdict.fits) == (truth, True)
    assert (verdict.levy == "supported") == ("power_law" in truth)
    assert (verdict.levy == "rejected") == ("power_law" not in truth)
    assert ("switches" in verdict.text) == (truth == "hmm")


def test_shuffled_elk_is_not_said_to_switch(elk):
    steps = elk.steps()
    order = np.random.default_rng(0).permutation(len(steps))
    verdict = bm.compare(
        bm.Steps(steps.lengths[order], steps.angles[order], animals=steps.animals), tail=False
    ).verdict
    assert verdict.model == "mixture"
    assert "switches" not in verdict.text


def test_a_persistent_walk_with_power_law_steps_is_not_called_an_hmm():
    verdict = bm.compare(track("levy", mu=2, kappa=4).steps(), tail=False).verdict
    assert verdict.model == "power_law"
    assert "turns are not uniform" in verdict.text


def test_winning_on_turns_alone_is_not_called_switching():
    verdict = bm.compare(track("crw", 200).steps(), models="mixture,hmm", angles="uniform").verdict
    assert verdict.model == "hmm"
    assert "no evidence of switching" in verdict.text


def test_the_least_bad_model_is_not_supported():
    rng = np.random.default_rng(0)
    values = np.append(rng.pareto(1, 2000) + 1, rng.normal(5, 0.1, 150))
    verdict = bm.compare(values, xmin=1, models="power_law,exponential").verdict
    assert (verdict.model, verdict.fits, verdict.levy) == ("power_law", False, "undecided")
    assert "percentage points" in verdict.text
    assert "P(1" not in verdict.text


@pytest.mark.parametrize(
    ("mu", "models", "levy"),
    [
        (2, "power_law,exponential", "supported"),
        (4, "power_law,exponential", "rejected"),
        (2, "power_law", "undecided"),
    ],
)
def test_a_levy_walk_needs_a_rival_and_an_exponent_up_to_three(mu, models, levy):
    values = np.random.default_rng(1).pareto(mu - 1, 800) + 1
    assert bm.compare(values, xmin=1, models=models).verdict.levy == levy


def test_a_levy_walk_with_a_little_noise_is_found_in_its_tail():
    result = bm.compare(track("levy", mu=2, error=0.1).steps())
    assert (result.verdict.fits, result.tail.verdict.model, result.verdict.levy) == (
        False,
        "power_law",
        "supported",
    )
    assert f"{(result.tail.n + 1) / 1000:.0%} of the lengths" in result.verdict.text
    assert "decades" in result.verdict.text


@pytest.mark.parametrize("xmin", [None, "auto", 10])
def test_a_lognormal_tail_is_not_taken_for_a_levy_walk(xmin):
    values = np.random.default_rng(0).lognormal(0, 2, 1000)
    verdict = bm.compare(values, xmin=xmin, models="power_law,exponential").verdict
    assert verdict.levy == "undecided"
    assert "lognormal is not ruled out over the whole range" in verdict.text
    assert "P(1" not in verdict.text


def test_a_lognormal_that_has_become_a_power_law_is_no_look_alike():
    values = np.random.default_rng(0).pareto(1, 1000) + 1
    assert bm.compare(values, xmin=2, models="power_law,exponential").verdict.levy == "supported"


def test_a_composite_walk_after_turn_identification_is_not_a_levy_walk():
    assert bm.compare(track("composite_crw").turns(0.5).steps()).verdict.levy == "rejected"
